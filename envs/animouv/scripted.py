"""Animouv's scripted players."""

from cabriola.envs.animouv.rules import animal_on, card_distance, cells_of, try_move
from cabriola.envs.animouv.table import NO_CARD
from cabriola.envs.bits import bit_at
from cabriola.envs.jit import Array, Record, kernel


@kernel
def greedy(s: Record, trial: Record, actions: Array, out: Array) -> None:
    """Win my card; or else leave it one move from a line; or else bring its animals closer to one."""
    card = s.card[s.player]
    for i in range(len(actions)):
        out[i] = 0
        if card != NO_CARD:
            origin, target = cells_of(s, actions[i])
            try_move(s, trial, animal_on(s, origin), target)
            if bit_at(trial.ready, card):
                out[i] = 1 + bit_at(trial.aligned, card)
            else:
                out[i] = -card_distance(trial, card)
