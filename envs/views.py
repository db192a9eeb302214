"""What every view of a game shares: how it reads its keywords, and how it is copied."""

import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Self

from cabriola.envs.checks import brief, nearest
from cabriola.envs.game import Game
from cabriola.envs.registry import as_game, game_class

_ONE_LEARNER = "The views with one learner take it: gymnasium.make, gymnasium.make_vec and LearnerVecEnv."
_ADVICE = {
    "seed": "Give the seed to reset(), or to seed() in Stable-Baselines3.",
    "opponent": _ONE_LEARNER,
    "seat": _ONE_LEARNER,
    "max_episode_steps": _ONE_LEARNER,
    "max_cycles": "Every game ends by its own rules.",
    "autoreset_mode": "Only gymnasium.make_vec takes it.",
    "disable_env_checker": 'gymnasium.make takes it, and make_vec does with vectorization_mode="sync".',
    "encoding": "The PettingZoo, Gymnasium and Stable-Baselines3 views take it.",
    "use_sde": "Use sb3-contrib's MaskablePPO.",
}


def game_for_view(view: Callable[..., Any], game: Game | str, options: Mapping[str, Any]) -> Game:
    """The game that a view was asked for, by name or as a `Game`, with `options` changed.

    `view` is the function or class that was called. `options` holds the keywords that it does not name, so
    one that is no option of the game is refused as a keyword of the view.
    """
    kind = type(game) if isinstance(game, Game) else game_class(game)
    known = kind.with_defaults({})
    for key in options:
        if key in known:
            continue
        parameters = inspect.signature(view).parameters.values()
        own = [each.name for each in parameters if each.default is not each.empty]
        meant = None if key in _ADVICE else nearest(key, [*own, *known])
        if meant in known:
            break  # A misspelt option, which the game reports.
        advice = f"Did you mean {meant!r}?" if meant else _ADVICE.get(key)
        raise ValueError(
            f"{view.__name__} does not support the keyword {brief(key)}. {f'{advice} ' if advice else ''}"
            f"It takes {', '.join(own)}, and for {kind.name}: {', '.join(known)}"
        )
    return as_game(game, **options)


class IndependentCopies:
    """Makes `copy.copy` deep, since a shallow copy would share the original's game or weights."""

    def __copy__(self) -> Self:
        return copy.deepcopy(self)
