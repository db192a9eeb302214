"""The shaped reward of Goat 'n' Goat."""

from cabriola.envs.goat_n_goat.cards import COLOURS, FIRST_CLAIM, FIRST_TAKE, HEIGHTS, PASS, PLAYS
from cabriola.envs.goat_n_goat.rules import goats_lost
from cabriola.envs.jit import Record, kernel

SHAPING_PER_GOAT = 0.5


@kernel
def shaping(s: Record, action: int) -> float:
    """The mover's reward for the goats that `action` will add to its flocks, less those that it removes."""
    growth = 0
    if action < FIRST_TAKE:
        for colour in range(COLOURS):
            growth += PLAYS[action, 1 + colour] - goats_lost(s, action, colour)
    elif FIRST_CLAIM <= action < PASS:
        growth -= s.flock_size[s.mover, (action - FIRST_CLAIM) // HEIGHTS]
    return SHAPING_PER_GOAT * growth
