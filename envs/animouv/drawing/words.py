"""What a player at the table is told about Animouv's options, opponents, board and end."""

import math

import numpy as np

from cabriola.envs.animouv.geometry import CARDS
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

# A test compares each "X wins N% against Y" with the two-player rows in benchmarks/data/.
OPPONENTS = {
    "random": "Easiest. Makes any legal move.",
    "greedy": "Easy. Chases its own card, and ignores yours.",
    "expert": "Medium. Guesses your card and blocks it. In two-player games it wins 98% against greedy.",
    "undoer": "A spoiler that takes your move back. One against one, expect a draw. Easy with the lock.",
    "blind": "A spoiler that guards against every card. One against one, expect a draw. Easy with the lock.",
    "ismcts": "Tries moves out before it picks one. Weaker than ppo.",
    "ppo": "Hard. A trained network that bluffs. In two-player games it wins 83% against expert.",
    "search": "Hardest: ppo looking ahead. With two players and the lock, it wins 76% against ppo.",
    "ppo-v0": "The first trained network. With two players and the lock, ppo wins 92% against it.",
}

BOARD_RULES = {
    "The board": "Two squares are adjacent, or beside each other, if they share a side. A corner is not "
    "enough. The grey squares are only where the animals start. In play they are like any other.",
    "Making a move": "Click an animal, and every square that it can reach lights up. Then click one. For a "
    "chain of jumps, click only the square where the chain ends.",
}

_WARNED_SHARE, _MOST_WARNINGS = 0.3, 30


def stall_warning(s: Record) -> str:
    """A sentence about the stall limit once it is near, and otherwise nothing."""
    left = int(s.stall_limit - s.stall)
    if left > max(min(math.ceil(_WARNED_SHARE * s.stall_limit), _MOST_WARNINGS), s.players):
        return ""
    leaders = np.flatnonzero(win_shares(s.score[: s.players])).tolist()
    if len(leaders) == 1:
        outcome = f"and seat {leaders[0]} wins"
    else:
        outcome = "in a draw" if len(leaders) == s.players else f"and seats {joined(leaders)} share the win"
    moves = "move" if left == 1 else counted(left, "move")
    return f"Unless somebody wins a card in the next {moves}, the game ends {outcome}."


def last_cards_warning(s: Record) -> str:
    """A sentence about the last cards, from two a seat on, since one round may win that many."""
    left = CARDS - int(s.won).bit_count()
    if left > 2 * s.players:
        return ""
    return f"The game ends when {'the last card is' if left == 1 else f'the last {left} cards are'} won."


FIXED_BELIEF = (
    "Worked out from the public moves and your own card, by a rule of thumb. It assumes that each seat "
    "works towards its card, so a bluff misleads it."
)
LEARNED_BELIEF = (
    "The adviser's own guess, from the public moves and your card. It learned this in games against "
    "players who bluff, but it can still be wrong."
)
