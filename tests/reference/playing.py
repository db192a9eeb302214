"""Small ways to play and compare games in tests."""

import random

import numpy as np

from reference.animouv import AnimouvModel
from reference.goat_n_goat import GoatModel

MODELS = {"animouv": AnimouvModel, "goat_n_goat": GoatModel}


def new_model(game):
    return MODELS[game.name](**game.get_parameters())


def model_of(state):
    """The model after the same history."""
    model = new_model(state.game)
    for number, text in zip(state.history(), state.history_strings(), strict=True):
        model.apply(number if model.player == -1 else text)
    return model


def positions(game, seed, agent=None, limit=1000):
    """One live state, at each node of a game from the first on. Without an agent, play is random."""
    rng, state = random.Random(seed), game.new_initial_state()
    yield state
    for _ in range(limit):
        if state.is_terminal():
            return
        if state.is_chance_node():
            state.apply_action(rng.choices(*zip(*state.chance_outcomes(), strict=True))[0])
        else:
            state.apply_action(agent.act(state) if agent else rng.choice(state.legal_actions()))
        yield state


def mid_game(game, seed=0, agent=None):
    """The decision in the middle of a game."""
    return middle(
        [state.clone() for state in positions(game, seed, agent, 120) if state.current_player() >= 0]
    )


def middle(items):
    return items[len(items) // 2]


def replayed(game, history):
    state = game.new_initial_state()
    for action in history:
        state.apply_action(action)
    return state


def view(state, seat):
    """All that a state tells one seat."""
    return {
        "observation": state.observation_tensor(seat).tobytes(),
        "information state": state.information_state_string(seat),
        "observation string": state.observation_string(seat),
        "legal actions": state.legal_actions() if state.current_player() == seat else None,
        "player": state.current_player(),
        "scores": state.scores(),
        "returns": state.returns(),
    }


def fingerprint(state):
    """All that a state tells anyone."""
    views = [view(state, seat) for seat in range(state.game.num_players())]
    options = state.chance_outcomes() if state.is_chance_node() else state.legal_actions()
    return state.history(), str(state), options, views


def env_fingerprint(env):
    seen = [[part.tobytes() for part in env.observe(agent).values()] for agent in env.possible_agents]
    books = [dict(book) for book in (env.rewards, env.terminations, env.truncations, env.infos)]
    paid = env.last()[1] if env.agents else None
    return fingerprint(env.game_state), list(env.agents), env.agent_selection, seen, books, paid


def frozen(step):
    """A step's arrays by value, since the next step overwrites them."""
    return [array.tobytes() for array in step]


def run(batch, steps):
    return [frozen(batch.step(batch.random_actions())) for _ in range(steps)]


def random_legal(env, rng):
    return rng.choice(np.flatnonzero(env.observe(env.agent_selection)["action_mask"]))
