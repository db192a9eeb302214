"""Goat 'n' Goat's `v1` features: the table after each move, as one block for all and one for each colour.

The colours are interchangeable, so a network reads their blocks with the same weights. No size depends on
the number of seats: the next seat is described in full, and the later ones in sum.

The names use *fits*, *safe* and *claim* as features.py does.
"""

import math

import numpy as np

from cabriola.envs.columns import Columns, blocks, numbered
from cabriola.envs.goat_n_goat.cards import COLOURS, DECK_SIZE, GOATS, HAND_LIMIT, HEIGHTS, ROW_SIZE, VALUES
from cabriola.envs.goat_n_goat.heuristics.counts import best_mountain, fitting, goats_to_come, next_mountain
from cabriola.envs.goat_n_goat.observation import read_observation
from cabriola.envs.goat_n_goat.rules import apply_action
from cabriola.envs.jit import Array, Record, inline_kernel, kernel, record_type
from cabriola.envs.jit.lanes import load, pack, store
from cabriola.envs.kernels import MoveFeatures
from cabriola.envs.memory import copy_record, local_zeros

_LAST_GOATS = 7

POSITION = Columns(
    # The step of the turn.
    "to_play",
    "to_take",
    "to_discard",
    "to_claim",
    "more_rivals",  # 0 with one rival.
    "another_pass",
    "lead",  # Over the best rival.
    "end_near",
    "progress",
    "deck_size",
    "next_hand_size",
    # Means over the rivals.
    "rivals_hand_size",
    "rivals_flocks",
    "rivals_flocks_at_risk",  # Their sizes times their tops.
    "rivals_claims",
    "rivals_known_fits",
    "next_unknown",  # The goats in its hand that I have not seen.
    "next_leads",
    *numbered("unseen", VALUES),
    *numbered("next_safe", VALUES),
)
MOVE = Columns(
    # What the move scored, and what is left of the turn.
    "turn_goes_on",
    "points",
    *numbered("takes_left_at_least", VALUES),
    "hand_size",  # After those takes.
    "over_hand_limit",
    "over_five_goats",
    "best_claim",
    "best_claim_this_turn",
    # The end comes in sharper focus as it nears. Whether I play again turns on the goats left a rival.
    "no_goats_left",
    "end_near",
    "progress",
    "another_pass",
    *numbered("left_a_rival_at_most", _LAST_GOATS),
    "lead_near_end",
    # My next play: the goats that it could add, with and without those that I have still to take.
    *numbered("safe", VALUES),
    *numbered("row_safe", VALUES),
    "most_safe",
    "most_safe_after_takes",
    "no_safe_play",
    "highest_safe",
    "safe_takes",
    "unsafe_takes",
    # What the row offers the next seat, and whether it can end the game with a safe play, or put that off.
    *numbered("next_row_safe", VALUES),
    "next_row_matches",  # Pairs of safe goats of one value, in the row and in its hand.
    "next_can_end",
    "next_can_delay",
)
COLOUR = Columns(
    # My flock.
    "flock_size",
    "hand_fits",
    "hand_misfits",
    "row_fits",
    "unseen_fits",
    "hand_equals_top",
    *numbered("top_at_least", VALUES),
    *numbered("hand", VALUES),
    *numbered("row", VALUES),
    # The mountains.
    "claim",
    "claim_after_play",
    "claim_with_hand",
    "higher_mountain",  # The lowest that my flock is too small for.
    "goats_short",  # Of that one.
    "spare_goats",  # Those that my claim would waste.
    "highest_mountain",
    "low_mountains",
    "middling_mountains",
    "high_mountains",
    # The rivals' flocks.
    "next_flock_size",
    "next_flock_top",
    "next_known_fits",
    "next_known_misfits",
    "next_row_fits",
    "next_row_equals_top",
    "next_claim_after_play",
    "next_claim_with_known",
    "later_claim_after_play",
    "later_claim_with_known",
    # Whether a rival's next play could take the mountain that I have in mind.
    "claim_contested",
    "play_claim_contested",
    # The same in every colour's block.
    "turn_goes_on",
    "takes_left",
    "no_goats_left",
    "end_near",
    "progress",
)
_GENERAL_SIZE, _COLOUR_SIZE = len(MOVE), len(COLOUR)

_GOATS_A_TURN = 2.5
_ONE_COLOUR = (1 << VALUES) - 1

_BY_VALUE = (np.int32, VALUES)
# By value, the goats that would topple no flock: mine and the next seat's, in hand and in the row.
_SAFE = record_type(mine=_BY_VALUE, my_row=_BY_VALUE, next=_BY_VALUE, next_row=_BY_VALUE)
_BLOCKS = record_type(colours=(np.float32, (COLOURS, _COLOUR_SIZE)))


@kernel
def describe(s: Record, trial: Record, actions: Array, position: Array, moves: Array) -> None:
    """Write the features of the position, and a row of `moves` for each action. `trial` is scratch."""
    _describe_position(s, position)
    # Most moves change one colour, so the others' blocks are worked out once.
    unchanged = local_zeros(1, _BLOCKS)[0].colours
    for colour in range(COLOURS):
        _describe_colour(s, colour, unchanged[colour])
    for i in range(len(actions)):
        copy_record(s, trial)
        apply_action(trial, actions[i])
        out, safe, left = moves[i], local_zeros(1, _SAFE)[0], _goats_left(trial)
        _count_safe(trial, safe)
        _describe_turn(s, trial, out)
        _describe_clock(trial, left, out)
        _describe_hand(trial, safe, out)
        _describe_next_seat(safe, left, out)
        changed = pack(load(s.hand[0], GOATS) != load(trial.hand[0], GOATS))
        for colour in range(COLOURS):
            block = out[_GENERAL_SIZE + colour * _COLOUR_SIZE :]
            if (
                changed & _ONE_COLOUR << colour * VALUES
                or s.flock_size[0, colour] != trial.flock_size[0, colour]
            ):
                _describe_colour(trial, colour, block)
            else:
                store(load(unchanged[colour], _COLOUR_SIZE), block, 0)
            block[COLOUR.turn_goes_on] = out[MOVE.turn_goes_on]
            block[COLOUR.takes_left] = trial.takes_left / 3
            block[COLOUR.no_goats_left] = out[MOVE.no_goats_left]
            block[COLOUR.end_near] = out[MOVE.end_near]
            block[COLOUR.progress] = out[MOVE.progress]


@inline_kernel
def _goats_left(s: Record) -> float:
    """The goats still to be drawn after this turn's refill. A final round counts as those it would draw."""
    if not s.passes_left:
        return _GOATS_A_TURN * max(s.final_turns - (s.player == 0), 0)
    left = max(goats_to_come(s) - (ROW_SIZE - s.row_size) - s.takes_left, 0)
    return left + _GOATS_A_TURN * s.players * s.final_round


@inline_kernel
def _lead(s: Record) -> int:
    best_rival = s.score[1]
    for seat in range(2, s.players):
        best_rival = max(best_rival, s.score[seat])
    return s.score[0] - best_rival


@inline_kernel
def _describe_position(s: Record, out: Array) -> None:
    left, rivals, safe = _goats_left(s), s.players - 1, local_zeros(1, _SAFE)[0]
    out[POSITION.to_play + s.step] = 1
    out[POSITION.more_rivals] = 1 - 1 / rivals
    out[POSITION.another_pass] = s.passes_left > 1
    out[POSITION.lead] = math.tanh(_lead(s) / 6)
    out[POSITION.end_near] = math.exp(-left / (3 * s.players))
    out[POSITION.progress] = math.exp(-left / (10 * s.players))
    out[POSITION.deck_size] = s.deck_size / DECK_SIZE
    out[POSITION.next_hand_size] = s.hand_size[1] / HAND_LIMIT
    for seat in range(1, s.players):
        out[POSITION.rivals_hand_size] += s.hand_size[seat] / (HAND_LIMIT * rivals)
        for colour in range(COLOURS):
            size, top = s.flock_size[seat, colour], s.flock_top[seat, colour]
            out[POSITION.rivals_flocks] += size / (10 * rivals)
            out[POSITION.rivals_flocks_at_risk] += size * top / (30 * rivals)
            out[POSITION.rivals_claims] += best_mountain(s, colour, size) / (10 * rivals)
            out[POSITION.rivals_known_fits] += fitting(s.known[seat], colour, top) / (5 * rivals)
    _count_safe(s, safe)
    unseen, unknown = 1, s.hand_size[1]
    for goat in range(GOATS):
        unseen, unknown = unseen + s.deck[goat], unknown - s.known[1, goat]
    out[POSITION.next_unknown] = unknown / 4
    out[POSITION.next_leads] = s.score[1] > s.score[0]
    for goat in range(GOATS):
        out[POSITION.unseen_1 + goat % VALUES] += 3 * s.deck[goat] / unseen
    for value in range(VALUES):
        out[POSITION.next_safe_1 + value] = safe.next[value] / 2


@inline_kernel
def _count_safe(s: Record, safe: Record) -> None:
    for colour in range(COLOURS):
        for value in range(VALUES):
            goat = colour * VALUES + value
            fits_mine, fits_next = value + 1 >= s.flock_top[0, colour], value + 1 >= s.flock_top[1, colour]
            safe.mine[value] += s.hand[0, goat] * fits_mine
            safe.my_row[value] += s.row[goat] * fits_mine
            safe.next[value] += s.known[1, goat] * fits_next
            safe.next_row[value] += s.row[goat] * fits_next


@inline_kernel
def _describe_turn(s: Record, after: Record, out: Array) -> None:
    goes_on = after.player == 0
    out[MOVE.turn_goes_on] = goes_on
    out[MOVE.points] = (after.score[0] - s.score[0]) / 4
    for takes in range(VALUES):
        out[MOVE.takes_left_at_least_1 + takes] = after.takes_left > takes
    held = after.hand_size[0] + after.takes_left
    out[MOVE.hand_size] = held / HAND_LIMIT
    out[MOVE.over_hand_limit] = max(held - HAND_LIMIT, 0) / 2
    out[MOVE.over_five_goats] = max(held - 5, 0) / 3
    claim = 0
    for colour in range(COLOURS):
        claim = max(claim, best_mountain(after, colour, after.flock_size[0, colour]))
    out[MOVE.best_claim] = claim / 6
    out[MOVE.best_claim_this_turn] = goes_on * claim / 6


@inline_kernel
def _describe_clock(after: Record, left: float, out: Array) -> None:
    out[MOVE.no_goats_left] = left == 0
    out[MOVE.end_near] = math.exp(-left / (3 * after.players))
    out[MOVE.progress] = math.exp(-left / (10 * after.players))
    out[MOVE.another_pass] = after.passes_left > 1
    each = left / (after.players - 1)
    for goats in range(1, _LAST_GOATS + 1):
        out[MOVE.left_a_rival_at_most_1 + goats - 1] = min(max(goats + 1 - each, 0), 1)
    out[MOVE.lead_near_end] = out[MOVE.end_near] * math.tanh(_lead(after) / 4)


@inline_kernel
def _describe_hand(after: Record, safe: Record, out: Array) -> None:
    most = most_soon = highest = in_row = 0
    for value in range(VALUES):
        out[MOVE.safe_1 + value] = safe.mine[value] / 2
        out[MOVE.row_safe_1 + value] = safe.my_row[value] / 2
        most, in_row = max(most, safe.mine[value]), in_row + safe.my_row[value]
        most_soon = max(most_soon, safe.mine[value] + min(safe.my_row[value], after.takes_left))
        highest = value + 1 if safe.mine[value] else highest
    out[MOVE.most_safe] = most / 3
    out[MOVE.most_safe_after_takes] = most_soon / 3
    out[MOVE.no_safe_play] = most_soon == 0
    out[MOVE.highest_safe] = highest / 3
    out[MOVE.safe_takes] = min(in_row, after.takes_left) / 3
    out[MOVE.unsafe_takes] = max(after.takes_left - in_row, 0) / 2


@inline_kernel
def _describe_next_seat(safe: Record, left: float, out: Array) -> None:
    for value in range(VALUES):
        out[MOVE.next_row_safe_1 + value] = safe.next_row[value] / 2
        out[MOVE.next_row_matches] += safe.next_row[value] * safe.next[value] / 6
        if safe.next[value] and 0 < left <= ROW_SIZE:
            out[MOVE.next_can_end if left <= value + 1 else MOVE.next_can_delay] = 1


@inline_kernel
def _largest_play(goats: Array, colour: int, top: int) -> int:
    """The most goats of a pile that one play can add to a flock with this top."""
    most = 0
    for value in range(1, VALUES + 1):
        most = max(most, goats[colour * VALUES + value - 1] if value >= top else 0)
    return most


@kernel
def _describe_colour(s: Record, colour: int, out: Array) -> None:
    size, top, hand = s.flock_size[0, colour], s.flock_top[0, colour], s.hand[0]
    fits = fitting(hand, colour, top)
    out[COLOUR.flock_size] = size / 5
    out[COLOUR.hand_fits] = fits / 3
    out[COLOUR.hand_misfits] = (fitting(hand, colour, 0) - fits) / 3
    out[COLOUR.row_fits] = fitting(s.row, colour, top) / 3
    out[COLOUR.unseen_fits] = fitting(s.deck, colour, top) / 12
    out[COLOUR.hand_equals_top] = hand[colour * VALUES + top - 1] / 2 if top else 0
    for value in range(VALUES):
        out[COLOUR.top_at_least_1 + value] = top > value
        out[COLOUR.hand_1 + value] = hand[colour * VALUES + value] / 2
        out[COLOUR.row_1 + value] = s.row[colour * VALUES + value] / 2

    now, higher = best_mountain(s, colour, size), next_mountain(s, colour, size)
    soon = best_mountain(s, colour, size + _largest_play(hand, colour, top))
    out[COLOUR.claim] = now / 5
    out[COLOUR.claim_after_play] = soon / 5
    out[COLOUR.claim_with_hand] = best_mountain(s, colour, size + fits) / 5
    out[COLOUR.higher_mountain] = higher / 6
    out[COLOUR.goats_short] = (higher + s.claim_margin - size) / 3 if higher else 0
    out[COLOUR.spare_goats] = (size - s.claim_margin - now) / 2 if now else 0
    out[COLOUR.highest_mountain] = best_mountain(s, colour, DECK_SIZE) / 9
    for height in range(HEIGHTS):  # Two heights are low, two middling, and the rest high.
        out[COLOUR.low_mountains + min(height // 2, 2)] += s.mountains[colour, height] / 2

    size, top = s.flock_size[1, colour], s.flock_top[1, colour]
    fits = fitting(s.known[1], colour, top)
    out[COLOUR.next_flock_size] = size / 5
    out[COLOUR.next_flock_top] = top / 3
    out[COLOUR.next_known_fits] = fits / 3
    out[COLOUR.next_known_misfits] = (fitting(s.known[1], colour, 0) - fits) / 3
    out[COLOUR.next_row_fits] = fitting(s.row, colour, top) / 3
    out[COLOUR.next_row_equals_top] = s.row[colour * VALUES + top - 1] / 2 if top else 0
    for seat in range(1, s.players):
        size, top, known = s.flock_size[seat, colour], s.flock_top[seat, colour], s.known[seat]
        claim = best_mountain(s, colour, size + _largest_play(known, colour, top))
        reach = best_mountain(s, colour, size + fitting(known, colour, top))
        if seat == 1:
            out[COLOUR.next_claim_after_play] = claim / 5
            out[COLOUR.next_claim_with_known] = reach / 5
        else:
            out[COLOUR.later_claim_after_play] = max(out[COLOUR.later_claim_after_play], claim / 5)
            out[COLOUR.later_claim_with_known] = max(out[COLOUR.later_claim_with_known], reach / 5)
        if claim and claim == now:
            out[COLOUR.claim_contested] = 1
        if claim and claim == soon:
            out[COLOUR.play_claim_contested] = 1


AFTERSTATES = MoveFeatures.named(
    POSITION,
    [*MOVE, *blocks("colour", range(COLOURS), COLOUR)],
    read_observation,
    describe,
    suits=COLOURS,
    suit_size=_COLOUR_SIZE,
    any_players=True,
)
