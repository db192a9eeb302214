"""The base class of a game's picture: how a position looks, and how a person plays it by clicking."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, cast

from cabriola.envs.checks import whole_number
from cabriola.envs.drawing import svg
from cabriola.envs.game import Game
from cabriola.envs.jit import Array
from cabriola.envs.state import State
from cabriola.envs.text.wording import wording_of

PANEL_WIDTH = 464
ONLOOKER = -1000
"""The viewer who has no seat, and sees no secret card. As an index, -1 would show the last seat's cards."""
_MARGIN = 16
_HEADING = 64
_LONGEST_NAME = 13


class Panel(NamedTuple):
    """A part of a picture, `PANEL_WIDTH` wide. Its height must not change during a game."""

    label: str
    content: str
    height: float

    def to_svg(self) -> str:
        """The panel as an SVG document of its own."""
        return svg.document(PANEL_WIDTH, math.ceil(self.height), self.content, label=self.label)


class Gesture(NamedTuple):
    """The clicks that make a move, as keys of `svg.clickable` things. With none, the move gets a button."""

    clicks: Sequence[str] = ()
    any_order: bool = False
    """If so, the player gathers the things and then confirms."""
    warning: str = ""
    """Shown before the player confirms."""


class Setting(NamedTuple):
    """An option of the game that the browser's set-up offers."""

    option: str
    label: str
    choices: Mapping[str, Any]
    """The option's values, by what the set-up calls them."""
    note: str = ""


class Picture(ABC):
    """A position as the seat `viewer` sees it, with every card shown for `None`, or no secret for `ONLOOKER`.

    `names` are shown beside the seats' numbers. Only `panels`, `belief` and the words for the mover's choices
    may tell of a secret card: the whole table reads the rest.
    """

    point: ClassVar[str] = "point"
    """What the score counts."""
    settings: ClassVar[Sequence[Setting]] = ()
    opponents: ClassVar[Mapping[str, str]] = {}
    """A line for each built-in agent: how it plays this game, and how well."""

    def __init__(self, state: State, viewer: int | None, names: Sequence[str] = ()) -> None:
        self.state = state
        self.s = state.record[0]
        self.viewer = viewer
        self.names = names

    # What a game's subclass supplies.

    @abstractmethod
    def panels(self) -> list[Panel]:
        """The picture's parts. They stand side by side, or in a narrow browser one above the other."""

    def task(self) -> str:
        """What the mover is to do, to follow the words "Seat 0 to"."""
        return "move"

    def last_move(self) -> str:
        """A sentence about the latest move, or nothing."""
        return ""

    def instruction(self) -> str:
        """Tells the mover what to click."""
        return "Choose a move."

    def gesture(self, action: int) -> Gesture:
        """The clicks that make a legal action."""
        return Gesture()

    def move_words(self, action: int) -> str:
        """A legal action as a player would say it, to follow the word "would"."""
        return f"play {self.state.game.action_text(action)}"

    def effects(self, action: int, after: State) -> list[str]:
        """What a legal action, which led to `after`, won or cost. With none, the log tells the scores."""
        return []

    def stakes(self, action: int) -> list[str]:
        """What the mover can tell that a legal action will win or cost them. Advice shows it."""
        return []

    def warning(self) -> str:
        """A sentence that says that the end is near, or nothing. It comes before anybody's last turn."""
        return ""

    def ending(self) -> str:
        """A sentence that says why the finished game ended."""
        return "The game was played to its end."

    def score_parts(self, seat: int) -> dict[str, int]:
        """The amounts that add up to a seat's score, by their names, if it has several."""
        return {}

    def rules_summary(self) -> dict[str, str]:
        """Paragraphs by their headings: the rules of the game's wording, and any about the picture."""
        return wording_of(self.state.game).rules()

    def belief(self, learned: Array | None = None) -> tuple[str, str] | None:
        """An SVG of what the viewer can guess about the hidden cards, and words that say how.

        `learned` is a network's odds by seat, from the viewer on, and by card.
        """
        return None

    # What every picture shares.

    def to_svg(self) -> str:
        """One SVG document, with the status, the last move and every panel."""
        panels, pitch = self.panels(), PANEL_WIDTH + _MARGIN
        width = _MARGIN + pitch * len(panels)
        height = _HEADING + math.ceil(max(panel.height for panel in panels)) + _MARGIN
        height += -height % 16  # Video codecs like multiples of 16.
        status, last_move = self.status(), self.last_move()
        # A letter is about half as wide as its font is large.
        size = min(15, 2 * (width - 2 * _MARGIN) / max(len(last_move), 1))
        return svg.document(
            width,
            height,
            svg.rect(0, 0, width, height, svg.PAPER),
            svg.text(_MARGIN, 30, status, 21, bold=True),
            svg.text(_MARGIN, 52, last_move, size, svg.ACCENT),
            *(svg.at(_MARGIN + pitch * i, _HEADING, panel.content) for i, panel in enumerate(panels)),
            label=f"{self.state.game.title}: {status}",
        )

    def status(self) -> str:
        """Whose turn it is, or who has won."""
        if self.state.is_chance_node():
            return "Dealing"
        if not self.state.is_terminal():
            return f"Seat {self.state.current_player()} to {self.task()}"
        if len(winners := self.state.winners()) > 1:
            return f"Game over: seats {joined(winners)} share the win"
        return f"Game over: seat {winners[0]} wins"

    def sees(self, seat: int) -> bool:
        """Whether the picture may show a seat's secret cards."""
        return self.viewer in (None, seat)

    def seats(self) -> list[int]:
        """The seats in turn order, from the viewer's."""
        players = self.state.game.num_players()
        return [(max(self.viewer or 0, 0) + step) % players for step in range(players)]

    def seat_box(self, seat: int, height: float) -> str:
        """A box with a seat's name, which stands out for the mover and, at the end, for the winners."""
        if seat in self.state.winners():
            edge, width = svg.GOLD, 3.5
        else:
            edge, width = (svg.INK, 2.5) if seat == self.state.current_player() else (svg.EDGE, 1)
        name = self.names[seat] if self.names else ""
        if len(name) > _LONGEST_NAME:
            name = f"…{name[1 - _LONGEST_NAME :]}"
        return (
            svg.rect(0, 0, PANEL_WIDTH, height, svg.WHITE, 10, stroke=edge, stroke_width=width)
            + svg.text(12, 23, f"Seat {seat}", 17, bold=True)
            + svg.text(78, 23, name, 15, svg.MUTED)
        )


def counted(number: int, noun: str) -> str:
    """A number and its noun, as in `1 goat` and `2 goats`."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def joined(items: Iterable[object]) -> str:
    """A list in words, as in `ant, bee and dog`."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def picture_class(game: Game) -> type[Picture]:
    """The game's subclass of `Picture`. It raises `ValueError` if there is none."""
    return cast(type[Picture], game.require_picture())


def picture_of(state: State, viewer: int | None, names: Sequence[str] = ()) -> Picture:
    """The state as the seat `viewer` sees it, or the whole table for `None`. `names` label the seats."""
    if viewer is not None:
        viewer = whole_number("player", viewer, 0, state.game.num_players() - 1)
    return picture_class(state.game)(state, viewer, names)
