"""What the table remembers of each seat's moves, and what a seat can work out about the others' hands."""

from cabriola.envs.goat_n_goat.cards import (
    COLOURS,
    FIRST_CLAIM,
    FIRST_DISCARD,
    FIRST_TAKE,
    GOATS,
    PLAY_PILES,
    PLAYS,
    VALUES,
)
from cabriola.envs.goat_n_goat.rules import apply_action
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.lanes import Lanes, load, store
from cabriola.envs.rng import uniform, weighted


@inline_kernel
def apply_and_remember(s: Record, action: int) -> None:
    """Make a legal move by the rules, and note what it shows the whole table."""
    if action < FIRST_TAKE:
        _note_play(s, action)
    elif action < FIRST_DISCARD:
        s.known[s.mover, action - FIRST_TAKE] += 1
        s.last_takes[s.mover, action - FIRST_TAKE] += 1
    elif action < FIRST_CLAIM:
        _note_spent(s, action - FIRST_DISCARD, 1)
    apply_action(s, action)


@inline_kernel
def _note_play(s: Record, play: int) -> None:
    seat = s.mover
    for colour in range(COLOURS):
        _note_spent(s, colour * VALUES + PLAYS[play, 0] - 1, PLAYS[play, 1 + colour])
    store(load(PLAY_PILES[play], GOATS), s.last_play[seat], 0)
    for goat in range(GOATS):
        s.last_takes[seat, goat] = 0


@inline_kernel
def _note_spent(s: Record, goat: int, count: int) -> None:
    """Goats leave the mover's hand. Any more than it was known to hold were dealt to it."""
    expected = min(count, s.known[s.mover, goat])
    s.known[s.mover, goat] -= expected
    s.shown[s.mover, goat] += count - expected


@inline_kernel
def unseen(s: Record, observer: int) -> Lanes:
    """The goats in the deck or in the unknown parts of the others' hands."""
    goats = load(s.deck, GOATS)
    for seat in range(s.players):
        goats += (load(s.hand[seat], GOATS) - load(s.known[seat], GOATS)) * int(seat != observer)
    return goats


@kernel
def redeal(s: Record, observer: int, rng: Record) -> None:
    """Deal again the goats in hand that `observer` does not know, from the first deck and from each other.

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
