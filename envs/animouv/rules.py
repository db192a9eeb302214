"""The rules of Animouv, in the order of docs/animouv.md."""

from typing import Any

import numpy as np

from cabriola.envs.action_sets import allow_many
from cabriola.envs.animouv.geometry import (
    ALL_CARDS,
    ANIMALS,
    CARDS,
    MAX_SIDE,
    line_distance,
    reachable,
    third_cells,
)
from cabriola.envs.animouv.state import NO_CARD
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.bits import bit, bit_at, lowest_bit, shift_down, shift_up, without_lowest_bit
from cabriola.envs.jit.lanes import load, pack, store, unpack
from cabriola.envs.kernels import CHANCE, TERMINAL
from cabriola.envs.layout import seat_after
from cabriola.envs.memory import local_zeros

# Set-up and draws


@kernel
def chance_weights(s: Record, out: Array) -> None:
    """Write 1 in `out` for each animal that can be placed next, or else for each card in the pile."""
    store(unpack(s.unplaced if s.unplaced else s.pile, CARDS), out, 0)


@kernel
def apply_chance(s: Record, outcome: int) -> None:
    """Place the animal `outcome` during set-up; after that, deal the card `outcome`."""
    if s.unplaced:
        _place(s, outcome)
    else:
        _draw(s, outcome)


@inline_kernel
def _place(s: Record, animal: int) -> None:
    put_token(s, animal, lowest_bit(s.empty_grey))
    s.empty_grey = without_lowest_bit(s.empty_grey)
    s.unplaced ^= bit(animal)
    if not s.unplaced:
        update_reach_and_lines(s, ALL_CARDS)


@inline_kernel
def _draw(s: Record, card: int) -> None:
    seat = max(s.mover, 0)
    while not bit_at(s.to_draw, seat):
        seat = seat_after(seat, 1, s.players)
    s.card[seat] = card
    s.pile ^= bit(card)
    s.to_draw ^= bit(seat)
    _advance_turn(s)


# A turn


@inline_kernel
def _quotient(a: int, b: int) -> Any:
    return np.int64(np.uint32(a) // np.uint32(b))  # Unsigned division is the quickest.


@inline_kernel
def square_of(s: Record, cell: int) -> int:
    """The square that a cell stands for on this board."""
    return cell - shift_down(cell, 3) * (MAX_SIDE - s.columns)


@inline_kernel
def cell_of(s: Record, square: int) -> int:
    """The cell that stands for a square on this board."""
    return square + _quotient(square, s.columns) * (MAX_SIDE - s.columns)


@inline_kernel
def move_ends(s: Record, action: int) -> tuple[int, int]:
    """The cells that a move leaves and reaches."""
    origin = _quotient(action, s.rows * s.columns)
    return cell_of(s, origin), cell_of(s, action - origin * s.rows * s.columns)


@inline_kernel
def animal_on(s: Record, cell: int) -> int:
    """The animal on a cell, which must be occupied."""
    return lowest_bit(pack(load(s.cell, ANIMALS) == cell))


@kernel
def update_reach_and_lines(s: Record, stirred: int) -> None:
    """Work out where each token can move, and which cards are aligned or one move from it.

    `stirred` is the set of cards whose animals have moved since the last call.
    """
    store(reachable(bit(load(s.cell, ANIMALS)), s.occupied, s.board), s.reach, 0)
    while stirred:
        card, stirred = lowest_bit(stirred), without_lowest_bit(stirred)
        a, b, c = s.cell[s.deck[card, 0]], s.cell[s.deck[card, 1]], s.cell[s.deck[card, 2]]
        s.wanted[card, 0], s.wanted[card, 1] = third_cells(b, c), third_cells(a, c)
        s.wanted[card, 2], s.distance[card] = third_cells(a, b), line_distance(a, b, c)
    near = 0
    for card in range(CARDS - 1, -1, -1):  # Doubling keeps LLVM from making slow gathers of this loop.
        finishes = 0
        for place in range(3):
            finishes |= s.reach[s.deck[card, place]] & s.wanted[card, place]
        near = 2 * near + (finishes != 0)
    s.aligned = pack(load(s.distance, CARDS) == 0)
    s.near = s.aligned | near
    s.ready = ready_without(s, lowest_bit(s.locked)) if s.locked else s.near


@kernel
def ready_without(s: Record, animal: int) -> int:
    """The cards that are aligned, or one move from it by a token other than `animal`."""
    doubtful = s.near & ~s.aligned & s.cards_showing[animal]
    ready = s.near & ~doubtful
    while doubtful:
        card, doubtful = lowest_bit(doubtful), without_lowest_bit(doubtful)
        for place in range(3):
            finisher = s.deck[card, place]
            ready |= shift_up((finisher != animal) & (s.reach[finisher] & s.wanted[card, place] != 0), card)
    return ready


@kernel
def mark_legal(s: Record, legal: Array) -> None:
    """Add the mover's legal actions to the empty set `legal`."""
    reach, one_row = load(s.reach, ANIMALS), bit(s.columns) - 1
    squares = reach & one_row
    for row in range(1, s.rows):  # Close the gaps between the rows, which turns cells into squares.
        squares |= shift_up(shift_down(reach, row * MAX_SIDE) & one_row, row * s.columns)
    targets = local_zeros(ANIMALS, np.int64)
    store(squares, targets, 0)
    if s.locked:
        targets[lowest_bit(s.locked)] = 0
    for animal in range(ANIMALS):
        allow_many(legal, square_of(s, s.cell[animal]) * s.rows * s.columns, targets[animal])


@inline_kernel
def put_token(s: Record, animal: int, cell: int) -> None:
    """Put an animal that is off the board on a free cell. `update_reach_and_lines` has to follow."""
    s.cell[animal] = cell
    s.occupied |= bit(cell)


@inline_kernel
def move_token(s: Record, animal: int, target: int) -> None:
    """Move an animal to the free cell `target`. No card is won, and the turn does not pass."""
    s.occupied ^= bit(s.cell[animal])
    put_token(s, animal, target)
    update_reach_and_lines(s, s.cards_showing[animal])


@inline_kernel
def apply_action(s: Record, action: int) -> None:
    """Make a legal move, award the cards that stand aligned after it, and pass the turn."""
    origin, target = move_ends(s, action)
    animal = animal_on(s, origin)
    s.mover, s.locked = s.player, shift_up(s.lock_last_moved, animal)
    move_token(s, animal, target)
    _win_cards(s)
    _advance_turn(s)


# Winning cards, and the end


@inline_kernel
def _win_cards(s: Record) -> None:
    s.stall += 1
    for seat in range(s.players):
        if s.card[seat] != NO_CARD and bit_at(s.aligned, s.card[seat]):
            s.won |= bit(s.card[seat])
            s.score[seat] += 1
            s.card[seat] = NO_CARD
            s.to_draw |= bit(seat)
            s.stall = 0


@inline_kernel
def _advance_turn(s: Record) -> None:
    if s.to_draw and s.pile:
        s.player = CHANCE
    elif s.won == ALL_CARDS or s.stall >= s.stall_limit:
        s.player = TERMINAL
    else:
        s.player = seat_after(s.mover, 1, s.players)
