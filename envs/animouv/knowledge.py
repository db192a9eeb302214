"""What a seat can work out about the others' cards."""

from cabriola.envs.animouv.geometry import ALL_CARDS
from cabriola.envs.animouv.state import NO_CARD
from cabriola.envs.jit import Record, inline_kernel, kernel
from cabriola.envs.jit.bits import bit, bit_at, count_bits, nth_bit
from cabriola.envs.layout import seat_after
from cabriola.envs.rng import below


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
    """The cards that `seat` holds in some deal that fits all that another seat has seen."""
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
    for seat in range(s.players):
        if seat != observer and s.card[seat] != NO_CARD:
            s.pile |= bit(s.card[seat])


@kernel
def redeal(s: Record, observer: int, rng: Record) -> None:
    """Every deal that fits is equally likely, so pick a card for each seat until no two clash."""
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
