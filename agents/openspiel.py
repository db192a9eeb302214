"""Any agent as an OpenSpiel policy or bot. Importing this also registers every game with OpenSpiel."""

import math
import pickle
from typing import Any

import numpy as np

from cabriola.agents.base import Agent
from cabriola.agents.fairness import shown_state
from cabriola.agents.loading import load_agent
from cabriola.agents.refs import AgentSpec
from cabriola.envs import Game, State, load_game
from cabriola.envs.checks import brief, require_extra
from cabriola.envs.openspiel import SpielGame, SpielState
from cabriola.envs.registry import game_names
from cabriola.envs.rng import spread_seed

require_extra("openspiel", "pyspiel", "open_spiel")

import pyspiel  # noqa: E402
from open_spiel.python.policy import Policy  # noqa: E402

__all__ = ["as_bot", "as_policy"]

_REDEAL_SEEDS = 4
_REPEATS = 20
"""How often an agent must give the same single action for that to count as its policy."""


def as_policy(agent: AgentSpec, spiel_game: Any, seed: int | None = 0) -> Policy:
    """An agent as an OpenSpiel `Policy` for every seat, for exploitability, best responses and the like.

    `agent` is an `Agent`, or whatever `load_agent` takes along with `seed`. `spiel_game` is
    `pyspiel.load_game("cabriola_NAME")`, or OpenSpiel's own game if a registered one has its name and rules.

    The policy follows the agent as that learns. One draw is not a policy, so it raises `ValueError` if the
    agent samples inside `act` and has no `action_probabilities`, or samples inside those, as a search does.
    """
    return _AgentPolicy(agent, spiel_game, seed)


def as_bot(agent: AgentSpec, spiel_game: Any, seed: int | None = 0) -> pyspiel.Bot:
    """An agent as a `pyspiel.Bot` that plays any seat, for `evaluate_bots` and the like.

    The arguments are those of `as_policy`. The bot asks the agent afresh at every move.
    """
    return _AgentBot(agent, spiel_game, seed)


class _AgentPolicy(Policy):
    def __init__(self, agent: AgentSpec, spiel_game: Any, seed: int | None) -> None:
        self._game = _our_game(spiel_game)
        self._agent = load_agent(agent, self._game, seed)
        self._deals = np.random.default_rng(spread_seed(seed, 1, _REDEAL_SEEDS))
        self._answers: dict[str, dict[int, float]] = {}
        super().__init__(spiel_game, list(range(self._game.num_players())))

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        ours = _our_state(self._game, state)
        if player_id not in (None, ours.current_player()):
            raise ValueError(f"seat {brief(player_id)} is not to move, so it has no policy here")
        key, stream = ours.information_state_string(), self._stream()
        answer = self._ask(state)
        if answer != self._answers.get(key):  # The agent is new to it, has learned since, or samples.
            repeats = (self._ask(state) for _ in range(_REPEATS if 1 in answer.values() else 1))
            if stream != self._stream() or any(
                max(abs(again[action] - odds) for action, odds in answer.items()) > 1e-5 for again in repeats
            ):
                raise ValueError(
                    f"the agent {self._agent.name} answers at random, and one draw is not its policy. "
                    "Give it action_probabilities that draw nothing, or play it through as_bot"
                )
            self._answers[key] = answer
        return dict(answer)

    def _ask(self, state: Any) -> dict[int, float]:
        """Each call deals other hidden cards, so an answer that rests on them shows as random."""
        ours = shown_state(self._agent, _our_state(self._game, state), int(self._deals.integers(2**53)))
        return _over_legal_actions(self._agent.action_probabilities(ours.clone()), ours)

    def _stream(self) -> bytes:
        """Where the agent's own randomness stands. It shows even a draw that seldom changes the answer."""
        return pickle.dumps(self._agent.rng)


class _AgentBot(pyspiel.Bot):
    def __init__(self, agent: AgentSpec, spiel_game: Any, seed: int | None) -> None:
        super().__init__()
        self._game = _our_game(spiel_game)
        self._agent = load_agent(agent, self._game, seed)
        self._deals = np.random.default_rng(spread_seed(seed, 1, _REDEAL_SEEDS))
        self._deal, self._latest_move = 0, math.inf

    def restart_at(self, state: Any) -> None:
        """There is nothing to forget: an agent reads all that it needs from a state's history."""

    def step(self, state: Any) -> int:
        return int(self._agent.act(self._shown(state)))

    def provides_policy(self) -> bool:
        return type(self._agent).action_probabilities is not Agent.action_probabilities

    def get_policy(self, state: Any) -> list[tuple[int, float]]:
        ours = self._shown(state)
        return list(_over_legal_actions(self._agent.action_probabilities(ours.clone()), ours).items())

    def step_with_policy(self, state: Any) -> tuple[list[tuple[int, float]], int]:
        policy = self.get_policy(state)
        actions, probabilities = zip(*policy, strict=True)
        return policy, int(self._agent.rng.choice(actions, p=probabilities))

    def _shown(self, state: Any) -> State:
        ours = _our_state(self._game, state)
        if ours.move_number() <= self._latest_move:  # A new game: callers need not announce one.
            self._deal = int(self._deals.integers(2**53))
        self._latest_move = ours.move_number()
        return shown_state(self._agent, ours, self._deal)


def _our_game(spiel_game: Any) -> Game:
    if isinstance(spiel_game, Game):
        return spiel_game
    if isinstance(spiel_game, SpielGame):
        return spiel_game.game
    if not isinstance(spiel_game, pyspiel.Game):
        raise ValueError(f"spiel_game must come from pyspiel.load_game, unlike {brief(spiel_game)}")
    name = spiel_game.get_type().short_name
    if name not in game_names():
        raise ValueError(
            f"no Cabriola game is registered as {name!r}, so no agent can play {spiel_game}. "
            'Import your game, or use pyspiel.load_game("cabriola_NAME")'
        )
    if spiel_game.get_parameters() != pyspiel.load_game(name).get_parameters():
        raise ValueError(
            f"OpenSpiel's own {name} works only with its default parameters, unlike {spiel_game}"
        )
    return load_game(name)


def _our_state(game: Game, state: Any) -> State:
    """A state of `game` in which a seat is to move. It is a copy, which the agent may change."""
    if isinstance(state, State | SpielState):
        ours = (state if isinstance(state, State) else state.game_state).clone()
    else:
        ours = game.new_initial_state()
        for action in state.history():
            ours.apply_action(action)
        if (ours.current_player(), ours.legal_actions()) != (state.current_player(), state.legal_actions()):
            raise ValueError(f"{game!r} and {state.get_game()} differ after the history {state.history()}")
    if not ours.is_player_node():
        raise ValueError("no seat is to move, so there is nothing for an agent to choose")
    return ours


def _over_legal_actions(policy: dict[int, float], state: State) -> dict[int, float]:
    """OpenSpiel's compiled algorithms need every legal action listed, and a sum of 1 to double precision."""
    weights = {action: float(policy.get(action, 0)) for action in state.legal_actions()}
    total = sum(weights.values())
    illegal = any(weight and action not in weights for action, weight in policy.items())
    if illegal or not 0 < total < math.inf or min(weights.values()) < 0:
        raise ValueError(f"the agent gave {brief(policy)}, which are not probabilities of the legal actions")
    return {action: weight / total for action, weight in weights.items()}
