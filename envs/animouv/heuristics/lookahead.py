"""What each of up to 64 moves would do to every card, worked out for all of them at once.

Trying the moves one by one would follow every token's chains of jumps again for each. Here a word is a *set
of moves*, with bit `i` for move `i`, so one instruction follows a jump in the positions after all of them.
"""

import numpy as np

from cabriola.envs.animouv.geometry import (
    ANIMALS,
    CARDS,
    LINES_THROUGH,
    MAX_SIDE,
    NO_CELL,
    closer_and_farther,
)
from cabriola.envs.animouv.progress import card_distance
from cabriola.envs.animouv.rules import animal_on, move_ends
from cabriola.envs.jit import Array, Record, inline_kernel, kernel, record_type
from cabriola.envs.jit.bits import bit, bit_at, lowest_bit, without_lowest_bit
from cabriola.envs.jit.lanes import Lanes, load, pack, store
from cabriola.envs.memory import local_zeros

MOVES_AT_ONCE = 64

_CELLS, _PAIRS = NO_CELL + 1, ANIMALS**2
LOOKAHEAD = record_type(
    # Sets of moves: those after which an animal can move to a cell...
    reach=(np.int64, (_CELLS, ANIMALS)),
    # ...and after which a card is in the state's set of the same name.
    aligned=(np.int64, CARDS),
    near=(np.int64, CARDS),
    ready=(np.int64, CARDS),
    # The moves of an animal, those that end on a cell, and those after which a cell holds a token.
    moves_of=(np.int64, ANIMALS),
    moves_to=(np.int64, _CELLS),
    occupied=(np.int64, _CELLS),
    # By move.
    animal=(np.uint8, MOVES_AT_ONCE),
    target=(np.uint8, MOVES_AT_ONCE),
)
# The sets of cells to which an animal would bring a card closer to a line, and take it farther.
SLOPES = record_type(closer=(np.int64, (ANIMALS, CARDS)), farther=(np.int64, (ANIMALS, CARDS)))


@kernel
def look_ahead(s: Record, actions: Array, ahead: Record) -> None:
    """Fill `ahead`, a `LOOKAHEAD` record of zeros, for up to `MOVES_AT_ONCE` legal actions."""
    for move in range(len(actions)):
        origin, target = move_ends(s, actions[move])
        _add_move(ahead, move, animal_on(s, origin), target)
    _work_out(s, ahead)


@kernel
def look_at_legal_moves(s: Record, card: int, ahead: Record) -> int:
    """Like `look_ahead`, for as many legal moves as fit, those of a card's animals first. Count them."""
    count, on_card = 0, bit(s.deck[card, 0]) | bit(s.deck[card, 1]) | bit(s.deck[card, 2])
    for animals in (on_card & ~s.locked, bit(ANIMALS) - 1 & ~on_card & ~s.locked):
        while animals:
            animal, animals = lowest_bit(animals), without_lowest_bit(animals)
            targets = s.reach[animal]
            while targets and count < MOVES_AT_ONCE:
                _add_move(ahead, count, animal, lowest_bit(targets))
                count, targets = count + 1, without_lowest_bit(targets)
    _work_out(s, ahead)
    return count


@inline_kernel
def _add_move(ahead: Record, move: int, animal: int, target: int) -> None:
    ahead.animal[move], ahead.target[move] = animal, target
    ahead.moves_of[ahead.animal[move]] |= bit(move)
    ahead.moves_to[ahead.target[move]] |= bit(move)


@kernel
def _work_out(s: Record, ahead: Record) -> None:
    _place_tokens(s, ahead)
    _follow_jumps(s, ahead)
    _add_steps(s, ahead)
    _judge_cards(s, ahead)


@inline_kernel
def cards_with(sets: Array, member: int) -> int:
    """The cards whose set, of moves or of cells, holds `member`."""
    return pack(load(sets, CARDS) & bit(member) != 0)


@inline_kernel
def ways_to_reach(ahead: Record, move: int, animal: int, cells: int) -> int:
    """How many of at most two `cells` an animal can move to after `move`."""
    first, second = _two_cells(cells)
    return bit_at(ahead.reach[first, animal], move) + bit_at(ahead.reach[second, animal], move)


@inline_kernel
def _two_cells(cells: int) -> tuple[np.uint64, np.uint64]:
    rest = without_lowest_bit(cells)
    return np.uint64(lowest_bit(cells) if cells else NO_CELL), np.uint64(
        lowest_bit(rest) if rest else NO_CELL
    )


@inline_kernel
def _place_tokens(s: Record, ahead: Record) -> None:
    """Until `_add_steps`, a token also reaches the cell that it stands on."""
    moves_of = load(ahead.moves_of, ANIMALS)
    for row in range(s.rows):
        for column in range(s.columns):
            cell = np.uint64(row * MAX_SIDE + column)
            ahead.occupied[cell] = ahead.moves_to[cell]
            store(moves_of & ahead.moves_to[cell], ahead.reach[cell], 0)
    for animal in range(ANIMALS):
        cell = np.uint64(s.cell[animal])
        ahead.occupied[cell] = ahead.reach[cell, animal] = ~ahead.moves_of[animal]


@inline_kernel
def _follow_jumps(s: Record, ahead: Record) -> None:
    """Take turns with the rows and the columns, until one of them leads nowhere new."""
    _jump_along(ahead, s.rows, MAX_SIDE, s.columns, 1)
    while _jump_along(ahead, s.columns, 1, s.rows, MAX_SIDE):
        if not _jump_along(ahead, s.rows, MAX_SIDE, s.columns, 1):
            break


@kernel
def _jump_along(ahead: Record, lines: int, spacing: int, length: int, step: int) -> bool:
    """Follow every chain that keeps to one of some parallel lines. Return whether that reached a new cell."""
    news = load(ahead.reach[NO_CELL], ANIMALS)
    for line in range(lines):
        news |= _sweep(ahead, line * spacing, length, step)
    for line in range(lines):
        news |= _sweep(ahead, line * spacing + (length - 1) * step, length, -step)
    return pack(news != 0) != 0


@inline_kernel
def _sweep(ahead: Record, first: int, length: int, step: int) -> Lanes:
    """Jump in one direction along one line. The only occupied cell that a token reaches is its own."""
    here = load(ahead.reach[np.uint64(first)], ANIMALS)
    in_flight = news = here & 0
    for i in range(1, length):
        cell = np.uint64(first + i * step)
        known, occupied = load(ahead.reach[cell], ANIMALS), ahead.occupied[cell]
        landed = in_flight & ~occupied & ~known
        in_flight = (here | in_flight) & occupied & ~known
        here, news = known | landed, news | landed
        store(here, ahead.reach[cell], 0)
    return news


@inline_kernel
def _add_steps(s: Record, ahead: Record) -> None:
    for animal in range(ANIMALS):
        for beside in _beside(s, s.cell[animal]):
            ahead.reach[beside, animal] |= ~ahead.moves_of[animal]
    moves_of = load(ahead.moves_of, ANIMALS)
    store(moves_of & 0, ahead.reach[NO_CELL], 0)
    for row in range(s.rows):
        for column in range(s.columns):
            cell, arrivals = np.uint64(row * MAX_SIDE + column), 0
            for beside in _beside(s, row * MAX_SIDE + column):
                arrivals |= ahead.moves_to[beside]
            reach = load(ahead.reach[cell], ANIMALS) | moves_of & arrivals
            store(reach & ~ahead.occupied[cell], ahead.reach[cell], 0)


@inline_kernel
def _beside(s: Record, cell: int) -> tuple[np.uint64, ...]:
    row, column = cell >> 3, cell & 7
    return (
        np.uint64(cell - MAX_SIDE if row > 0 else NO_CELL),
        np.uint64(cell + MAX_SIDE if row < s.rows - 1 else NO_CELL),
        np.uint64(cell - 1 if column > 0 else NO_CELL),
        np.uint64(cell + 1 if column < s.columns - 1 else NO_CELL),
    )


@inline_kernel
def _judge_cards(s: Record, ahead: Record) -> None:
    # joins[a * ANIMALS + b]: the moves after which b can line up with a and the token that moved.
    joins = local_zeros(_PAIRS, np.int64)
    for animal in range(ANIMALS):
        lines, moves = LINES_THROUGH[np.uint64(s.cell[animal])], load(ahead.reach[NO_CELL], ANIMALS)
        for line in range(LINES_THROUGH.shape[1]):
            one, other = lines[line, 0], lines[line, 1]
            moves |= load(ahead.reach[one], ANIMALS) & ahead.moves_to[other]
            moves |= load(ahead.reach[other], ANIMALS) & ahead.moves_to[one]
        store(moves, joins, animal * ANIMALS)

    for card in range(CARDS):
        aligned = near = ready = touched = 0
        for place in range(3):
            a, b, c = s.deck[card, place], s.deck[card, place - 1], s.deck[card, place - 2]
            a_moves, b_moves, c_moves = ahead.moves_of[a], ahead.moves_of[b], ahead.moves_of[c]
            first, second = _two_cells(s.wanted[card, place])
            finishes = (ahead.reach[first, a] | ahead.reach[second, a]) & ~(b_moves | c_moves)
            finishes |= b_moves & joins[int(c) * ANIMALS + int(a)]
            finishes |= c_moves & joins[int(b) * ANIMALS + int(a)]
            aligned |= a_moves & (ahead.moves_to[first] | ahead.moves_to[second])
            near |= finishes
            ready |= finishes & ~(a_moves * s.lock_last_moved)
            touched |= a_moves
        aligned |= ~touched * bit_at(s.aligned, card)
        ahead.aligned[card], ahead.near[card], ahead.ready[card] = aligned, aligned | near, aligned | ready


@kernel
def find_slopes(s: Record, slopes: Record) -> None:
    """Fill `slopes`, a `SLOPES` record of zeros, for every animal and card."""
    for card in range(CARDS):
        distance = card_distance(s, card)
        for place in range(3):
            a, b, c = s.deck[card, place], s.deck[card, place - 1], s.deck[card, place - 2]
            slopes.closer[a, card], slopes.farther[a, card] = closer_and_farther(
                s.cell[b], s.cell[c], distance
            )
