"""Goat 'n' Goat's move features: the table after each move, one block a colour.

The colours that the move touches come first, then the larger flocks. So no weight belongs to one colour,
and what is learnt about red holds for blue.

A goat *fits* a flock, or is *safe*, if playing it would cost no penalty cards. A flock's *claim* is the
highest mountain that it could take. A run of columns numbered from 1 to 5 goes by the goats' value.
"""

import math

import numpy as np

from cabriola.envs.columns import Columns, blocks, numbered
from cabriola.envs.goat_n_goat.cards import (
    COLOURS,
    DECK_SIZE,
    FIRST_CLAIM,
    FIRST_TAKE,
    GOATS,
    HAND_LIMIT,
    HEIGHTS,
    PASS,
    PLAYS,
    ROW_SIZE,
    VALUES,
)
from cabriola.envs.goat_n_goat.heuristics.counts import best_mountain, fitting, goats_to_come, next_mountain
from cabriola.envs.goat_n_goat.observation import read_observation
from cabriola.envs.goat_n_goat.rules import apply_action
from cabriola.envs.goat_n_goat.state import CLAIM, PLAY
from cabriola.envs.jit import Array, Record, inline_kernel, kernel
from cabriola.envs.jit.lanes import load, store
from cabriola.envs.kernels import Choices, MoveFeatures
from cabriola.envs.memory import copy_record, local_zeros

POSITION = Columns(
    # The step of the turn.
    "to_play",
    "to_take",
    "to_discard",
    "to_claim",
    # Means over the rivals.
    "mean_lead",
    "rivals_flocks",
    "rivals_claims",
    "lead",  # Over the best rival.
    "goats_to_come",
    "another_pass",
    "in_final_round",
    # The end comes in sharper focus as it nears.
    "refill_is_last",
    "end_very_near",
    "end_near",
    "progress",
    "next_hand_size",
    "has_final_round",
    *numbered("unseen", VALUES),
    "my_flocks",
    "next_flocks_at_risk",  # Their sizes times their tops.
)
MOVE = Columns(
    "plays",
    "takes",
    "discards",
    "claims",
    "passes",
    *numbered("value", VALUES),  # Of the goats that the move names.
    "goats_played",
    "ends_last_pass",
    "goat_fits",  # The one that is taken or discarded.
    "points",
    # My hand after the move.
    "hand_size",
    "takes_left",
    "over_hand_limit",
    *numbered("safe", VALUES),
    "most_safe",
    "any_safe",
)
COLOUR = Columns(
    "moved",  # How many cards of this colour the move names.
    "flock_size",
    "flock_top",
    "flock_empty",
    "top_is_1",
    *numbered("hand", VALUES),
    *numbered("row", VALUES),
    "hand_fits",
    "hand_misfits",
    "claim",
    "claim_with_hand",
    "highest_mountain",
    "higher_mountain",  # The lowest that my flock is too small for.
    "goats_short",  # Of that one.
    "unseen_fits",
    "best_rival_claim",
    "best_rival_claim_with_known",
    "next_flock_size",
    "next_flock_top",
    "next_row_fits",
)
MOVE_NAMES = (*MOVE, *blocks("colour", range(COLOURS), COLOUR))
POSITION_SIZE, MOVE_SIZE, _GENERAL, _PER_COLOUR = map(len, (POSITION, MOVE_NAMES, MOVE, COLOUR))
_ALL_COLOURS = COLOURS * _PER_COLOUR


@kernel
def describe(s: Record, trial: Record, actions: Array, position: Array, moves: Array) -> None:
    """Write the features of the position, and a row of `moves` for each action. `trial` is scratch."""
    _describe_position(s, position)
    # A move changes only the colours that it names, so the others' blocks are worked out once.
    untouched, ranks = local_zeros(_ALL_COLOURS, np.float32), local_zeros(COLOURS, np.int64)
    for colour in range(COLOURS):
        _describe_colour(s, colour, untouched[colour * _PER_COLOUR :])
    for i in range(len(actions)):
        action, out = actions[i], moves[i]
        copy_record(s, trial)
        apply_action(trial, action)
        _describe_action(s, trial, action, out)
        _describe_hand(trial, out)
        for colour in range(COLOURS):
            ranks[colour] = _precedence(trial, action, colour)
        for colour in range(COLOURS):
            place = 0
            for other in range(COLOURS):
                place += ranks[other] > ranks[colour]
            block, moved = out[_GENERAL + place * _PER_COLOUR :], _moved(action, colour)
            if moved:
                block[COLOUR.moved] = moved / 2
                _describe_colour(trial, colour, block)
            else:
                store(load(untouched[colour * _PER_COLOUR :], _PER_COLOUR), block, 0)


@inline_kernel
def _describe_position(s: Record, out: Array) -> None:
    out[POSITION.to_play + s.step] = 1
    to_come, best_rival, scale = goats_to_come(s), s.score[1], 10 * (s.players - 1)
    for seat in range(1, s.players):
        best_rival = max(best_rival, s.score[seat])
        out[POSITION.mean_lead] += (s.score[0] - s.score[seat]) / scale
        for colour in range(COLOURS):
            out[POSITION.rivals_flocks] += s.flock_size[seat, colour] / scale
            out[POSITION.rivals_claims] += best_mountain(s, colour, s.flock_size[seat, colour]) / scale
    out[POSITION.lead] = math.tanh((s.score[0] - best_rival) / 6)
    out[POSITION.goats_to_come] = to_come / DECK_SIZE
    out[POSITION.another_pass] = s.passes_left > 1
    out[POSITION.in_final_round] = s.passes_left == 0
    after_refill = max(to_come - (ROW_SIZE - s.row_size) - s.takes_left, 0)
    out[POSITION.refill_is_last] = after_refill == 0
    out[POSITION.end_very_near] = math.exp(-after_refill / s.players)
    out[POSITION.end_near] = math.exp(-after_refill / (3 * s.players))
    out[POSITION.progress] = math.exp(-to_come / (8 * s.players))
    out[POSITION.next_hand_size] = s.hand_size[1] / HAND_LIMIT
    out[POSITION.has_final_round] = s.final_round
    unseen = 1
    for goat in range(GOATS):
        unseen += s.deck[goat]
    for goat in range(GOATS):
        out[POSITION.unseen_1 + goat % VALUES] += 3 * s.deck[goat] / unseen
    for colour in range(COLOURS):
        out[POSITION.my_flocks] += s.flock_size[0, colour] / 10
        out[POSITION.next_flocks_at_risk] += s.flock_size[1, colour] * s.flock_top[1, colour] / 30


@inline_kernel
def _moved(action: int, colour: int) -> int:
    """How many cards of a colour an action names."""
    if action < FIRST_TAKE:
        return PLAYS[action, 1 + colour]
    if action < FIRST_CLAIM:
        return int((action - FIRST_TAKE) % GOATS // VALUES == colour)
    return int((action - FIRST_CLAIM) // HEIGHTS == colour)


@inline_kernel
def _precedence(after: Record, action: int, colour: int) -> int:
    rank = (_moved(action, colour) > 0) * 32 + after.flock_size[0, colour]
    return (rank * 32 + fitting(after.hand[0], colour, after.flock_top[0, colour])) * COLOURS + colour


@inline_kernel
def _describe_action(s: Record, after: Record, action: int, out: Array) -> None:
    step = s.step
    out[MOVE.passes if action == PASS else MOVE.plays + step] = 1
    if step == PLAY:
        out[MOVE.value_1 + PLAYS[action, 0] - 1] = 1
        out[MOVE.goats_played] = (s.hand_size[0] - after.hand_size[0]) / 3
        out[MOVE.ends_last_pass] = goats_to_come(s) <= after.takes_left
    elif step != CLAIM:
        goat = (action - FIRST_TAKE) % GOATS
        out[MOVE.value_1 + goat % VALUES] = 1
        out[MOVE.goat_fits] = goat % VALUES + 1 >= s.flock_top[0, goat // VALUES]
    out[MOVE.points] = (after.score[0] - s.score[0]) / 4


@inline_kernel
def _describe_hand(after: Record, out: Array) -> None:
    out[MOVE.hand_size] = after.hand_size[0] / HAND_LIMIT
    out[MOVE.takes_left] = after.takes_left / 3
    out[MOVE.over_hand_limit] = max(after.hand_size[0] + after.takes_left - HAND_LIMIT, 0) / 2
    most = 0
    for value in range(VALUES):
        safe = 0
        for colour in range(COLOURS):
            safe += after.hand[0, colour * VALUES + value] if value + 1 >= after.flock_top[0, colour] else 0
        out[MOVE.safe_1 + value] = safe / 3
        most = max(most, safe)
    out[MOVE.most_safe] = most / 3
    out[MOVE.any_safe] = most > 0


@inline_kernel
def _describe_colour(s: Record, colour: int, out: Array) -> None:
    size, top = s.flock_size[0, colour], s.flock_top[0, colour]
    fits, higher = fitting(s.hand[0], colour, top), next_mountain(s, colour, size)
    out[COLOUR.flock_size] = size / 6
    out[COLOUR.flock_top] = top / 3
    out[COLOUR.flock_empty] = size == 0
    out[COLOUR.top_is_1] = top == 1
    for value in range(VALUES):
        out[COLOUR.hand_1 + value] = s.hand[0, colour * VALUES + value] / 2
        out[COLOUR.row_1 + value] = s.row[colour * VALUES + value] / 2
    out[COLOUR.hand_fits] = fits / 3
    out[COLOUR.hand_misfits] = (fitting(s.hand[0], colour, 0) - fits) / 3
    out[COLOUR.claim] = best_mountain(s, colour, size) / 6
    out[COLOUR.claim_with_hand] = best_mountain(s, colour, size + fits) / 6
    out[COLOUR.highest_mountain] = best_mountain(s, colour, DECK_SIZE) / 9
    out[COLOUR.higher_mountain] = higher / 6
    out[COLOUR.goats_short] = (higher + s.claim_margin - size) / 4 if higher else 0
    out[COLOUR.unseen_fits] = fitting(s.deck, colour, top) / 14
    claim = claim_with_known = 0
    for seat in range(1, s.players):
        reach = s.flock_size[seat, colour] + fitting(s.known[seat], colour, s.flock_top[seat, colour])
        claim = max(claim, best_mountain(s, colour, s.flock_size[seat, colour]))
        claim_with_known = max(claim_with_known, best_mountain(s, colour, reach))
    out[COLOUR.best_rival_claim] = claim / 6
    out[COLOUR.best_rival_claim_with_known] = claim_with_known / 6
    out[COLOUR.next_flock_size] = s.flock_size[1, colour] / 6
    out[COLOUR.next_flock_top] = s.flock_top[1, colour] / 3
    out[COLOUR.next_row_fits] = fitting(s.row, colour, s.flock_top[1, colour]) / 3


FEATURES = MoveFeatures.named(POSITION, MOVE_NAMES, read_observation, describe)

# A dense network learns much sooner from a few columns than from all. Users' models rely on these.
CHOICES = Choices(
    slots=4,
    order=("points", "goat_fits", "-takes_left", "goats_played", "value_1", "value_2", "value_3"),
    position=(
        *("to_play", "to_take", "to_discard", "to_claim", "goats_to_come", "end_near", "progress", "lead"),
        *("my_flocks", "rivals_flocks", "rivals_claims", "next_flocks_at_risk", "next_hand_size"),
    ),
    move=(
        *("passes", *numbered("value", VALUES), "goats_played", "goat_fits", "points"),
        *("hand_size", "over_hand_limit", "most_safe", "any_safe"),
        *blocks("colour", [0], ("flock_size", "flock_top", "hand_fits", "hand_misfits")),
        *blocks("colour", [0, 1], ("claim", "claim_with_hand")),
    ),
)
