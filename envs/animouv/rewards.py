"""Animouv's shaped reward."""

from cabriola.envs.animouv.geometry import ROLE_CARDS, ROLES
from cabriola.envs.animouv.progress import steps_gained
from cabriola.envs.animouv.rules import animal_on, move_ends
from cabriola.envs.jit import Record, kernel

SHAPING_PER_STEP = 0.1


@kernel
def shaping(s: Record, action: int) -> float:
    """The mover's reward for the steps by which `action` will bring its card closer to a line."""
    origin, target = move_ends(s, action)
    animal = animal_on(s, origin)
    for role in range(ROLES):
        if ROLE_CARDS[animal, role] == s.card[s.player]:
            return SHAPING_PER_STEP * steps_gained(s, animal, role, target)
    return 0.0
