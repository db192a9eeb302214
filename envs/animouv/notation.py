"""Animouv in words: the names of squares, animals and moves, and the table as text."""

import string
import unicodedata
from collections.abc import Sequence

import numpy as np

from cabriola.envs.animouv.geometry import ANIMALS, MAX_SIDE, jump_landings, neighbours
from cabriola.envs.animouv.state import NO_CARD, NO_MOVE
from cabriola.envs.jit import Record, entry_kernel
from cabriola.envs.jit.bits import bit, bit_at, count_bits, set_bits
from cabriola.envs.kernels import CHANCE, TERMINAL


def normal_text(text: str) -> str:
    """One spelling for all the ways to type a move or a name."""
    return "".join(text.casefold().replace("-", " ").split())


def cell_name(cell: int) -> str:
    """A cell's name, such as `b2`: its column's letter and its row's number."""
    row, column = divmod(int(cell), MAX_SIDE)
    return f"{string.ascii_lowercase[column]}{row + 1}"


def cell_of(square: int, columns: int) -> int:
    """The cell that stands for a square, on a board with so many columns."""
    row, column = divmod(square, columns)
    return row * MAX_SIDE + column


def card_name(s: Record, card: int, names: Sequence[str]) -> str:
    """A card's number and its three animals, which are called by `names`."""
    separator = ", " if any(" " in name for name in names) else " "
    return f"card {card} ({separator.join(names[animal] for animal in sorted(s.deck[card]))})"


def text_width(text: str) -> int:
    """How many columns `text` fills in a terminal."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def _centred(text: str, width: int) -> str:
    gap = width - text_width(text)
    return " " * (gap // 2) + text + " " * (gap - gap // 2)


def locked_animal(s: Record) -> int | None:
    """The animal that may not move in this turn, if there is one."""
    return set_bits(s.locked)[0] if s.locked and s.player != TERMINAL else None


@entry_kernel("animouv")
def _steps_and_jumps(cell: int, others: int, board: int) -> tuple[int, int]:
    return neighbours(bit(cell)) & board & ~others, jump_landings(bit(cell), others, board)


def shortest_path(origin: int, target: int, others: int, board: int) -> list[int]:
    """The cells that a token touches from `origin` to `target`, both included; none if it can't get there.

    `others` is the set of cells that hold the other tokens, and `board` the set of all cells.
    """
    others, board = np.int64(others), np.int64(board)  # type: ignore[assignment]
    if bit_at(_steps_and_jumps(origin, others, board)[0], target):
        return [origin, target]
    paths, queue = {origin: [origin]}, [origin]
    for cell in queue:
        for landing in set_bits(_steps_and_jumps(cell, others, board)[1]):
            if landing not in paths:
                paths[landing] = [*paths[cell], landing]
                queue.append(landing)
    return paths.get(target, []) if target != origin else []


def last_path(s: Record) -> list[int]:
    """The cells of the latest move; none before the first."""
    if s.mover == NO_MOVE:
        return []
    origin, target = int(s.last_from[s.mover]), int(s.last_to[s.mover])
    return shortest_path(origin, target, s.occupied ^ bit(target), s.board)


def table_text(s: Record, viewer: int | None, names: Sequence[str]) -> str:
    """The table as the seat `viewer` sees it, or with every card shown for `None`."""
    tokens = {int(s.cell[a]): names[a] for a in range(ANIMALS) if not bit_at(s.unplaced, a)}
    grid = [list(string.ascii_lowercase[: s.columns])]
    grid += [
        [tokens.get(row * MAX_SIDE + column, ".") for column in range(s.columns)] for row in range(s.rows)
    ]
    widths = [max(3, *map(text_width, column)) for column in zip(*grid, strict=True)]
    lines = [
        f"{number or ' '} {' '.join(map(_centred, row, widths))}".rstrip() for number, row in enumerate(grid)
    ]
    for seat in range(s.players):
        if s.card[seat] == NO_CARD:
            holding = "no card"
        else:
            holding = card_name(s, s.card[seat], names) if viewer in (None, seat) else "a hidden card"
        lines.append(f"seat {seat}: {s.score[seat]} won, holds {holding}")
    lines.append(f"pile {count_bits(s.pile)}, {s.stall} of {s.stall_limit} moves without a card won")
    if s.won:
        lines.append(f"cards won: {' '.join(map(str, set_bits(s.won)))}")
    if path := last_path(s):
        lines.append(f"last move: seat {s.mover}, {' > '.join(map(cell_name, path))}")
    if (locked := locked_animal(s)) is not None:
        lines.append(f"locked: {names[locked]} on {cell_name(s.cell[locked])}")
    lines.append({CHANCE: "dealing", TERMINAL: "game over"}.get(s.player, f"seat {s.player} to move"))
    return "\n".join(lines)
