"""What a player at the table is told about Animouv's options, opponents and stall limit."""

import math

import numpy as np

from cabriola.envs.drawing.picture import Setting, counted, joined
from cabriola.envs.engine.returns import win_shares
from cabriola.envs.jit import Record

SETTINGS = (
    Setting(
        "lock_last_moved",
        "The animal that has just moved",
        {"may move again": False, "is locked for a turn (house rule)": True},
        "We recommend the lock for two: without it any move can be taken back, so careful players draw.",
    ),
    Setting("stall_limit", "If no card is won, stop after", {f"{n} moves": n for n in (20, 50, 100, 200)}),
)

# The strengths are those measured in docs/agents.md.
OPPONENTS = {
    "random": "Easiest. Makes any legal move.",
    "greedy": "Easy. Chases its own card, and ignores yours.",
    "expert": "Medium. Guesses your card and blocks it. Nearly always beats greedy one against one.",
    "undoer": "A spoiler that takes your move back. One against one, expect a draw. Easy with the lock.",
    "blind": "A spoiler that guards against every card. One against one, expect a draw. Easy with the lock.",
    "ismcts": "Tries moves out before it picks one. Weaker than ppo.",
    "ppo": "Hard. A trained network that reads your moves, and bluffs. It is best one against one.",
    "search": "Hardest, and slower. It is ppo looking ahead. With the lock, it beats ppo 4 times in 5.",
    "ppo-v0": "The first trained network. It beats expert, but can be bluffed.",
}

_WARNED_SHARE, _MOST_WARNINGS = 0.3, 30


def stall_warning(s: Record) -> str:
    """A sentence about the stall limit once it is near, and otherwise nothing."""
    left = int(s.stall_limit - s.stall)
    if left > min(math.ceil(_WARNED_SHARE * s.stall_limit), _MOST_WARNINGS):
        return ""
    leaders = np.flatnonzero(win_shares(s.score[: s.players])).tolist()
    if len(leaders) == 1:
        outcome = f"and seat {leaders[0]} wins"
    else:
        outcome = "in a draw" if len(leaders) == s.players else f"and seats {joined(leaders)} share the win"
    moves = "move" if left == 1 else counted(left, "move")
    return f"Unless somebody wins a card in the next {moves}, the game ends {outcome}."


FIXED_BELIEF = (
    "Worked out from the public moves and your own card, by a rule of thumb. It assumes that each seat "
    "works towards its card, so a bluff misleads it."
)
LEARNED_BELIEF = (
    "The adviser's own guess, from the public moves and your card. It learned this in games against "
    "players who bluff, but it can still be wrong."
)
