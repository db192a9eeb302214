"""How a threat to win would fare against the next seat's replies.

A rival cannot see the card, so it breaks up as much as it can of the cards that it suspects. A threat
succeeds when no reply breaks it, or when the most tempting replies break other cards.
"""

import math

import numpy as np

from cabriola.envs.animouv.heuristics.lookahead import (
    LOOKAHEAD,
    MOVES_AT_ONCE,
    cards_with,
    look_at_legal_moves,
)
from cabriola.envs.animouv.rules import move_token
from cabriola.envs.columns import Columns
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.bits import count_bits, lowest_bit, shift_down, shift_up, without_lowest_bit
from cabriola.envs.jit.lanes import floats, load, store, total, unpack
from cabriola.envs.memory import copy_record, local_zeros

REPLIES = Columns(
    "unstoppable",
    # The chance that my card is still ready after a random reply, after that of a rival who suspects all
    # plausible cards alike, and after that of one who trusts the clues.
    "survives_random",
    "survives_wary",
    "survives_trusting",
    # How many more plausible cards the best reply leaves ready, if it has to block mine.
    "cost_of_blocking",
)

# Each card that a reply leaves ready makes the reply less likely: by a factor for the wary rival, and by
# this much in log-odds for each unit of belief for the trusting one.
_WARY_FACTOR, _TRUSTING_SLOPE = np.float32(0.2), np.float32(12)
_HALF = MOVES_AT_ONCE // 2


@kernel
def describe_replies(
    s: Record, after: Record, animal: int, target: int, plausible: int, trusted: Array, out: Array
) -> tuple[int, int]:
    """Write the `REPLIES` columns for a move that leaves the mover's card one move from a line.

    Return the cards that the likeliest reply leaves ready: of those that block mine, and of those that
    don't. `plausible` and `trusted` are what the two rivals believe after the move. `after` is scratch.
    """
    copy_record(s, after)
    after.locked = shift_up(s.lock_last_moved, animal)
    move_token(after, animal, target)
    ahead = local_zeros(1, LOOKAHEAD)[0]
    count = look_at_legal_moves(after, s.card[0], ahead)
    replies = shift_down(-1, MOVES_AT_ONCE - count)
    misses = ahead.ready[s.card[0]] & replies

    wary, trusting = local_zeros(MOVES_AT_ONCE, np.float32), local_zeros(MOVES_AT_ONCE, np.float32)
    for first in (0, _HALF):
        store(floats(unpack(shift_down(replies, first), _HALF)), wary, first)
        store(load(wary[first:], _HALF), trusting, first)
    cards = plausible & after.near
    while cards:
        card, cards = lowest_bit(cards), without_lowest_bit(cards)
        _scale(wary, ahead.ready[card], _WARY_FACTOR)
        _scale(trusting, ahead.ready[card], np.float32(math.exp(-_TRUSTING_SLOPE * trusted[card])))

    out[REPLIES.unstoppable] = misses == replies
    out[REPLIES.survives_random] = count_bits(misses) / count
    out[REPLIES.survives_wary] = _share(wary, misses)
    out[REPLIES.survives_trusting] = _share(trusting, misses)
    if_blocked = _left_by_likeliest(ahead, replies & ~misses, wary, trusting, after.near)
    if_missed = _left_by_likeliest(ahead, misses, wary, trusting, after.near)
    out[REPLIES.cost_of_blocking] = math.tanh(
        (count_bits(if_blocked & plausible) - count_bits(if_missed & plausible)) / 2
    )
    return if_blocked, if_missed


@inline_kernel
def _scale(odds: Array, replies: int, factor: np.float32) -> None:
    for first in (0, _HALF):
        factors = floats(unpack(shift_down(replies, first), _HALF)) * (factor - 1) + 1
        store(load(odds[first:], _HALF) * factors, odds, first)


@inline_kernel
def _share(odds: Array, replies: int) -> np.float32:
    low, high = load(odds, _HALF), load(odds[_HALF:], _HALF)
    part = low * unpack(replies, _HALF) + high * unpack(shift_down(replies, _HALF), _HALF)
    return total(part) / total(low + high)


@inline_kernel
def _left_by_likeliest(ahead: Record, replies: int, wary: Array, trusting: Array, near: int) -> int:
    """Which of the `near` cards stay ready. With no such reply, all do."""
    if not replies:
        return near
    best = lowest_bit(replies)
    while replies:
        reply, replies = lowest_bit(replies), without_lowest_bit(replies)
        best = reply if wary[reply] * trusting[reply] > wary[best] * trusting[best] else best
    return cards_with(ahead.ready, best) & near
