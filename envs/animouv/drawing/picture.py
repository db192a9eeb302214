"""Animouv as a picture."""

import functools
import itertools
import math
import string

import numpy as np

from cabriola.envs.animouv.drawing import words
from cabriola.envs.animouv.drawing.art import fitting_size, token
from cabriola.envs.animouv.geometry import ANIMALS, CARDS, MAX_SIDE
from cabriola.envs.animouv.heuristics.belief import TRUSTING, write_belief
from cabriola.envs.animouv.knowledge import possible_cards
from cabriola.envs.animouv.notation import cell_name, last_path, locked_animal
from cabriola.envs.animouv.state import NO_CARD
from cabriola.envs.drawing import svg
from cabriola.envs.drawing.picture import ONLOOKER, PANEL_WIDTH, Gesture, Panel, Picture, counted, joined
from cabriola.envs.jit import Array, entry_kernel
from cabriola.envs.jit.bits import bit_at
from cabriola.envs.state import State

_LABELS = 20
_GAP = 8
_COUNTERS = 56
_CARD_WIDTH, _CARD_HEIGHT = 300, 120
_LIKELIEST = 4
_LONGEST_CAPTION = 13

_SQUARE, _GREY_SQUARE, _FRAME = "#f4ead2", "#cfcabf", "#b9a27c"


class AnimouvPicture(Picture):
    """A picture of an Animouv table."""

    point = "card"
    settings = words.SETTINGS
    opponents = words.OPPONENTS

    def panels(self) -> list[Panel]:
        return [self._board(), self._seats()]

    def last_move(self) -> str:
        if not (cells := self._path):
            return ""
        animal = self._names[self._animals[cells[-1]]]
        told = f"Seat {self.s.mover} moved the {animal}: {'-'.join(map(cell_name, cells))}"
        if self._just_won:
            told += f", a card for seat {' and '.join(map(str, self._just_won))}"
        return told

    def instruction(self) -> str:
        aim = "Line up the starred animals. " if self.s.card[self.s.player] != NO_CARD else ""
        but = "" if locked_animal(self.s) is None else " but the locked one"
        return f"{aim}Click any animal{but}, then a square."

    def gesture(self, action: int) -> Gesture:
        return Gesture(self.state.game.action_text(action).split("-"))

    def move_words(self, action: int) -> str:
        origin, target = self.gesture(action).clicks
        animal = next(animal for cell, animal in self._animals.items() if cell_name(cell) == origin)
        return f"move the {self._names[animal]} from {origin} to {target}"

    def effects(self, action: int, after: State) -> list[str]:
        gains = np.flatnonzero(after.record[0].score - self.s.score)
        return [f"seat {seat} wins the card {self._card_words(self.s.card[seat])}" for seat in gains]

    def stakes(self, action: int) -> list[str]:
        mover = self.s.player  # Whether the move lines up another seat's card is that seat's secret.
        return ["wins a card"] if self.state.child(action).scores()[mover] > self.s.score[mover] else []

    def warning(self) -> str:
        return f"{words.last_cards_warning(self.s)} {words.stall_warning(self.s)}".strip()

    def ending(self) -> str:
        if self.state.game.ending(self.s) == "completed":
            return f"All {CARDS} cards have been won."
        return f"No card was won for {counted(self.s.stall_limit, 'move')} in a row, which ends the game."

    def rules_summary(self) -> dict[str, str]:
        return super().rules_summary() | words.BOARD_RULES

    def belief(self, learned: Array | None = None) -> tuple[str, str] | None:
        holders = [seat for seat in self.seats() if not self.sees(seat) and self.s.card[seat] != NO_CARD]
        if self.viewer is None or self.viewer == ONLOOKER or not holders:
            return None
        drawn, height = [], 0
        for seat in holders:
            belief = np.zeros(CARDS, np.float32)
            _believe(self.state.record, seat, self.viewer, belief)
            if learned is not None:  # Both give 0 to the cards that are ruled out, and to no other.
                belief = learned[(seat - self.viewer) % len(learned)] * (belief > 0)
                belief /= belief.sum()
            drawn.append(svg.at(0, height, self._guesses(seat, belief)))
            height += 28 + 40 * min(_LIKELIEST, int(np.count_nonzero(belief)))
        return (
            svg.document(300, height, *drawn, label="The others' likeliest cards"),
            words.FIXED_BELIEF if learned is None else words.LEARNED_BELIEF,
        )

    @functools.cached_property
    def _names(self) -> tuple[str, ...]:
        return self.state.game.animal_names

    def _card_words(self, card: int) -> str:
        return joined(self._names[animal] for animal in self.s.deck[card])

    def _token(self, animal: int) -> str:
        return token(int(animal), self._names[animal])

    # The board

    @functools.cached_property
    def _animals(self) -> dict[int, int]:
        """The animal on each occupied cell."""
        return {int(self.s.cell[a]): a for a in range(ANIMALS) if not bit_at(self.s.unplaced, a)}

    @functools.cached_property
    def _path(self) -> list[int]:
        return last_path(self.s)

    @functools.cached_property
    def _just_won(self) -> dict[int, int]:
        """The card that each seat won by the last move. Only the history still knows."""
        moves = [position for position, event in enumerate(self.state.events) if event >= 0]
        if self.s.stall or not moves:
            return {}
        before = self.state.game.new_initial_state()
        for action in self.state.history()[: moves[-1]]:
            before.apply_action(action)
        gains = np.flatnonzero(np.subtract(self.state.scores(), before.scores())).tolist()
        return {seat: int(before.record[0].card[seat]) for seat in gains}

    def _board(self) -> Panel:
        """Drawn with squares 100 across, then scaled to fit."""
        rows, columns = int(self.s.rows), int(self.s.columns)
        side = (PANEL_WIDTH - _LABELS - 6) / max(rows, columns)
        left = _LABELS + (PANEL_WIDTH - _LABELS - 6 - side * columns) / 2
        labels = [
            svg.text(
                left + (column + 0.5) * side, 10, string.ascii_lowercase[column], 14, svg.MUTED, "middle"
            )
            for column in range(columns)
        ] + [
            svg.text(left - 14, _LABELS + (row + 0.5) * side + 5, str(row + 1), 14, svg.MUTED, "middle")
            for row in range(rows)
        ]
        marks = self.state.game.get_parameters()["board"]
        places = list(itertools.product(range(rows), range(columns)))
        ground = [
            svg.rect(100 * c + 2, 100 * r + 2, 96, 96, _GREY_SQUARE if marks[r][c] == "#" else _SQUARE, 9)
            for r, c in places
        ]
        board = svg.at(
            left,
            _LABELS,
            svg.rect(-5, -5, 100 * columns + 10, 100 * rows + 10, _FRAME, 14),
            *ground,
            *map(self._winning_line, self._just_won.values()),
            *(self._square(r * MAX_SIDE + c) for r, c in places),
            svg.group(self._arrival(), self._trail(), self._padlock(), pointer_events="none"),
            scale=side / 100,
        )
        return Panel("The board", "".join(labels) + board, _LABELS + side * rows + 6)

    def _square(self, cell: int) -> str:
        name, animal = cell_name(cell), self._animals.get(cell)
        if animal is None:
            return svg.at(*_centre(cell), svg.clickable(name, name, (-43, -43, 86, 86, 43)))
        label = f"{self._names[animal]} on {name}{', locked' if animal == locked_animal(self.s) else ''}"
        remark = "on your card" if self._is_starred(animal) else None
        drawn = _RING if [cell] == self._path[-1:] else self._marked_token(animal)
        return svg.at(
            *_centre(cell), svg.clickable(name, label, (-45, -45, 90, 90, 45), drawn, remark=remark)
        )

    def _arrival(self) -> str:
        """The token that moved. It is drawn after the squares, so that it jumps over the others."""
        if not self._path:
            return ""
        here_x, here_y = _centre(self._path[-1])
        route = [(x - here_x, y - here_y) for x, y in map(_centre, self._path)]
        return svg.at(here_x, here_y, svg.arriving(route, self._marked_token(self._animals[self._path[-1]])))

    def _marked_token(self, animal: int) -> str:
        star = svg.at(33, -33, _STAR) * self._is_starred(animal)
        return svg.at(0, 0, self._token(animal), scale=0.86) + star

    def _is_starred(self, animal: int) -> bool:
        card = NO_CARD if self.viewer in (None, ONLOOKER) else self.s.card[self.viewer]
        return bool(card != NO_CARD and animal in self.s.deck[card])

    def _padlock(self) -> str:
        """It takes the token's lower corner on the side that the last move's arrow leaves free."""
        if locked_animal(self.s) is None:
            return ""
        (from_x, from_y), (x, y) = map(_centre, self._path[-2:])
        return svg.at(x + (32 if from_x < x or from_y > y else -32), y + 32, _PADLOCK)

    def _winning_line(self, card: int) -> str:
        (x0, y0), _, (x1, y1) = sorted(_centre(int(self.s.cell[animal])) for animal in self.s.deck[card])
        return svg.path(f"M{x0} {y0} {x1} {y1}", stroke=svg.GOLD, stroke_width=102)

    def _trail(self) -> str:
        """An arrow for a step, and an arc for each jump of a chain."""
        points = [_centre(cell) for cell in self._path]
        if not points:
            return ""
        hops = [
            _hop(start, end, 46 if end == points[-1] else 14) for start, end in itertools.pairwise(points)
        ]
        return (
            svg.path("".join(hops), stroke=svg.WHITE, stroke_width=11, opacity=0.9)
            + svg.path("".join(hops), stroke=svg.ACCENT, stroke_width=5.5)
            + "".join(svg.circle(*p, 9, svg.WHITE, stroke=svg.ACCENT, stroke_width=5) for p in points[1:-1])
            + svg.circle(*points[0], 11, svg.ACCENT)
        )

    # The seats

    def _seats(self) -> Panel:
        seats = self.seats()
        height = min((PANEL_WIDTH - _COUNTERS) / len(seats) - _GAP, 132)
        boxes = [svg.at(0, i * (height + _GAP), self._seat(seat, height)) for i, seat in enumerate(seats)]
        top = len(seats) * (height + _GAP)
        colour = svg.ALARM if words.stall_warning(self.s) else svg.SLATE
        counters = svg.at(
            0,
            top,
            _meter(0, "Cards in the pile", int(self.s.pile).bit_count(), CARDS),
            _meter(
                PANEL_WIDTH / 2 + _GAP, "Moves with no card won", self.s.stall, self.s.stall_limit, colour
            ),
        )
        return Panel("The seats", "".join(boxes) + counters, top + _COUNTERS)

    def _seat(self, seat: int, height: float) -> str:
        scale = min((height - 16) / _CARD_HEIGHT, 0.86)
        card = self.s.card[seat]
        drawn = _NO_CARD if card == NO_CARD else self._card(card) if self.sees(seat) else _CARD_BACK
        if card != NO_CARD:
            drawn = svg.described(f"card: {self._card_words(card) if self.sees(seat) else 'hidden'}", drawn)
        parts = [
            self.seat_box(seat, height),
            svg.text(12, height - 30, str(self.s.score[seat]), 34, bold=True),
            svg.text(12, height - 12, "won", 14, svg.MUTED),
            svg.at(
                PANEL_WIDTH - 10 - _CARD_WIDTH * scale,
                (height - _CARD_HEIGHT * scale) / 2,
                drawn,
                scale=scale,
            ),
        ]
        if seat in self._just_won:
            parts.append(svg.rect(66, height - 56, 122, 44, svg.GOLD, 22))
            parts.append(svg.at(71, height - 51, self._trio(self._just_won[seat], 38), scale=0.96))
        return "".join(parts)

    # The cards

    def _guesses(self, seat: int, belief: Array) -> str:
        possible = int(np.count_nonzero(belief))
        parts = [
            svg.text(0, 16, f"Seat {seat}", 14, bold=True),
            svg.text(300, 16, f"{possible} possible card{'s' if possible > 1 else ''}", 13, svg.MUTED, "end"),
        ]
        for rank, card in enumerate(np.argsort(-belief, kind="stable")[: min(_LIKELIEST, possible)]):
            bar = svg.rect(122, 13, 132, 10, svg.EDGE, 5) + svg.rect(
                122, 13, 132 * belief[card], 10, svg.SLATE, 5
            )
            share = svg.text(300, 23, _percent(belief[card], possible), 14, anchor="end")
            label = " ".join(self._names[animal] for animal in self.s.deck[card])
            parts.append(
                svg.at(0, 24 + 40 * rank, svg.group(self._trio(card, 38), aria_label=label), bar, share)
            )
        return "".join(parts)

    def _trio(self, card: int, pitch: float) -> str:
        return "".join(
            svg.at((place + 0.5) * pitch, pitch / 2 - 1, self._token(animal), scale=(pitch - 2) / 100)
            for place, animal in enumerate(self.s.deck[card])
        )

    def _card(self, card: int) -> str:
        names = (
            svg.text(56 + 94 * place, 113, name, fitting_size(name, 90, 18), svg.MUTED, "middle")
            for place, name in enumerate(_shortened(self._names[animal]) for animal in self.s.deck[card])
        )
        ground = svg.rect(0, 0, _CARD_WIDTH, _CARD_HEIGHT, _SQUARE, 12, stroke=_FRAME, stroke_width=2)
        return ground + svg.at(9, 5, self._trio(card, 94)) + "".join(names)


@entry_kernel("animouv")
def _believe(record: Array, seat: int, viewer: int, out: Array) -> None:
    write_belief(record[0], seat, possible_cards(record[0], seat, viewer), TRUSTING, out)


def _percent(share: float, possible: int) -> str:
    """Rounding must not turn a guess among several `possible` cards into a certainty."""
    rounded = f"{share:.0%}"
    return rounded if possible == 1 else {"0%": "<1%", "100%": ">99%"}.get(rounded, rounded)


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_CAPTION else f"{name[: _LONGEST_CAPTION - 1]}…"


def _centre(cell: int) -> tuple[int, int]:
    row, column = divmod(int(cell), MAX_SIDE)
    return 100 * column + 50, 100 * row + 50


def _hop(start: tuple[int, int], end: tuple[int, int], short_by: float) -> str:
    """The outline of an arrow that stops short of `end`. Points are complex numbers, to turn them easily."""
    a, b = complex(*start), complex(*end)
    ahead = (b - a) / abs(b - a)
    control = (a + b) / 2 - ahead * 1j * (80 if abs(b - a) > 100 else 0)
    heading = (b - control) / abs(b - control) if control != b else ahead
    tip = b - heading * short_by
    left, right = (tip - 17 * heading * complex(math.cos(turn), math.sin(turn)) for turn in (0.55, -0.55))
    points = (f"{point.real:.0f} {point.imag:.0f}" for point in (a, control, tip, left, tip, right))
    return "M{}Q{} {}M{} {} {}".format(*points)


def _meter(x: float, label: str, count: int, limit: int, colour: str = svg.SLATE) -> str:
    width = PANEL_WIDTH / 2 - _GAP
    return svg.at(
        x,
        0,
        svg.text(0, 22, label, 14, svg.MUTED),
        svg.text(width, 22, f"{count}/{limit}", 14, anchor="end", bold=True),
        svg.rect(0, 32, width, 8, svg.EDGE, 4),
        svg.rect(0, 32, width * int(count) / int(limit), 8, colour, 4),
    )


_RING = svg.circle(0, 0, 44, "none", stroke=svg.ACCENT, stroke_width=6)
_STAR = svg.path(
    "M0 -15 4.5 -5.5 14.5 -4.5 7 2.5 9 12.5 0 7.5 -9 12.5 -7 2.5 -14.5 -4.5 -4.5 -5.5Z",
    svg.GOLD,
    stroke=svg.INK,
    stroke_width=2,
)
_PADLOCK = (
    svg.circle(0, 0, 18, svg.ACCENT, stroke=svg.WHITE, stroke_width=2.5)
    + svg.path("M-5 -2V-6A5 5 0 0 1 5 -6V-2", stroke=svg.WHITE, stroke_width=3)
    + svg.rect(-9, -3, 18, 13, svg.WHITE, 2.5)
)
_NO_CARD = svg.rect(
    0, 0, _CARD_WIDTH, _CARD_HEIGHT, "none", 12, stroke=svg.EDGE, stroke_width=2, stroke_dasharray="8 8"
) + svg.text(_CARD_WIDTH / 2, 67, "no card", 20, svg.MUTED, "middle")
_CARD_BACK = svg.rect(0, 0, _CARD_WIDTH, _CARD_HEIGHT, svg.SLATE, 12) + "".join(
    svg.circle(x, 60, 38, "#5b6d85") + svg.text(x, 75, "?", 42, "#c9d3e0", "middle", bold=True)
    for x in (56, 150, 244)
)
