"""Animouv's cards, and the geometry of lines and jumps.

A set of cells is a bitboard with eight bits a row, whatever the board's size, so that one set of tables
and shifts serves every board. A *cell* is a bit's index; a *square* is the rules' number in reading order.
"""

import itertools
from typing import Any, TypeAlias

import numpy as np

from cabriola.envs.jit import Array, inline_kernel
from cabriola.envs.jit.bits import bit, shift_down, shift_up, signed, wrapping_add

Cells: TypeAlias = Any
"""One bitboard, or lanes of them."""

ANIMALS = 12
CARDS = 24
ALL_CARDS = (1 << CARDS) - 1
MAX_SIDE = 8

_PATTERNS = ((0, 1, 3), (0, 4, 9))
CARD_ANIMALS = np.array(
    [[(i + gap) % ANIMALS for gap in gaps] for gaps in _PATTERNS for i in range(ANIMALS)], np.uint8
)

# An animal has each of the three places on the cards of each pattern once: its six *roles*.
ROLES = 6
ROLE_GAPS = np.array(_PATTERNS).ravel()
ROLE_CARDS = np.array(
    [
        [role // 3 * ANIMALS + (animal - ROLE_GAPS[role]) % ANIMALS for role in range(ROLES)]
        for animal in range(ANIMALS)
    ],
    np.uint8,
)
"""For each animal and role, the card."""
CARDS_SHOWING = (1 << ROLE_CARDS.astype(np.int64)).sum(axis=1)
"""For each animal, the set of its cards."""
PARTNER_ROLES = np.array(
    [[role // 3 * 3 + (role + i) % 3 for i in (1, 2)] for role in range(ROLES)], np.uint8
)
PARTNERS = CARD_ANIMALS[ROLE_CARDS[..., None], PARTNER_ROLES % 3]
"""For each animal and role, the card's two other animals. Theirs are the `PARTNER_ROLES`."""

_LINE_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_NOT_FIRST_COLUMN = signed(0xFEFEFEFEFEFEFEFE)
_NOT_LAST_COLUMN = signed(0x7F7F7F7F7F7F7F7F)
_ANYWHERE = -1
_SIX_BY_SIX = 0x3F3F3F3F3F3F
_GAPS = 2 * MAX_SIDE - 1
_SPACED = np.array([row * _GAPS + column for row in range(MAX_SIDE) for column in range(MAX_SIDE)])
"""The cells on a grid so wide that each difference of two stands for one gap in rows and columns."""


def _third_cells() -> Array:
    table = np.zeros((MAX_SIDE**2, MAX_SIDE**2), np.int64)
    for row, column, (down, across) in itertools.product(range(MAX_SIDE), range(MAX_SIDE), _LINE_DIRECTIONS):
        if row + 2 * down < MAX_SIDE and 0 <= column + 2 * across < MAX_SIDE:
            line = [(row + i * down) * MAX_SIDE + column + i * across for i in range(3)]
            for a, b, c in itertools.permutations(line):
                table[a, b] |= bit(c)
    return table


def _line_distances() -> Array:
    """Indexed by the gaps from one token to the two others, so the board's edges play no part."""
    gap = np.arange(1 - MAX_SIDE, MAX_SIDE, dtype=np.int8)

    def along_axis(b_place: int, c_place: int) -> Array:
        # The best place for the line is at the median, where the walks add up to the range.
        b, c = gap[:, None] - b_place, gap[None, :] - c_place
        return np.maximum(np.maximum(b, c), 0) - np.minimum(np.minimum(b, c), 0)

    distances = [
        along_axis((b - a) * down, (c - a) * down)[:, None, :, None]
        + along_axis((b - a) * across, (c - a) * across)[None, :, None, :]
        for down, across in _LINE_DIRECTIONS
        for a, b, c in itertools.permutations(range(3))
    ]
    return np.min(distances, axis=0).reshape(_GAPS**2, _GAPS**2)


_THIRD_CELLS = _third_cells()
_LINE_DISTANCES = _line_distances()
MAX_LINE_DISTANCE = int(_LINE_DISTANCES.max())


@inline_kernel
def third_cells(a: int, b: int) -> int:
    """The cells that make a line of three with the cells `a` and `b`."""
    return _THIRD_CELLS[np.uint64(a), np.uint64(b)]


@inline_kernel
def cards_of(animals: int, role: int) -> int:
    """The set of cards on which a set of animals have a role."""
    turned = (animals | animals << ANIMALS) >> ROLE_GAPS[role]
    return (turned & (1 << ANIMALS) - 1) << (role // 3 * ANIMALS)


@inline_kernel
def _gap(origin: int, cell: int) -> int:
    return _SPACED[np.uint64(cell)] - _SPACED[np.uint64(origin)] + _GAPS**2 // 2


@inline_kernel
def line_distance(a: int, b: int, c: int) -> int:
    """The fewest steps that would line up tokens on three cells, were the board empty and endless."""
    return int(_LINE_DISTANCES[np.uint64(_gap(a, b)), np.uint64(_gap(a, c))])


@inline_kernel
def _shift(cells: Cells, by: int) -> Cells:
    return shift_up(cells, by) if by > 0 else shift_down(cells, -by)


@inline_kernel
def neighbours(cells: Cells) -> Cells:
    """The cells one step up, down, left or right of any of `cells`."""
    sideways = _shift(cells, 1) & _NOT_FIRST_COLUMN | _shift(cells, -1) & _NOT_LAST_COLUMN
    return sideways | _shift(cells, MAX_SIDE) | _shift(cells, -MAX_SIDE)


@inline_kernel
def _behind_runs(origins: Cells, tokens: Cells, step: int, unwrapped: int, long_runs: bool) -> Cells:
    """The cells one `step` past each token of the runs that start next to the origins."""
    tokens = tokens & unwrapped
    run = _shift(origins, step) & tokens
    if step == 1:  # Adding to a run's lowest bit carries past its end.
        return wrapping_add(tokens, run) & unwrapped
    pairs = tokens & _shift(tokens, step)
    run |= _shift(run, step) & tokens
    run |= _shift(run, 2 * step) & pairs
    if long_runs:
        run |= _shift(run, 2 * step) & pairs
    return _shift(run, step) & unwrapped


@inline_kernel
def jump_landings(origins: Cells, tokens: Cells, board: int) -> Cells:
    """Where one jump over `tokens` can land, from any of the origins."""
    long_runs = board & ~_SIX_BY_SIX != 0  # Only a larger board has room to jump five or six tokens.
    behind = _behind_runs(origins, tokens, 1, _NOT_FIRST_COLUMN, long_runs)
    behind |= _behind_runs(origins, tokens, -1, _NOT_LAST_COLUMN, long_runs)
    behind |= _behind_runs(origins, tokens, MAX_SIDE, _ANYWHERE, long_runs)
    behind |= _behind_runs(origins, tokens, -MAX_SIDE, _ANYWHERE, long_runs)
    return behind & board & ~tokens
