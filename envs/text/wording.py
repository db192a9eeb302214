"""The base class of a game's wording. By itself it makes do with the game's own strings."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from cabriola.envs.game import Game
from cabriola.envs.state import State


class Mention(NamedTuple):
    """A place in a reply that names a move."""

    start: int
    move: str
    """In the game's notation. It need not be legal, or even exist."""


class Wording:
    """How `game` is put into words. Nothing here may depend on a card that the seat cannot see."""

    def __init__(self, game: Game) -> None:
        self.game = game

    def rules(self) -> dict[str, str]:
        """Paragraphs by their headings, true to the game's options. The first also introduces the game."""
        return {}

    def view(self, state: State, seat: int) -> str:
        """The table as a seat sees it."""
        return state.observation_string(seat)

    def moves(self, state: State) -> str:
        """The mover's legal moves, in the game's notation."""
        return "\n".join(map(self.game.action_text, state.legal_actions()))

    def move_made(self, state: State, action: int) -> str:
        """What the table learns when the mover in `state` takes `action`."""
        return self.game.action_text(action)

    def mentions(self, state: State, text: str) -> Iterator[Mention]:
        """Every move that `text` names. It is in small letters, without Markdown or quotation marks."""
        return (Mention(found.start(), found[0]) for found in self._any_move.finditer(text))

    @functools.cached_property
    def _any_move(self) -> re.Pattern[str]:
        names = (
            self.game.action_text(action).casefold() for action in range(self.game.num_distinct_actions())
        )
        longest_first = (r"\s+".join(map(re.escape, name.split())) for name in sorted(names, key=len)[::-1])
        return re.compile(rf"(?<!\w)(?:{'|'.join(longest_first)})(?!\w)")


@functools.lru_cache(maxsize=16)
def wording_of(game: Game) -> Wording:
    """The game's own wording, or else the plain one."""
    return (game.wording or Wording)(game)
