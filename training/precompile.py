"""Filling the cache with every kernel that a game's environments, agents and training can call."""

import importlib.util
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cabriola.agents.networks.agent import NetworkAgent
from cabriola.envs import BatchEnv, Game, State, aec_env
from cabriola.envs.choices import ChoiceEncoding
from cabriola.envs.jit.cache import cache_folder
from cabriola.envs.moves import implied_masks
from cabriola.training.compiling import rehearsals
from cabriola.training.compiling.helper import compile_for
from cabriola.training.compiling.rehearsals import Rehearsal
from cabriola.training.run.api import TRAINING_MODULES, train

_TINY_RUN = {
    "total_steps": 1,
    "threads": 1,
    "ppo": {"num_envs": 4, "n_steps": 32},
    "evaluation": {"opponents": []},
}


def precompile(games: Sequence[Game]) -> Path:
    """Compile all the kernels of `games`, with those for training if it is installed. Return their folder."""
    if (folder := cache_folder()) is None:
        raise ValueError("there is no folder to keep kernels in: set NUMBA_CACHE_DIR to a writable one")
    compile_for([rehearsal for game in games for rehearsal in _for_game(game)])
    return folder


def _for_game(game: Game) -> list[Rehearsal]:
    networks: list[dict[str, Any]] = [{"name": "recurrent", "features": name} for name in game.feature_sets]
    networks = networks or [{"name": "recurrent"}]
    found: list[Rehearsal] = [partial(_use_views, game)]
    found += [partial(rehearsals.play_script, game, script) for script in ("random", *game.scripted)]
    found += [partial(_play_network, game, spec) for spec in networks]
    if game.foresight is not None and not game.pays_own_returns:
        found += [partial(rehearsals.search, game, spec) for spec in (None, networks[0])]
    if all(map(importlib.util.find_spec, TRAINING_MODULES)):
        found += [partial(_train, game, spec) for spec in networks]
    return found


def _use_views(game: Game) -> None:
    batch = BatchEnv(game, 1)
    step = batch.reset()
    if game.feature_sets:
        implied_masks(game, step.observation)
        ChoiceEncoding(game).show(step.observation, step.action_mask, np.zeros(1, np.int64))
    batch.observe(0)
    batch.restore(batch.snapshot())
    while not batch.step(batch.random_actions()).done[0]:
        pass
    batch.state(0, final=True).returns()

    env = aec_env(game)
    env.reset(seed=0)
    env.step(env.last()[0]["action_mask"].argmax())
    _use_state(game.deserialize_state(env.game_state.serialize()))


def _use_state(state: State) -> None:
    game = state.game
    state.legal_actions()
    state.observation_string(0)
    if game.rules.redeal is not None:
        state.resample_from_infostate(0, lambda: 0.5)
    if game.picture is not None:
        picture: Any = game.picture(state, 0)
        picture.to_svg()
        picture.belief()


def _play_network(game: Game, spec: Mapping[str, Any]) -> None:
    batch = BatchEnv(game, 1)
    batch.reset()
    for temperature in (1, 0.5):  # The odds of the two have different types.
        NetworkAgent(game, rehearsals.blank_network(game, spec), 0, temperature).act_batch(
            batch, np.arange(1)
        )


def _train(game: Game, spec: Mapping[str, Any]) -> None:
    options = game.get_parameters()
    config = {**_TINY_RUN, "game": game.name, "players": options.pop("players"), "options": options}
    with tempfile.TemporaryDirectory(prefix="cabriola-") as folder:
        train({**config, "network": spec}, folder)
