"""The section that times tree search."""

from random import Random
from typing import Any

from loops import openspiel_peer
from tables import Tables
from timing import CASES, PLAYERS, Work, case, comparison, race, scaled

from cabriola.agents import load_agent
from cabriola.envs import BatchEnv, Game, State, load_game

SIMULATIONS = 2000

_POSITIONS = 8
_PEER_SIMULATIONS = 100  # Its rate comes from its rollouts, whatever the tree's size.


def search(effort: float) -> Tables:
    """`ismcts` against OpenSpiel's C++ MCTS."""
    count = scaled(_POSITIONS, effort)
    contenders: dict[Any, Work] = {
        (name, players): _our_loop(load_game(name, players=players), count) for name, players in CASES
    }
    contenders |= {players: _peer_loop(openspiel_peer("animouv", players), count) for players in PLAYERS}
    rates = race(contenders, effort, turns=3)
    peer = "OpenSpiel MCTS, `chinese_checkers`"
    return {"search": [case(*each) | comparison(rates[each], peer, rates[each[1]]) for each in CASES]}


def _our_loop(game: Game, count: int) -> Work:
    agent = load_agent(f"ismcts:simulations={SIMULATIONS}", game)
    positions = [_halfway(_greedy_game(game, seed), game) for seed in range(count)]

    def think() -> int:
        for position in positions:
            agent.act(position)
        return SIMULATIONS * len(positions)

    return think


def _peer_loop(game: Any, count: int) -> Work:
    import pyspiel

    rollouts = pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=0)
    bot = pyspiel.MCTSBot(game, rollouts, 2.0, _PEER_SIMULATIONS, 1000, solve=False, seed=0, verbose=False)
    positions = [_halfway(_random_game(game, seed), game) for seed in range(count)]
    return lambda: sum(bot.mcts_search(position).explore_count for position in positions)


def _greedy_game(game: Game, seed: int) -> State:
    batch, greedy = BatchEnv(game, 1, seed, copy=False), load_agent("greedy", game, seed)
    batch.reset()
    while not batch.step(greedy.act_batch(batch)).done[0]:
        pass
    return batch.state(0, final=True)


def _random_game(game: Any, seed: int) -> Any:
    state, rng = game.new_initial_state(), Random(seed)
    while not state.is_terminal():
        state.apply_action(rng.choice(state.legal_actions()))
    return state


def _halfway(finished: Any, game: Any) -> Any:
    """The first real choice in a game's second half. An agent may skip its search for a forced move."""
    state, history = game.new_initial_state(), finished.history()
    for done, action in enumerate(history):
        if done >= len(history) // 2 and state.current_player() >= 0 and len(state.legal_actions()) > 1:
            return state
        state.apply_action(action)
    raise RuntimeError(f"a game of {game} had no choice to make in its second half")
