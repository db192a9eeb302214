"""The functions that make PettingZoo environments."""

from typing import Any

from cabriola.envs.aec import GameAECEnv
from cabriola.envs.aec_choices import ChoicesAECEnv
from cabriola.envs.aec_text import TextAECEnv
from cabriola.envs.checks import one_of
from cabriola.envs.game import Game
from cabriola.envs.parallel import GameParallelEnv
from cabriola.envs.views import game_for_view

_BY_ENCODING = {view.encoding: view for view in (GameAECEnv, ChoicesAECEnv, TextAECEnv)}


def aec_env(
    game: Game | str,
    *,
    encoding: str = "actions",
    reward: str = "outcome",
    illegal: str = "forfeit",
    render_mode: str | None = None,
    **options: Any,
) -> GameAECEnv:
    """Make a PettingZoo AEC environment, in which the seats move in turn.

    Args:
        game: A `Game`, or its name.
        encoding: `"actions"` has an action for every move of the game. `"choices"` has a short list of the
            legal moves with their features, from which a stock network learns much sooner. `"text"` gives
            prompts, and takes replies.
        reward: `"outcome"`, `"score"` or `"shaped"`.
        illegal: What a masked-out action does: `"forfeit"` loses the game, and `"raise"` raises.
        render_mode: `None`, `"ansi"`, `"rgb_array"` or `"human"`.
        options: The game's options.
    """
    view = _BY_ENCODING[one_of("encoding", encoding, list(_BY_ENCODING))]
    return view(game_for_view(aec_env, game, options), reward, illegal, render_mode)


def parallel_env(
    game: Game | str,
    *,
    encoding: str = "actions",
    reward: str = "outcome",
    illegal: str = "forfeit",
    render_mode: str | None = None,
    **options: Any,
) -> GameParallelEnv:
    """Make a PettingZoo parallel environment. The arguments mean what they do for `aec_env`."""
    game = game_for_view(parallel_env, game, options)
    return GameParallelEnv(
        aec_env(game, encoding=encoding, reward=reward, illegal=illegal, render_mode=render_mode)
    )
