"""Random legal play through each interface, ours and the peers'."""

from random import Random
from typing import Any

import numpy as np
from timing import Work

from cabriola.envs import BatchEnv, Game
from cabriola.envs.kernels import TERMINAL

OPENSPIEL_PEERS = {"animouv": "chinese_checkers", "goat_n_goat": "crazy_eights"}

_PGX_STEPS_A_CALL = 32


def batch_loop(batch: BatchEnv, rounds: int) -> Work:
    def play() -> int:
        for _ in range(rounds):
            batch.step(batch.random_actions())
        return rounds * batch.num_envs

    return play


def aec_loop(env: Any) -> Work:
    """One game a call. The steps that retire the seats at its end take time, and are not counted."""
    random = Random(0).random
    env.reset(seed=0)

    def play() -> int:
        steps = 0
        env.reset()
        while env.agents:
            seen, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                legal = seen["action_mask"].view(np.bool_).nonzero()[0]
                env.step(int(legal[int(random() * len(legal))]))
                steps += 1
        return steps

    return play


def state_loop(game: Game) -> Work:
    """One game a call."""
    random = Random(0).random

    def play() -> int:
        steps, state = 0, game.new_initial_state()
        while (player := state.current_player()) != TERMINAL:
            if player >= 0:
                state.observation_tensor(player)
                legal = state.legal_actions()
                state.apply_action(legal[int(random() * len(legal))])
                steps += 1
            else:
                state.apply_action(_sample(state.chance_outcomes(), random()))
        return steps

    return play


def _sample(outcomes: list[tuple[int, float]], draw: float) -> int:
    for outcome, probability in outcomes:
        draw -= probability
        if draw < 0:
            return outcome
    return outcomes[-1][0]


def openspiel_peer(name: str, players: int) -> Any:
    import pyspiel

    return pyspiel.load_game(OPENSPIEL_PEERS[name], {"players": players})


def openspiel_loop(game: Any, in_place: bool) -> Work:
    """One game a call. Chance is uniform in both peers, so they are spared `chance_outcomes`."""
    from open_spiel.python.observation import make_observation

    random = Random(0).random
    # The C++ observer itself, without the Python method that wraps it.
    observe = (
        make_observation(game)._observation.set_from
        if in_place
        else type(game.new_initial_state()).observation_tensor
    )

    def play() -> int:
        steps, state = 0, game.new_initial_state()
        while (player := state.current_player()) != TERMINAL:
            if player >= 0:
                observe(state, player)
                steps += 1
            legal = state.legal_actions()
            state.apply_action(legal[int(random() * len(legal))])
        return steps

    return play


def pgx_loop(games: int) -> Work:
    """Choosing, stepping and restarting are compiled together, many steps to a call."""
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    jax.config.update("jax_platforms", "cpu")
    env = pgx.make("connect_four")
    step_all = jax.vmap(auto_reset(env.step, env.init))

    def step(_: Any, carried: Any) -> Any:
        key, choosing, stepping = jax.random.split(carried[0], 3)
        actions = act_randomly(choosing, carried[1].legal_action_mask)
        return key, step_all(carried[1], actions, jax.random.split(stepping, games))

    run = jax.jit(lambda carried: jax.lax.fori_loop(0, _PGX_STEPS_A_CALL, step, carried))
    carried = jax.random.key(0), jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(1), games))

    def play() -> int:
        nonlocal carried
        carried = jax.block_until_ready(run(carried))
        return _PGX_STEPS_A_CALL * games

    return play
