"""A seat's Gymnasium spaces, under each encoding that is made of numbers."""

import numpy as np
from gymnasium import spaces

from cabriola.envs.checks import one_of
from cabriola.envs.choices import ChoiceEncoding
from cabriola.envs.game import Game
from cabriola.envs.layout import ObservationLayout

ENCODINGS = ("actions", "choices")
"""Those whose observations are arrays."""

_ANY_FEATURE = float(np.finfo(np.float32).max)  # Features have no bounds, but checkers warn of infinite ones.


def layout_for(game: Game, encoding: str) -> ObservationLayout:
    """The named parts of an observation."""
    is_list = one_of("encoding", encoding, ENCODINGS) == "choices"
    return ChoiceEncoding(game).layout if is_list else game.observation_layout


def spaces_for(game: Game, encoding: str) -> tuple[spaces.Box, spaces.Discrete]:
    """A new observation space and a new action space."""
    shape = (layout_for(game, encoding).size,)
    if encoding == "choices":
        slots_and_next_page = spaces.Discrete(game.choices.slots + 1)
        return spaces.Box(-_ANY_FEATURE, _ANY_FEATURE, shape, np.float32), slots_and_next_page
    return spaces.Box(0, 1, shape, np.float32), spaces.Discrete(game.num_distinct_actions())
