"""Telling a game's own observations from those that a wrapper has changed."""

import functools

import numpy as np
from gymnasium import spaces

from cabriola.envs import BatchEnv, Game
from cabriola.envs.choices import ChoiceEncoding
from cabriola.envs.jit import Array
from cabriola.envs.spaces import spaces_for

_SAMPLED_GAMES = _SAMPLED_STEPS = 32
_ROWS_INSPECTED = 16


def look_changed(game: Game, observations: Array, encoding: str = "actions") -> bool:
    """Whether a batch of `observations` has been normalised, scaled or made noisy.

    A wrapper that only reorders the values, or blanks some, goes unnoticed.
    """
    if encoding == "actions" and (observations.min(initial=0) < 0 or observations.max(initial=0) > 1):
        return True
    flags = observations[:_ROWS_INSPECTED, _flags(game, encoding)]
    # A rare count may pass for a flag in the sample, so it takes a majority.
    return bool(np.count_nonzero(flags == 1) < np.count_nonzero(flags) / 2)


@functools.lru_cache(maxsize=16)
def _flags(game: Game, encoding: str) -> Array:
    """The places in an observation that hold a 1 in brief random play, and never a fraction."""
    batch = BatchEnv(game, _SAMPLED_GAMES)
    batch.reset()
    steps = [batch.step(batch.random_actions()) for _ in range(_SAMPLED_STEPS)]
    seen = np.concatenate([step.observation for step in steps])
    if encoding == "choices":
        masks = np.concatenate([step.action_mask for step in steps])
        seen = ChoiceEncoding(game).show(seen, masks, np.zeros(len(seen), np.int64)).observation
    return np.flatnonzero(np.isin(seen, (0, 1)).all(axis=0) & seen.any(axis=0))


def check_spaces(
    owner: str,
    observation_space: spaces.Space,
    action_space: spaces.Space,
    game: Game,
    encoding: str = "actions",
) -> None:
    """Raise `ValueError` unless the spaces have the sizes of those of `game`. `owner` says whose they are."""
    observations, actions = spaces_for(game, encoding)
    if observation_space.shape != observations.shape or action_space != actions:
        raise ValueError(
            f"{owner} has the spaces {observation_space} and {action_space}, but {game!r} has {observations} "
            f"and {actions}. Give the same options for the game and the same encoding, "
            "and use no wrapper that reshapes observations"
        )
