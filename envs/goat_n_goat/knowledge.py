"""What a seat can work out about the goats that the others were dealt."""

from cabriola.envs.goat_n_goat.cards import GOATS
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.lanes import Lanes, load
from cabriola.envs.rng import uniform, weighted


@inline_kernel
def unseen(s: Record, observer: int) -> Lanes:
    """The goats in the deck or in the unknown parts of the others' hands."""
    goats = load(s.deck, GOATS)
    for seat in range(s.players):
        goats += (load(s.hand[seat], GOATS) - load(s.known[seat], GOATS)) * int(seat != observer)
    return goats


@kernel
def redeal(s: Record, observer: int, rng: Record) -> None:
    """Deal the unknown parts of the hands again, from the first deck and from each other.

    Drawing only the unknown part makes further copies of a goat that the seat has shown too likely, since
    any copy could have been the one shown. Rejecting some deals restores the true odds.
    """
    pool = s.spare if s.reshuffled else s.deck  # The second deck is public, and no hand was dealt from it.
    accepted = False
    while not accepted:
        for seat in range(s.players):
            if seat != observer:
                _return_unknown(s, seat, pool)
        odds = 1.0
        for seat in range(s.players):
            if seat != observer:
                odds *= _deal_unknown(s, seat, pool, rng)
        accepted = uniform(rng) < odds


@inline_kernel
def _return_unknown(s: Record, seat: int, pool: Array) -> None:
    for goat in range(GOATS):
        pool[goat] += s.hand[seat, goat] - s.known[seat, goat]
        s.hand[seat, goat] = s.known[seat, goat]


@inline_kernel
def _deal_unknown(s: Record, seat: int, pool: Array, rng: Record) -> float:
    """Fill a hand up, and return the probability with which to accept it."""
    missing, odds = s.hand_size[seat], 1.0
    for goat in range(GOATS):
        missing -= s.known[seat, goat]
    for _ in range(missing):
        goat = weighted(rng, pool)
        pool[goat] -= 1
        s.hand[seat, goat] += 1
        copies = s.hand[seat, goat] - s.known[seat, goat]
        odds *= copies / (copies + s.shown[seat, goat])
    return odds
