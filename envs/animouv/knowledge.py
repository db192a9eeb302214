"""What the table remembers of each seat's moves, and what a seat can work out about the others' cards."""

from cabriola.envs.animouv.geometry import ALL_CARDS, CARDS
from cabriola.envs.animouv.progress import changed_distances
from cabriola.envs.animouv.rules import apply_action, move_ends
from cabriola.envs.animouv.state import CLOSER, CLUES, FARTHER, MAX_CLUE, NO_CARD, PASSED_UP, SET_UP
from cabriola.envs.jit import Record, inline_kernel, kernel
from cabriola.envs.jit.bits import bit, bit_at, count_bits, nth_bit
from cabriola.envs.jit.lanes import load, store, unpack
from cabriola.envs.layout import seat_after
from cabriola.envs.memory import fill
from cabriola.envs.rng import below


@kernel
def apply_and_remember(s: Record, action: int) -> None:
    """Make a legal move by the rules, and note what it shows the whole table."""
    origin, target = move_ends(s, action)
    was_near, was_ready, was_to_draw = s.near, s.ready, s.to_draw
    distances = load(s.distance, CARDS)
    apply_action(s, action)
    closer, farther = changed_distances(distances, load(s.distance, CARDS))
    s.last_from[s.mover], s.last_to[s.mover] = origin, target
    _count_clue(s, CLOSER, closer)
    _count_clue(s, FARTHER, farther)
    _count_clue(s, SET_UP, s.near & ~was_near)
    _count_clue(s, PASSED_UP, was_ready & ~s.aligned)
    for seat in range(s.players):
        s.ruled_out[seat] |= s.aligned
        if bit_at(s.to_draw & ~was_to_draw, seat):  # It has just won the card that all this was about.
            _forget(s, seat)


@inline_kernel
def _count_clue(s: Record, clue: int, cards: int) -> None:
    counts = load(s.clues[s.mover, clue], CARDS)
    store(counts + (unpack(cards, CARDS) & (counts < MAX_CLUE)), s.clues[s.mover, clue], 0)


@inline_kernel
def _forget(s: Record, seat: int) -> None:
    s.ruled_out[seat] = 0
    for clue in range(CLUES):
        fill(s.clues[seat, clue], 0)


@inline_kernel
def publicly_possible(s: Record, seat: int) -> int:
    """The cards that a seat can hold, by what the whole table has seen."""
    return 0 if s.card[seat] == NO_CARD else ALL_CARDS & ~s.won & ~s.ruled_out[seat]


@inline_kernel
def _unrefuted(s: Record, seat: int, observer: int) -> int:
    own = s.card[observer]
    return publicly_possible(s, seat) & ~(0 if own == NO_CARD else bit(own))


@inline_kernel
def possible_cards(s: Record, seat: int, observer: int) -> int:
    """The cards that `seat` holds in some deal that fits all that `observer`, another seat, has seen."""
    spoken_for = between_them = rivals = 0
    for turns in range(1, s.players):
        other = seat_after(observer, turns, s.players)
        if other != seat and s.card[other] != NO_CARD:
            cards = _unrefuted(s, other, observer)
            spoken_for |= cards if count_bits(cards) == 1 else 0
            between_them |= cards
            rivals += 1
    if count_bits(between_them) == rivals:
        spoken_for |= between_them
    return _unrefuted(s, seat, observer) & ~spoken_for


@inline_kernel
def return_hidden_cards(s: Record, observer: int) -> None:
    """Add every card but the observer's to the pile, so that they can be dealt again."""
    for seat in range(s.players):
        if seat != observer and s.card[seat] != NO_CARD:
            s.pile |= bit(s.card[seat])


@kernel
def redeal(s: Record, observer: int, rng: Record) -> None:
    """Deal afresh the cards that `observer` cannot see, drawing from the stream `rng`.

    Every deal that fits is equally likely, so it picks a card for each seat until no two clash.
    """
    return_hidden_cards(s, observer)
    clash = True
    while clash:
        dealt, clash = 0, False
        for seat in range(s.players):
            if seat != observer and s.card[seat] != NO_CARD:
                cards = possible_cards(s, seat, observer)
                s.card[seat] = nth_bit(cards, below(rng, count_bits(cards)))
                clash |= bit_at(dealt, s.card[seat]) == 1
                dealt |= bit(s.card[seat])
    s.pile &= ~dealt
