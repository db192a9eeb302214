"""What a move does for the mover's own card. Every set of move features has these columns."""

import numpy as np

from cabriola.envs.animouv.geometry import ANIMALS, line_distance, third_cells
from cabriola.envs.animouv.heuristics.belief import chance_of
from cabriola.envs.animouv.heuristics.lookahead import ways_to_reach
from cabriola.envs.animouv.progress import cells_after
from cabriola.envs.columns import Columns
from cabriola.envs.jit import Array, Record, inline_kernel
from cabriola.envs.jit.bits import bit, bit_at
from cabriola.envs.jit.lanes import Lanes

MY_CARD = Columns(
    "moves_mine",  # Whether the animal that moves is on my card.
    "wins",
    "threatens",  # Whether it leaves my card one move from a line.
    "ways_to_win",
    "fork",  # Whether more than one animal could then complete it.
    "open_pairs",  # The pairs of my animals that have a free cell in line with them.
    "distance",  # From a line, after the move.
    "progress",  # How much it cuts that distance.
)
EXPOSURE = Columns(
    # What the others believe after the move: that I hold my card, and that I threaten to win.
    "exposure",
    "alarm",
    # If I do threaten: the alarm about the most suspect animal on my card, and about the most suspect other.
    "suspicion",
    "decoy",
)


@inline_kernel
def describe_my_card(s: Record, ahead: Record, move: int, card: int, was: int, out: Array) -> None:
    """Write the `MY_CARD` columns. `was` is the card's distance to a line before the move."""
    card, animal, target = np.uint64(card), ahead.animal[move], int(ahead.target[move])  # type: ignore[assignment]
    a, b, c = cells_after(s, card, animal, target)
    distance = line_distance(a, b, c)
    out[MY_CARD.distance] = distance / 4
    out[MY_CARD.progress] = (was - distance) / 3
    out[MY_CARD.moves_mine] = bit_at(s.cards_showing[animal], card)
    if bit_at(ahead.aligned[card], move):
        out[MY_CARD.wins] = 1
        return
    wanted = third_cells(b, c), third_cells(a, c), third_cells(a, b)
    free = s.board & ~(s.occupied ^ bit(s.cell[animal]) ^ bit(target))
    out[MY_CARD.open_pairs] = (
        int(wanted[0] & free != 0) + int(wanted[1] & free != 0) + int(wanted[2] & free != 0)
    ) / 2
    if bit_at(ahead.near[card], move):
        ways = finishers = 0
        for place in range(3):
            finishes = ways_to_reach(ahead, move, s.deck[card, place], wanted[place])
            ways += finishes
            finishers += finishes > 0
        out[MY_CARD.threatens] = 1
        out[MY_CARD.ways_to_win] = min(ways, 4) / 2
        out[MY_CARD.fork] = finishers > 1


@inline_kernel
def describe_exposure(s: Record, about_me: Lanes, card: int, threats: int, out: Array) -> None:
    """Write the `EXPOSURE` columns, given the cards that a move leaves one move from a line."""
    out[EXPOSURE.exposure] = chance_of(about_me, bit(card))
    out[EXPOSURE.alarm] = chance_of(about_me, threats)
    if bit_at(threats, card):
        suspicion = decoy = np.float32(0)
        for animal in range(ANIMALS):
            alarm = chance_of(about_me, threats & s.cards_showing[animal])
            if bit_at(s.cards_showing[animal], card):
                suspicion = max(suspicion, alarm)
            else:
                decoy = max(decoy, alarm)
        out[EXPOSURE.suspicion] = suspicion
        out[EXPOSURE.decoy] = decoy
