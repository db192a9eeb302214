"""Animouv's cards, and the geometry of lines and jumps.

A set of cells is a bitboard with eight bits a row, whatever the board's size, so that one set of tables
and shifts serves every board. A *cell* is a bit's index; a *square* is the rules' number in reading order.
"""

import itertools

import numpy as np

from cabriola.envs.bits import bit, shift_down, shift_up, signed
from cabriola.envs.jit import Array, inline_kernel

ANIMALS = 12
CARDS = 24
ALL_CARDS = (1 << CARDS) - 1
MAX_SIDE = 8

CARD_ANIMALS = np.array(
    [sorted((i + gap) % ANIMALS for gap in gaps) for gaps in ((0, 1, 3), (0, 4, 9)) for i in range(ANIMALS)],
    np.uint8,
)
CARDS_WITH = np.array(
    [np.flatnonzero((animal == CARD_ANIMALS).any(1)) for animal in range(ANIMALS)], np.uint8
)

_LINE_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_NOT_FIRST_COLUMN = signed(0xFEFEFEFEFEFEFEFE)
_NOT_LAST_COLUMN = signed(0x7F7F7F7F7F7F7F7F)
_ANYWHERE = -1
_GAPS = 2 * MAX_SIDE - 1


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
def _gap(origin: int, cell: int) -> int:
    down, across = (cell >> 3) - (origin >> 3), (cell & 7) - (origin & 7)
    return (down + MAX_SIDE - 1) * _GAPS + across + MAX_SIDE - 1


@inline_kernel
def line_distance(a: int, b: int, c: int) -> int:
    """The fewest steps that would line up tokens on three cells, were the board empty and endless."""
    return int(_LINE_DISTANCES[np.uint64(_gap(a, b)), np.uint64(_gap(a, c))])


@inline_kernel
def _shift(cells: int, by: int) -> int:
    return shift_up(cells, by) if by > 0 else shift_down(cells, -by)


@inline_kernel
def neighbours(cells: int) -> int:
    sideways = _shift(cells, 1) & _NOT_FIRST_COLUMN | _shift(cells, -1) & _NOT_LAST_COLUMN
    return sideways | _shift(cells, MAX_SIDE) | _shift(cells, -MAX_SIDE)


@inline_kernel
def _behind_runs(origins: int, tokens: int, step: int, unwrapped: int) -> int:
    """The cells one `step` past each token of the runs that start next to the origins."""
    tokens &= unwrapped
    pairs = tokens & _shift(tokens, step)
    run = _shift(origins, step) & tokens
    run |= _shift(run, step) & tokens
    run |= _shift(run, 2 * step) & pairs
    run |= _shift(run, 2 * step) & pairs  # Six tokens now: the longest run with room at both ends.
    return _shift(run, step) & unwrapped


@inline_kernel
def jump_landings(origins: int, tokens: int, board: int) -> int:
    """Where one jump over `tokens` can land, from any of the origins."""
    behind = _behind_runs(origins, tokens, 1, _NOT_FIRST_COLUMN)
    behind |= _behind_runs(origins, tokens, -1, _NOT_LAST_COLUMN)
    behind |= _behind_runs(origins, tokens, MAX_SIDE, _ANYWHERE)
    behind |= _behind_runs(origins, tokens, -MAX_SIDE, _ANYWHERE)
    return behind & board & ~tokens
