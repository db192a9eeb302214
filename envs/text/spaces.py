"""The Gymnasium spaces of `encoding="text"`."""

import string
from typing import Any

from gymnasium import spaces

from cabriola.envs.game import Game
from cabriola.envs.text.prompts import rules_text
from cabriola.envs.text.reader import MAX_REPLY


class AnyText(spaces.Text):
    """A `Text` space that holds all of Unicode. Its character set serves only for sampling and flattening."""

    def contains(self, x: Any) -> bool:
        """Whether `x` is text of a length that the space allows."""
        return isinstance(x, str) and self.min_length <= len(x) <= self.max_length


def text_spaces(game: Game) -> tuple[spaces.Text, spaces.Text]:
    """A new space of prompts, and one of replies."""
    characters = "".join(sorted(set(f"{string.printable}{game.title}{game!r}{rules_text(game)}")))
    return AnyText(MAX_REPLY, charset=characters), AnyText(MAX_REPLY, min_length=0, charset=characters)
