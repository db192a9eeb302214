"""Counts of goats and mountains, which the scripted players and the move features share."""

from cabriola.envs.goat_n_goat.cards import HEIGHTS, LOWEST_MOUNTAIN, VALUES
from cabriola.envs.jit import Array, Record, inline_kernel


@inline_kernel
def fitting(goats: Array, colour: int, top: int) -> int:
    """How many goats of a pile can go on a flock with this top."""
    count = 0
    for value in range(1, VALUES + 1):
        count += goats[colour * VALUES + value - 1] if value >= top else 0
    return count


@inline_kernel
def best_mountain(s: Record, colour: int, flock_size: int) -> int:
    """The highest mountain on offer that a flock of this size can claim, or 0."""
    best = 0
    for height in range(HEIGHTS):
        value = LOWEST_MOUNTAIN + height
        best = value if s.mountains[colour, height] > 0 and value + s.claim_margin <= flock_size else best
    return best


@inline_kernel
def next_mountain(s: Record, colour: int, flock_size: int) -> int:
    """The lowest mountain on offer that a flock of this size is too small for, or 0."""
    best = 0
    for height in range(HEIGHTS - 1, -1, -1):
        value = LOWEST_MOUNTAIN + height
        best = value if s.mountains[colour, height] > 0 and value + s.claim_margin > flock_size else best
    return best


@inline_kernel
def goats_to_come(s: Record) -> int:
    """The goats that are sure to be drawn before the game ends."""
    count = s.deck_size
    if s.passes_left > 1:
        for goat in range(len(s.discards)):
            count += s.discards[goat]
    return count
