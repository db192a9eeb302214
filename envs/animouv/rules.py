"""The rules of Animouv, in the order of docs/animouv.md."""

from cabriola.envs.animouv.geometry import (
    ALL_CARDS,
    ANIMALS,
    CARD_ANIMALS,
    CARDS,
    CARDS_WITH,
    jump_landings,
    line_distance,
    neighbours,
    third_cells,
)
from cabriola.envs.animouv.table import CLOSER, CLUES, FARTHER, MAX_CLUE, NO_CARD, PASSED_UP, SET_UP
from cabriola.envs.bits import bit, bit_at, lowest_bit, without_lowest_bit
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.kernels import CHANCE, TERMINAL
from cabriola.envs.layout import seat_after

SHAPING_PER_STEP = 0.1


# Set-up and draws


@kernel
def chance_weights(s: Record, out: Array) -> None:
    choices = s.unplaced if s.unplaced else s.pile
    for outcome in range(CARDS):
        out[outcome] = bit_at(choices, outcome)


@kernel
def apply_chance(s: Record, outcome: int) -> None:
    if s.unplaced:
        _place(s, outcome)
    else:
        _draw(s, outcome)


@inline_kernel
def _place(s: Record, animal: int) -> None:
    s.cell[animal] = lowest_bit(s.empty_grey)
    s.empty_grey = without_lowest_bit(s.empty_grey)
    s.occupied |= bit(s.cell[animal])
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
def square_of(s: Record, cell: int) -> int:
    return (cell >> 3) * s.columns + (cell & 7)


@inline_kernel
def cells_of(s: Record, action: int) -> tuple[int, int]:
    """The cells that a move leaves and reaches."""
    origin, target = divmod(action, s.rows * s.columns)
    return origin + origin // s.columns * (8 - s.columns), target + target // s.columns * (8 - s.columns)


@inline_kernel
def animal_on(s: Record, cell: int) -> int:
    found = 0
    for animal in range(ANIMALS):
        found |= animal if s.cell[animal] == cell else 0
    return found


@kernel
def survey(s: Record) -> None:
    """Work out where each token can move, and how every card stands."""
    occupied, board = s.occupied, s.board
    for animal in range(ANIMALS):
        s.reach[animal] = bit(s.cell[animal])
    grew = 1
    while grew:  # All twelve chains grow by a jump at once, which the compiler turns into vector code.
        grew = 0
        for animal in range(ANIMALS):
            others = occupied ^ bit(s.cell[animal])  # The start is free during the chain.
            landings = jump_landings(s.reach[animal], others, board) & ~s.reach[animal]
            s.reach[animal] |= landings
            grew |= landings
    for animal in range(ANIMALS):
        s.reach[animal] = (s.reach[animal] | neighbours(bit(s.cell[animal]))) & board & ~occupied

    aligned = ready = 0
    for card in range(CARDS):
        a, b, c = CARD_ANIMALS[card, 0], CARD_ANIMALS[card, 1], CARD_ANIMALS[card, 2]
        aligned |= bit_at(third_cells(s.cell[a], s.cell[b]), s.cell[c]) << card
        ready |= (
            int((completions(s, a, b, c) | completions(s, b, c, a) | completions(s, c, a, b)) != 0) << card
        )
    s.aligned, s.ready = aligned, ready | aligned


@inline_kernel
def completions(s: Record, animal: int, second: int, third: int) -> int:
    """The cells to which `animal` can move to stand in line with the other two."""
    return s.reach[animal] & third_cells(s.cell[second], s.cell[third])


@kernel
def legal_actions(s: Record, out: Array) -> int:
    count, squares = 0, s.rows * s.columns
    origins = s.occupied
    while origins:
        origin = lowest_bit(origins)
        first_action, targets = square_of(s, origin) * squares, s.reach[animal_on(s, origin)]
        while targets:
            out[count] = first_action + square_of(s, lowest_bit(targets))
            count += 1
            targets = without_lowest_bit(targets)
        origins = without_lowest_bit(origins)
    return count


@inline_kernel
def move_token(s: Record, animal: int, target: int) -> None:
    s.occupied ^= bit(s.cell[animal]) | bit(target)
    s.cell[animal] = target
    survey(s)


@inline_kernel
def try_move(s: Record, trial: Record, animal: int, target: int) -> None:
    """Give `trial` the tokens of `s` after a move. No card is won."""
    trial.occupied = s.occupied
    for other in range(ANIMALS):
        trial.cell[other] = s.cell[other]
    move_token(trial, animal, target)


@kernel
def apply_action(s: Record, action: int) -> None:
    origin, target = cells_of(s, action)
    animal, was_ready = animal_on(s, origin), s.ready
    s.mover = s.player
    s.last_from[s.mover], s.last_to[s.mover] = origin, target
    _note_distances(s, animal, target)
    move_token(s, animal, target)
    _note_chances(s, was_ready)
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
def steps_gained(s: Record, card: int, animal: int, target: int) -> int:
    """How much closer to a line a card gets if `animal` moves to `target`."""
    a, b, c = CARD_ANIMALS[card, 0], CARD_ANIMALS[card, 1], CARD_ANIMALS[card, 2]
    after = line_distance(
        target if a == animal else s.cell[a],
        target if b == animal else s.cell[b],
        target if c == animal else s.cell[c],
    )
    return card_distance(s, card) - after


@inline_kernel
def _add_clue(s: Record, clue: int, card: int, seen: int) -> None:
    s.clues[s.mover, clue, card] = min(s.clues[s.mover, clue, card] + seen, MAX_CLUE)


@inline_kernel
def _note_distances(s: Record, animal: int, target: int) -> None:
    for i in range(CARDS_WITH.shape[1]):
        card = CARDS_WITH[animal, i]
        gain = steps_gained(s, card, animal, target)
        _add_clue(s, CLOSER, card, int(gain > 0))
        _add_clue(s, FARTHER, card, int(gain < 0))


@inline_kernel
def _note_chances(s: Record, was_ready: int) -> None:
    set_up, passed_up = s.ready & ~was_ready, was_ready & ~s.aligned
    for card in range(CARDS):
        _add_clue(s, SET_UP, card, bit_at(set_up, card))
        _add_clue(s, PASSED_UP, card, bit_at(passed_up, card))


@inline_kernel
def _forget(s: Record, seat: int) -> None:
    s.ruled_out[seat] = 0
    for clue in range(CLUES):
        for card in range(CARDS):
            s.clues[seat, clue, card] = 0


@kernel
def shaping(s: Record, action: int) -> float:
    card = s.card[s.player]
    if card == NO_CARD:
        return 0.0
    origin, target = cells_of(s, action)
    return SHAPING_PER_STEP * steps_gained(s, card, animal_on(s, origin), target)
