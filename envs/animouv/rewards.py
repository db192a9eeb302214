"""Animouv's shaped reward."""

from cabriola.envs.animouv.progress import steps_gained
from cabriola.envs.animouv.rules import animal_on, move_ends
from cabriola.envs.animouv.state import NO_CARD
from cabriola.envs.jit import Record, kernel
from cabriola.envs.jit.bits import bit_at

SHAPING_PER_STEP = 0.1


@kernel
def shaping(s: Record, action: int) -> float:
    """The mover's reward for the steps by which `action` will bring its card closer to a line."""
    origin, target = move_ends(s, action)
    animal, card = animal_on(s, origin), s.card[s.player]
    if card == NO_CARD or not bit_at(s.cards_showing[animal], card):
        return 0.0
    return SHAPING_PER_STEP * steps_gained(s, card, animal, target)
