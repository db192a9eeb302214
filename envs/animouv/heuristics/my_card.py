"""What a move does for the mover's own card. Every set of move features has these columns."""

import numpy as np

from cabriola.envs.animouv.geometry import ANIMALS, line_distance, third_cells
from cabriola.envs.animouv.heuristics.belief import chance_of
from cabriola.envs.animouv.heuristics.lookahead import ways_to_reach
from cabriola.envs.animouv.progress import cells_after
from cabriola.envs.jit import Array, Record, inline_kernel
from cabriola.envs.jit.bits import bit, bit_at
from cabriola.envs.jit.lanes import Lanes

MY_CARD_SIZE = 8
MOVES_MINE, WINS, THREATENS, WAYS_TO_WIN, FORK, OPEN_PAIRS, DISTANCE, PROGRESS = range(MY_CARD_SIZE)


@inline_kernel
def describe_my_card(s: Record, ahead: Record, move: int, card: int, was: int, out: Array) -> None:
    """`was` is the card's distance to a line before the move."""
    card, animal, target = np.uint64(card), ahead.animal[move], int(ahead.target[move])  # type: ignore[assignment]
    a, b, c = cells_after(s, card, animal, target)
    distance = line_distance(a, b, c)
    out[DISTANCE], out[PROGRESS] = distance / 4, (was - distance) / 3
    out[MOVES_MINE] = bit_at(s.cards_showing[animal], card)
    if bit_at(ahead.aligned[card], move):
        out[WINS] = 1
        return
    wanted = third_cells(b, c), third_cells(a, c), third_cells(a, b)
    free = s.board & ~(s.occupied ^ bit(s.cell[animal]) ^ bit(target))
    out[OPEN_PAIRS] = (
        int(wanted[0] & free != 0) + int(wanted[1] & free != 0) + int(wanted[2] & free != 0)
    ) / 2
    if bit_at(ahead.near[card], move):
        ways = finishers = 0
        for place in range(3):
            finishes = ways_to_reach(ahead, move, s.deck[card, place], wanted[place])
            ways += finishes
            finishers += finishes > 0
        out[THREATENS], out[WAYS_TO_WIN], out[FORK] = 1, min(ways, 4) / 2, finishers > 1


@inline_kernel
def describe_exposure(s: Record, about_me: Lanes, card: int, threats: int, out: Array) -> None:
    """Write four columns on what the others believe after a move, given the cards that it leaves near."""
    out[0], out[1] = chance_of(about_me, bit(card)), chance_of(about_me, threats)
    if bit_at(threats, card):
        suspicion = decoy = np.float32(0)
        for animal in range(ANIMALS):
            alarm = chance_of(about_me, threats & s.cards_showing[animal])
            if bit_at(s.cards_showing[animal], card):
                suspicion = max(suspicion, alarm)
            else:
                decoy = max(decoy, alarm)
        out[2], out[3] = suspicion, decoy
