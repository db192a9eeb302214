"""Animouv's shaped reward."""

from cabriola.envs.animouv.geometry import line_distance
from cabriola.envs.animouv.progress import card_distance, cells_after
from cabriola.envs.animouv.rules import animal_on, move_ends
from cabriola.envs.animouv.state import NO_CARD
from cabriola.envs.jit import Record, kernel

SHAPING_PER_STEP = 0.1


@kernel
def shaping(s: Record, action: int) -> float:
    """The mover's reward for the steps by which `action` will bring its card closer to a line."""
    origin, target = move_ends(s, action)
    animal, card = animal_on(s, origin), s.card[s.player]
    if card == NO_CARD:
        return 0.0
    a, b, c = cells_after(s, card, animal, target)
    return SHAPING_PER_STEP * (card_distance(s, card) - line_distance(a, b, c))
