"""The rules of Goat 'n' Goat, in the order of docs/goat_n_goat.md."""

from cabriola.envs.action_sets import allow, allow_many
from cabriola.envs.goat_n_goat.cards import (
    COLOURS,
    FIRST_CLAIM,
    FIRST_DISCARD,
    FIRST_TAKE,
    GOATS,
    HAND_LIMIT,
    HEIGHTS,
    HOLDINGS,
    LOWEST_MOUNTAIN,
    MOUNTAINS,
    PASS,
    PLAY_WORDS,
    PLAYS,
    PLAYS_WITHIN,
    ROW_SIZE,
    STARTING_HANDS,
    VALUES,
)
from cabriola.envs.goat_n_goat.state import CLAIM, DEAL, DISCARD, PLAY, REFILL, TAKE
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.bits import bit
from cabriola.envs.jit.lanes import load, pack, store
from cabriola.envs.kernels import CHANCE, TERMINAL
from cabriola.envs.layout import seat_after

# What the mover may do


@kernel
def mark_legal(s: Record, legal: Array) -> None:
    """Add the mover's legal actions to the empty set `legal`."""
    hand = s.hand[s.mover]
    if s.step == PLAY:
        plays = load(legal, PLAY_WORDS)
        for i in range(VALUES):
            plays |= load(
                PLAYS_WITHIN[HOLDINGS[i + 1, hand[i], hand[VALUES + i], hand[2 * VALUES + i]]], PLAY_WORDS
            )
        store(plays, legal, 0)
    elif s.step == TAKE:
        allow_many(legal, FIRST_TAKE, pack(load(s.row, GOATS) > 0))
    elif s.step == DISCARD:
        allow_many(legal, FIRST_DISCARD, pack(load(hand, GOATS) > 0))
    else:
        allow_many(legal, FIRST_CLAIM, _claimable(s))
        allow(legal, PASS)


@inline_kernel
def _claimable(s: Record) -> int:
    """The set of mountains that the mover can claim."""
    low_enough = 0
    for colour in range(COLOURS):
        heights = s.flock_size[s.mover, colour] - s.claim_margin - LOWEST_MOUNTAIN + 1
        low_enough |= (bit(min(max(heights, 0), HEIGHTS)) - 1) << (colour * HEIGHTS)
    return low_enough & pack(load(s.mountains, MOUNTAINS) > 0)


# A turn


@kernel
def apply_action(s: Record, action: int) -> None:
    """Make a legal play, take, discard, claim or pass, and go on to the next step of the turn."""
    if action < FIRST_TAKE:
        _play(s, action)
    elif action < FIRST_DISCARD:
        _take(s, action - FIRST_TAKE)
    elif action < FIRST_CLAIM:
        _spend(s, action - FIRST_DISCARD, 1)
        _penalise(s, 1)
    else:
        if action != PASS:
            _claim(s, (action - FIRST_CLAIM) // HEIGHTS, (action - FIRST_CLAIM) % HEIGHTS)
        _refill_or_end_turn(s)
        return

    if s.takes_left:
        s.step = TAKE
    elif s.hand_size[s.mover] > HAND_LIMIT:
        s.step = DISCARD
    elif _claimable(s):
        s.step = CLAIM
    else:
        _refill_or_end_turn(s)


@inline_kernel
def _play(s: Record, play: int) -> None:
    seat, value = s.mover, PLAYS[play, 0]
    for colour in range(COLOURS):
        count, goat = PLAYS[play, 1 + colour], colour * VALUES + value - 1
        if count:
            lost = goats_lost(s, play, colour)
            if lost:
                _penalise(s, lost)
                _empty_flock(s, colour)
            _spend(s, goat, count)
            s.flocks[seat, goat] += count
            s.flock_size[seat, colour] += count
            s.flock_top[seat, colour] = value
    s.takes_left = min(value, s.row_size)


@inline_kernel
def goats_lost(s: Record, play: int, colour: int) -> int:
    """How many goats a play turns into penalty cards in one of the mover's flocks."""
    topples = PLAYS[play, 1 + colour] > 0 and s.flock_top[s.mover, colour] > PLAYS[play, 0]
    return s.flock_size[s.mover, colour] if topples else 0


@inline_kernel
def _take(s: Record, goat: int) -> None:
    s.row[goat] -= 1
    s.row_size -= 1
    s.takes_left -= 1
    s.hand[s.mover, goat] += 1
    s.hand_size[s.mover] += 1


@inline_kernel
def _claim(s: Record, colour: int, height: int) -> None:
    s.mountains[colour, height] -= 1
    s.score[s.mover] += LOWEST_MOUNTAIN + height
    for goat in range(colour * VALUES, (colour + 1) * VALUES):
        s.discards[goat] += s.flocks[s.mover, goat]
    _empty_flock(s, colour)


@inline_kernel
def _spend(s: Record, goat: int, count: int) -> None:
    s.hand[s.mover, goat] -= count
    s.hand_size[s.mover] -= count


@inline_kernel
def _penalise(s: Record, cards: int) -> None:
    s.penalties[s.mover] += cards
    s.score[s.mover] -= cards


@inline_kernel
def _empty_flock(s: Record, colour: int) -> None:
    s.flock_size[s.mover, colour] = s.flock_top[s.mover, colour] = 0
    for goat in range(colour * VALUES, (colour + 1) * VALUES):
        s.flocks[s.mover, goat] = 0


# Set-up, refills and the end


@kernel
def chance_weights(s: Record, out: Array) -> None:
    """Write into `out` how many goats of each kind the deck holds."""
    store(load(s.deck, GOATS), out, 0)


@kernel
def apply_chance(s: Record, goat: int) -> None:
    """Draw `goat` from the deck: into a hand during the deal, and into the row after it."""
    s.deck[goat] -= 1
    s.deck_size -= 1
    if s.step == DEAL:
        _deal(s, goat)
        return
    s.row[goat] += 1
    s.row_size += 1
    if not s.deck_size:
        _end_pass(s)
    _refill_or_end_turn(s)


@inline_kernel
def _deal(s: Record, goat: int) -> None:
    s.hand[s.mover, goat] += 1
    s.hand_size[s.mover] += 1
    if s.hand_size[s.mover] == STARTING_HANDS[s.mover]:
        if s.mover == s.players - 1:
            s.step = REFILL  # Filling the row counts as the last seat's refill, so seat 0 comes next.
        else:
            s.mover += 1


@inline_kernel
def _end_pass(s: Record) -> None:
    s.passes_left -= 1
    if s.passes_left:
        s.reshuffled = 1
        for goat in range(GOATS):
            s.deck[goat], s.discards[goat] = s.discards[goat], 0
            s.deck_size += s.deck[goat]
    if not s.deck_size:
        s.passes_left = 0
        s.final_turns = 1 + s.players * s.final_round  # This turn, which is about to end, counts too.


@inline_kernel
def _refill_or_end_turn(s: Record) -> None:
    if s.passes_left and s.row_size < ROW_SIZE:
        s.step, s.player = REFILL, CHANCE
        return
    if not s.passes_left:
        s.final_turns -= 1
        if not s.final_turns:
            s.player = TERMINAL
            return
    s.step = PLAY
    s.player = s.mover = seat_after(s.mover, 1, s.players)
