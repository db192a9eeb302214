"""The rules of Animouv, in the order of docs/animouv.md."""

from typing import Any

import numpy as np

from cabriola.envs.action_sets import allow_many
from cabriola.envs.animouv.geometry import (
    ALL_CARDS,
    ANIMALS,
    CARD_ANIMALS,
    CARDS,
    MAX_SIDE,
    PARTNER_ROLES,
    PARTNERS,
    ROLE_CARDS,
    ROLES,
    cards_of,
    jump_landings,
    line_distance,
    neighbours,
    third_cells,
)
from cabriola.envs.animouv.state import CLOSER, CLUES, FARTHER, MAX_CLUE, NO_CARD, PASSED_UP, SET_UP
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.bits import bit, bit_at, lowest_bit, shift_down, shift_up, without_lowest_bit
from cabriola.envs.jit.lanes import load, pack, store, unpack
from cabriola.envs.kernels import CHANCE, TERMINAL
from cabriola.envs.layout import seat_after
from cabriola.envs.memory import fill, local_zeros

SHAPING_PER_STEP = 0.1


# Set-up and draws


@kernel
def chance_weights(s: Record, out: Array) -> None:
    store(unpack(s.unplaced if s.unplaced else s.pile, CARDS), out, 0)


@kernel
def apply_chance(s: Record, outcome: int) -> None:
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
        survey(s)


@inline_kernel
def _draw(s: Record, card: int) -> None:
    seat = max(s.mover, 0)
    while not bit_at(s.to_draw, seat):
        seat = seat_after(seat, 1, s.players)
    s.card[seat] = card
    s.pile ^= bit(card)
    s.to_draw ^= bit(seat)
    _go_on(s)


# A turn


@inline_kernel
def _quotient(a: int, b: int) -> Any:
    return np.int64(np.uint32(a) // np.uint32(b))  # Unsigned division is the quickest.


@inline_kernel
def square_of(s: Record, cell: int) -> int:
    return cell - shift_down(cell, 3) * (MAX_SIDE - s.columns)


@inline_kernel
def cell_of(s: Record, square: int) -> int:
    return square + _quotient(square, s.columns) * (MAX_SIDE - s.columns)


@inline_kernel
def move_ends(s: Record, action: int) -> tuple[int, int]:
    """The cells that a move leaves and reaches."""
    origin = _quotient(action, s.rows * s.columns)
    return cell_of(s, origin), cell_of(s, action - origin * s.rows * s.columns)


@inline_kernel
def animal_on(s: Record, cell: int) -> int:
    return lowest_bit(pack(load(s.cell, ANIMALS) == cell))


@kernel
def survey(s: Record) -> None:
    """Work out where each token can move, one lane a token, and how every card stands."""
    starts = bit(load(s.cell, ANIMALS))
    others = starts ^ s.occupied  # A token's start is free during its chain.
    chains, growing = starts, True
    while growing:
        longer = chains | jump_landings(chains, others, s.board)
        chains, growing = longer, pack(longer != chains) != 0
    reach = (chains | neighbours(starts)) & (s.board & ~s.occupied)
    store(reach, s.reach, 0)

    s.aligned = cards_of(pack(starts & load(s.wanted[0], ANIMALS) != 0), 0)
    s.aligned |= cards_of(pack(starts & load(s.wanted[3], ANIMALS) != 0), 3)
    s.ready = s.aligned
    for role in range(ROLES):
        s.ready |= cards_of(pack(reach & load(s.wanted[role], ANIMALS) != 0), role)


@inline_kernel
def completions(s: Record, card: int, place: int) -> int:
    """The cells to which the animal in one of a card's three places can move to complete it."""
    animal = CARD_ANIMALS[card, place]
    return s.reach[animal] & s.wanted[3 * (card >= ANIMALS) + place, animal]


@kernel
def mark_legal(s: Record, legal: Array) -> None:
    reach, one_row = load(s.reach, ANIMALS), bit(s.columns) - 1
    squares = reach & one_row
    for row in range(1, s.rows):  # Close the gaps between the rows, which turns cells into squares.
        squares |= shift_up(shift_down(reach, row * MAX_SIDE) & one_row, row * s.columns)
    targets = local_zeros(ANIMALS, np.int64)
    store(squares, targets, 0)
    for animal in range(ANIMALS):
        allow_many(legal, square_of(s, s.cell[animal]) * s.rows * s.columns, targets[animal])


@inline_kernel
def put_token(s: Record, animal: int, cell: int) -> None:
    s.cell[animal] = cell
    s.occupied |= bit(cell)
    for role in range(ROLES):
        b, c = PARTNERS[animal, role, 0], PARTNERS[animal, role, 1]
        s.wanted[PARTNER_ROLES[role, 0], b] = third_cells(cell, s.cell[c])
        s.wanted[PARTNER_ROLES[role, 1], c] = third_cells(cell, s.cell[b])


@inline_kernel
def move_token(s: Record, animal: int, target: int) -> None:
    s.occupied ^= bit(s.cell[animal])
    put_token(s, animal, target)
    survey(s)


@inline_kernel
def try_move(s: Record, trial: Record, animal: int, target: int) -> None:
    """Give `trial` the tokens of `s` after a move. No card is won."""
    trial.occupied = s.occupied
    store(load(s.cell, ANIMALS), trial.cell, 0)
    for role in range(ROLES):
        store(load(s.wanted[role], ANIMALS), trial.wanted[role], 0)
    move_token(trial, animal, target)


@kernel
def apply_action(s: Record, action: int) -> None:
    origin, target = move_ends(s, action)
    animal, was_ready = animal_on(s, origin), s.ready
    s.mover = s.player
    s.last_from[s.mover], s.last_to[s.mover] = origin, target
    closer, farther = changed_distances(s, animal, target)
    move_token(s, animal, target)
    _note(s, CLOSER, closer)
    _note(s, FARTHER, farther)
    _note(s, SET_UP, s.ready & ~was_ready)
    _note(s, PASSED_UP, was_ready & ~s.aligned)
    _win_cards(s)
    _go_on(s)


# Winning cards, and the end


@inline_kernel
def _win_cards(s: Record) -> None:
    s.stall += 1
    for seat in range(s.players):
        s.ruled_out[seat] |= s.aligned
        if s.card[seat] != NO_CARD and bit_at(s.aligned, s.card[seat]):
            s.won |= bit(s.card[seat])
            s.score[seat] += 1
            s.card[seat] = NO_CARD
            s.to_draw |= bit(seat)
            s.stall = 0
            _forget(s, seat)


@inline_kernel
def _go_on(s: Record) -> None:
    if s.to_draw and s.pile:
        s.player = CHANCE
    elif s.won == ALL_CARDS or s.stall >= s.stall_limit:
        s.player = TERMINAL
    else:
        s.player = seat_after(s.mover, 1, s.players)


# What a move tells the others, and the shaped reward


@inline_kernel
def card_distance(s: Record, card: int) -> int:
    a, b, c = CARD_ANIMALS[card, 0], CARD_ANIMALS[card, 1], CARD_ANIMALS[card, 2]
    return line_distance(s.cell[a], s.cell[b], s.cell[c])


@inline_kernel
def steps_gained(s: Record, animal: int, role: int, target: int) -> int:
    """How much closer to a line one of the animal's cards gets if the animal moves to `target`."""
    b, c = s.cell[PARTNERS[animal, role, 0]], s.cell[PARTNERS[animal, role, 1]]
    return line_distance(b, c, s.cell[animal]) - line_distance(b, c, target)


@inline_kernel
def changed_distances(s: Record, animal: int, target: int) -> tuple[int, int]:
    """The sets of cards that a move brings closer to a line, and takes farther from one."""
    closer = farther = 0
    for role in range(ROLES):
        gain = steps_gained(s, animal, role, target)
        closer |= shift_up(gain > 0, ROLE_CARDS[animal, role])
        farther |= shift_up(gain < 0, ROLE_CARDS[animal, role])
    return closer, farther


@inline_kernel
def _note(s: Record, clue: int, cards: int) -> None:
    counts = load(s.clues[s.mover, clue], CARDS)
    store(counts + (unpack(cards, CARDS) & (counts < MAX_CLUE)), s.clues[s.mover, clue], 0)


@inline_kernel
def _forget(s: Record, seat: int) -> None:
    s.ruled_out[seat] = 0
    for clue in range(CLUES):
        fill(s.clues[seat, clue], 0)


@kernel
def shaping(s: Record, action: int) -> float:
    origin, target = move_ends(s, action)
    animal = animal_on(s, origin)
    for role in range(ROLES):
        if ROLE_CARDS[animal, role] == s.card[s.player]:
            return SHAPING_PER_STEP * steps_gained(s, animal, role, target)
    return 0.0
