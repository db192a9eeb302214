"""The geometry of Animouv's lines and jumps.

A set of cells is a bitboard with eight bits a row, whatever the board's size, so that one set of tables
and shifts serves every board. A *cell* is a bit's index; a *square* is the rules' number in reading order.
"""

import itertools
from typing import Any, TypeAlias

import numpy as np

from cabriola.envs.jit import Array, inline_kernel
from cabriola.envs.jit.bits import bit, shift_down, shift_up, signed, wrapping_add
from cabriola.envs.jit.lanes import Lanes, load, pack

Cells: TypeAlias = Any
"""One bitboard, or lanes of them."""

ANIMALS = 12
CARDS = 24
ALL_CARDS = (1 << CARDS) - 1
MAX_SIDE = 8
NO_CELL = MAX_SIDE**2

_LINE_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_NOT_FIRST_COLUMN = signed(0xFEFEFEFEFEFEFEFE)
_NOT_LAST_COLUMN = signed(0x7F7F7F7F7F7F7F7F)
_ANYWHERE = -1
_SIX_BY_SIX = 0x3F3F3F3F3F3F
_GAPS = 2 * MAX_SIDE - 1
_SPACED = np.array([row * _GAPS + column for row in range(MAX_SIDE) for column in range(MAX_SIDE)])
"""The cells on a grid so wide that each difference of two stands for one gap in rows and columns."""


def _lines() -> list[list[int]]:
    return [
        [(row + i * down) * MAX_SIDE + column + i * across for i in range(3)]
        for row, column, (down, across) in itertools.product(
            range(MAX_SIDE), range(MAX_SIDE), _LINE_DIRECTIONS
        )
        if row + 2 * down < MAX_SIDE and 0 <= column + 2 * across < MAX_SIDE
    ]


def _third_cells() -> Array:
    table = np.zeros((MAX_SIDE**2, MAX_SIDE**2), np.int64)
    for line in _lines():
        for a, b, c in itertools.permutations(line):
            table[a, b] |= bit(c)
    return table


def _lines_through() -> Array:
    table = np.full((MAX_SIDE**2, 3 * len(_LINE_DIRECTIONS), 2), NO_CELL, np.uint8)
    found = [0] * MAX_SIDE**2
    for line in _lines():
        for place, cell in enumerate(line):
            table[cell, found[cell]] = line[place - 1], line[place - 2]
            found[cell] += 1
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
_NO_GAP = _GAPS**2 // 2
_GAP_BETWEEN = _SPACED[None, :] - _SPACED[:, None] + _NO_GAP
_DISTANCE_MAPS = np.ascontiguousarray(_LINE_DISTANCES[_GAP_BETWEEN[:, :, None], _GAP_BETWEEN[:, None, :]])
MAX_LINE_DISTANCE = int(_LINE_DISTANCES.max())
LINES_THROUGH = _lines_through()
"""For each cell, the two other cells of each line of three through it. `NO_CELL` fills the spare places."""


@inline_kernel
def third_cells(a: int, b: int) -> int:
    """The cells that make a line of three with the cells `a` and `b`. There are at most two."""
    return _THIRD_CELLS[np.uint64(a), np.uint64(b)]


@inline_kernel
def _gap(origin: int, cell: int) -> int:
    return _SPACED[np.uint64(cell)] - _SPACED[np.uint64(origin)] + _NO_GAP


@inline_kernel
def line_distance(a: int, b: int, c: int) -> int:
    """The fewest steps that would line up tokens on three cells, were the board empty and endless."""
    return int(_LINE_DISTANCES[np.uint64(_gap(a, b)), np.uint64(_gap(a, c))])


@inline_kernel
def closer_and_farther(a: int, b: int, distance: int) -> tuple[int, int]:
    """The cells whose `line_distance` with the cells `a` and `b` is below `distance`, and above it."""
    distances = _DISTANCE_MAPS[np.uint64(a), np.uint64(b)]
    top, bottom = load(distances, 32), load(distances[32:], 32)
    closer = pack(top < distance) | shift_up(pack(bottom < distance), 32)
    return closer, pack(top > distance) | shift_up(pack(bottom > distance), 32)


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


@inline_kernel
def reachable(starts: Lanes, occupied: int, board: int) -> Lanes:
    """For the token on each lane's one cell, the cells that a step or a chain of jumps leads to."""
    others = starts ^ occupied  # A token's start is free during its chain.
    chains, growing = starts, True
    while growing:
        longer = chains | jump_landings(chains, others, board)
        chains, growing = longer, pack(longer != chains) != 0
    return (chains | neighbours(starts)) & (board & ~occupied)
