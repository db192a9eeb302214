"""Animouv's scripted players."""

import numpy as np

from cabriola.envs.animouv.geometry import line_distance, reachable, third_cells
from cabriola.envs.animouv.heuristics.features import BELIEFS, MOVE, MOVE_SIZE, describe_moves, form_beliefs
from cabriola.envs.animouv.heuristics.lookahead import LOOKAHEAD, MOVES_AT_ONCE, cards_with, look_ahead
from cabriola.envs.animouv.progress import cells_after
from cabriola.envs.animouv.rules import animal_on, move_ends
from cabriola.envs.animouv.state import NO_CARD, NO_MOVE
from cabriola.envs.jit import Array, Record, inline_kernel, kernel, record_type
from cabriola.envs.jit.bits import bit, bit_at, count_bits, lowest_bit, shift_down, without_lowest_bit
from cabriola.envs.jit.lanes import Lanes, load, pack
from cabriola.envs.memory import local_zeros

# What `blind` and `undoer` give for a win and for a move taken back. Each outweighs all that ranks below it.
_WINNING, _UNDOING = 100, 50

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

_DESCRIBED = record_type(moves=(np.float32, (MOVES_AT_ONCE, MOVE_SIZE)))
_LANE_MASKS = -np.eye(3, 4, dtype=np.int64)


@kernel
def greedy(s: Record, trial: Record, actions: Array, out: Array) -> None:
    """Win my card; or else leave it one move from a line; or else bring its animals closer to one."""
    card = s.card[s.player]
    for i in range(len(actions)):
        out[i] = 0
        if card != NO_CARD:
            origin, target = move_ends(s, actions[i])
            a, b, c = cells_after(s, card, animal_on(s, origin), target)
            distance = line_distance(a, b, c)
            if distance == 0:
                out[i] = 8
            else:
                out[i] = (
                    1
                    if _one_move_away(a, b, c, s.occupied ^ bit(origin) ^ bit(target), s.board)
                    else -distance
                )


@inline_kernel
def _one_move_away(a: int, b: int, c: int, occupied: int, board: int) -> bool:
    """Whether one of the tokens on three cells can move into line with the two others."""
    wanted = _three_lanes(third_cells(b, c), third_cells(a, c), third_cells(a, b)) & (board & ~occupied)
    if not pack(wanted != 0):
        return False
    starts = _three_lanes(bit(a), bit(b), bit(c)) & _has_any(wanted)
    return pack(reachable(starts, occupied, board) & wanted != 0) != 0


@inline_kernel
def _three_lanes(a: int, b: int, c: int) -> Lanes:
    return load(_LANE_MASKS[0], 4) & a | load(_LANE_MASKS[1], 4) & b | load(_LANE_MASKS[2], 4) & c


@inline_kernel
def _has_any(cells: Lanes) -> Lanes:
    """All ones in the lanes that are not empty."""
    return (cells & 0) - (cells != 0)


@kernel
def blind(s: Record, trial: Record, actions: Array, out: Array) -> None:
    """Win my card; or else leave the fewest of all 24 cards aligned or one legal move from a line."""
    card = s.card[s.player]
    for first in range(0, len(actions), MOVES_AT_ONCE):
        some, ahead = actions[first : first + MOVES_AT_ONCE], local_zeros(1, LOOKAHEAD)[0]
        look_ahead(s, some, ahead)
        for move in range(len(some)):
            wins = card != NO_CARD and bit_at(ahead.aligned[card], move) == 1
            out[first + move] = _WINNING * wins - count_bits(cards_with(ahead.ready, move))


@kernel
def undoer(s: Record, trial: Record, actions: Array, out: Array) -> None:
    """Win my card; or else take the last move back; or else play as `blind`."""
    blind(s, trial, actions, out)
    if s.mover != NO_MOVE:
        for i in range(len(actions)):
            origin, target = move_ends(s, actions[i])
            out[i] += _UNDOING * (origin == s.last_to[s.mover] and target == s.last_from[s.mover])


@kernel
def expert(s: Record, trial: Record, actions: Array, out: Array) -> None:
    """Block the cards that the others seem to hold, and prepare mine where they least suspect it."""
    beliefs = local_zeros(1, BELIEFS)[0]
    form_beliefs(s, beliefs)
    # Two players who want the same token would shuffle it for ever, so now and then any safe move will do.
    attacking = s.stall % (_ATTACKING_MOVES + _SAFE_MOVES) < _ATTACKING_MOVES
    for first in range(0, len(actions), MOVES_AT_ONCE):
        some, moves = actions[first : first + MOVES_AT_ONCE], local_zeros(1, _DESCRIBED)[0].moves
        describe_moves(s, beliefs, some, moves)
        left = shift_down(-1, MOVES_AT_ONCE - len(some))
        while left:  # LLVM would make slow gathers of a loop over a range.
            i, left = lowest_bit(left), without_lowest_bit(left)
            danger = _danger(moves[i]) * (1 if s.players == 2 else _MULTIPLAYER_CAUTION)
            gain = _WIN * moves[i, MOVE.wins] + attacking * (_attack(moves[i]) + _secrecy(moves[i]))
            # Near ties become ties, which are broken at random.
            out[first + i] = np.rint((gain - danger) / _RESOLUTION)


@inline_kernel
def _attack(move: Array) -> float:
    shape = _OPEN_PAIRS * move[MOVE.open_pairs] - _DISTANCE * move[MOVE.distance]
    return _THREAT * move[MOVE.threatens] + _FORK * move[MOVE.fork] + shape


@inline_kernel
def _secrecy(move: Array) -> float:
    return _DECOY * move[MOVE.decoy] - _SUSPICION * move[MOVE.suspicion] - _EXPOSURE * move[MOVE.exposure]


@inline_kernel
def _danger(move: Array) -> float:
    gift = _mixed(move[MOVE.gift_to_next] + move[MOVE.gift_to_later], move[MOVE.wary_gift])
    threats = _NEXT_THREAT * _mixed(move[MOVE.next_threat], move[MOVE.wary_next_threat])
    return gift + threats + _LATER_THREAT * _mixed(move[MOVE.later_threat], move[MOVE.wary_later_threat])


@inline_kernel
def _mixed(trusting: float, wary: float) -> float:
    return trusting + _WARY_SHARE * (wary - trusting)
