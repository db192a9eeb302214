"""Animouv's scripted players."""

import numpy as np

from cabriola.envs.animouv.heuristics import features as f
from cabriola.envs.animouv.heuristics.features import MOVE_SIZE
from cabriola.envs.animouv.progress import card_distance, try_move
from cabriola.envs.animouv.rules import animal_on, move_ends
from cabriola.envs.animouv.state import NO_CARD
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.bits import bit_at
from cabriola.envs.memory import local_zeros

# The expert's weights, in cards.
_WIN = 10.0
_NEXT_THREAT = 1.7
_LATER_THREAT = 0.31
_WARY_SHARE = 0.098
_THREAT = 0.2
_FORK = 0.036
_OPEN_PAIRS = 0.037
_DISTANCE = 0.23
_DECOY = 0.062
_SUSPICION = 0.11
_EXPOSURE = 0.052
# With more than two players, a move spent on blocking one rival is a gift to the others.
_MULTIPLAYER_CAUTION = 0.37
_RESOLUTION = 0.01
_ATTACKING_MOVES, _SAFE_MOVES = 12, 4


@kernel
def greedy(s: Record, trial: Record, actions: Array, out: Array) -> None:
    """Win my card; or else leave it one move from a line; or else bring its animals closer to one."""
    card = s.card[s.player]
    for i in range(len(actions)):
        out[i] = 0
        if card != NO_CARD:
            origin, target = move_ends(s, actions[i])
            try_move(s, trial, animal_on(s, origin), target)
            if bit_at(trial.aligned, card):
                out[i] = 8
            else:
                out[i] = 1 if bit_at(trial.ready, card) else -card_distance(trial, card)


@kernel
def expert(s: Record, trial: Record, actions: Array, out: Array) -> None:
    """Block the cards that the others seem to hold, and prepare mine where they least suspect it."""
    beliefs = local_zeros(1, f.BELIEFS)[0]
    f.form_beliefs(s, beliefs)
    # Two players who want the same token would shuffle it for ever, so now and then any safe move will do.
    attacking = s.stall % (_ATTACKING_MOVES + _SAFE_MOVES) < _ATTACKING_MOVES
    for i in range(len(actions)):
        move = local_zeros(MOVE_SIZE, np.float32)
        f.describe_move(s, trial, beliefs, actions[i], move)
        danger = _danger(move) * (1 if s.players == 2 else _MULTIPLAYER_CAUTION)
        gain = _WIN * move[f.WINS] + attacking * (_attack(move) + _secrecy(move))
        out[i] = np.rint((gain - danger) / _RESOLUTION)  # Near ties become ties, which are broken at random.


@inline_kernel
def _attack(move: Array) -> float:
    shape = _OPEN_PAIRS * move[f.OPEN_PAIRS] - _DISTANCE * move[f.DISTANCE]
    return _THREAT * move[f.THREATENS] + _FORK * move[f.FORK] + shape


@inline_kernel
def _secrecy(move: Array) -> float:
    return _DECOY * move[f.DECOY] - _SUSPICION * move[f.SUSPICION] - _EXPOSURE * move[f.EXPOSURE]


@inline_kernel
def _danger(move: Array) -> float:
    gift = _mixed(move[f.GIFT_TO_NEXT] + move[f.GIFT_TO_LATER], move[f.WARY_GIFT])
    threats = _NEXT_THREAT * _mixed(move[f.NEXT_THREAT], move[f.WARY_NEXT_THREAT])
    return gift + threats + _LATER_THREAT * _mixed(move[f.LATER_THREAT], move[f.WARY_LATER_THREAT])


@inline_kernel
def _mixed(trusting: float, wary: float) -> float:
    return trusting + _WARY_SHARE * (wary - trusting)
