"""Weighing cards and sets of cards by a belief, and the gradients of that."""

import numpy as np

from cabriola.agents.networks.architectures import CARDS_A_GROUP, MAX_CARDS
from cabriola.envs.jit import Array, entry_kernel, inline_kernel, record_type
from cabriola.envs.jit.lanes import Lanes, load, store
from cabriola.envs.memory import fill, local_zeros

_GROUPS, _SUBSETS = MAX_CARDS // CARDS_A_GROUP, 1 << CARDS_A_GROUP
_SEATS = 4
"""A table has an entry for each subset of each group of cards, with a lane for each of so many seats."""
_TABLE = record_type(entries=(np.float32, (_GROUPS * _SUBSETS, _SEATS)))


@inline_kernel
def _entry(group: int, subset: int) -> np.uint64:
    return np.uint64(group * _SUBSETS + subset)


@inline_kernel
def _part_in(cards: int, group: int) -> int:
    return cards >> group * CARDS_A_GROUP & _SUBSETS - 1


@inline_kernel
def _add(lanes: Lanes, out: Array) -> None:
    store(load(out, _SEATS) + lanes, out, 0)


@inline_kernel
def _tabulate(belief: Array, table: Array) -> None:
    """Write the chance of each subset. Those with a card as their last are the earlier ones, plus it."""
    chances = local_zeros(_SEATS, np.float32)
    for card in range(belief.shape[1]):
        for seat in range(len(belief)):
            chances[seat] = belief[seat, card]
        group, earlier, own = card // CARDS_A_GROUP, 1 << card % CARDS_A_GROUP, load(chances, _SEATS)
        for subset in range(earlier):
            store(load(table[_entry(group, subset)], _SEATS) + own, table[_entry(group, earlier + subset)], 0)


@inline_kernel
def _tabulate_backward(grad_table: Array, grad_belief: Array) -> None:
    """It overwrites `grad_table`."""
    for card in range(grad_belief.shape[1] - 1, -1, -1):
        group, earlier = card // CARDS_A_GROUP, 1 << card % CARDS_A_GROUP
        grad_chances = local_zeros(_SEATS, np.float32)
        for subset in range(earlier):
            grad_entry = load(grad_table[_entry(group, earlier + subset)], _SEATS)
            _add(grad_entry, grad_table[_entry(group, subset)])
            _add(grad_entry, grad_chances)
        for seat in range(len(grad_belief)):
            grad_belief[seat, card] = grad_chances[seat]


@inline_kernel
def _normalise_and_average(odds: Array, cards: Array, mean: Array) -> None:
    total = np.float32(0)
    for card in range(len(odds)):
        total += odds[card]
    fill(mean, 0)
    for card in range(len(odds)):
        odds[card] /= total
        chance, described = odds[card], cards[card]
        for k in range(np.uint64(len(mean))):
            mean[k] += chance * described[k]


@entry_kernel("networks")
def weigh_cards(
    belief: Array, cards: Array, features: Array, sets: int, starts: Array, means: Array, weighed: Array
) -> None:
    """Scale odds by position, seat and card to a belief. Write the mean card by it, and each move's row."""
    seats, plain = belief.shape[1], features.shape[1] - sets
    table, chances = local_zeros(1, _TABLE)[0].entries, local_zeros(_SEATS, np.float32)
    for i in range(len(cards)):
        for seat in range(seats):
            _normalise_and_average(belief[i, seat], cards[i], means[i, seat])
        for move in range(starts[i], starts[i + 1]):
            row, out = features[move], weighed[move]
            for k in range(np.uint64(plain)):
                out[k] = row[k]
        for first in range(0, seats, _SEATS):
            seat_beliefs = belief[i, first : first + _SEATS]
            _tabulate(seat_beliefs, table)
            for move in range(starts[i], starts[i + 1]):
                row, out = features[move, plain:], weighed[move, plain + first :]
                for k in range(sets):
                    members = int(row[np.uint64(k)])
                    chance = load(table[_entry(0, _part_in(members, 0))], _SEATS)
                    for group in range(1, _GROUPS):
                        chance += load(table[_entry(group, _part_in(members, group))], _SEATS)
                    store(chance, chances, 0)
                    for seat in range(_SEATS):
                        if seat < len(seat_beliefs):
                            out[np.uint64(k * seats + seat)] = chances[seat]


@entry_kernel("networks")
def weigh_cards_backward(
    belief: Array,
    cards: Array,
    features: Array,
    sets: int,
    starts: Array,
    grad_means: Array,
    grad_weighed: Array,
    grad_logits: Array,
) -> None:
    """`grad_logits` has the belief's axes."""
    seats, plain = belief.shape[1], features.shape[1] - sets
    grad_chances = local_zeros(_SEATS, np.float32)
    for i in range(len(cards)):
        for first in range(0, seats, _SEATS):
            grad_table, grad_seats = local_zeros(1, _TABLE)[0].entries, grad_logits[i, first : first + _SEATS]
            for move in range(starts[i], starts[i + 1]):
                row, grad_row = features[move, plain:], grad_weighed[move, plain + first :]
                for k in range(sets):
                    members = int(row[np.uint64(k)])
                    if members:
                        for seat in range(_SEATS):
                            place = np.uint64(k * seats + min(seat, len(grad_seats) - 1))
                            grad_chances[seat] = grad_row[place]
                        for group in range(_GROUPS):
                            entry = _entry(group, _part_in(members, group))
                            _add(load(grad_chances, _SEATS), grad_table[entry])
            _tabulate_backward(grad_table, grad_seats)
        for seat in range(seats):
            _normalise_and_average_backward(
                belief[i, seat], cards[i], grad_means[i, seat], grad_logits[i, seat]
            )


@inline_kernel
def _normalise_and_average_backward(belief: Array, cards: Array, grad_mean: Array, out: Array) -> None:
    """`out` holds the belief's gradient by the sets, and gets that of its logits by everything."""
    for k in range(np.uint64(len(grad_mean))):
        for card in range(np.uint64(len(belief))):
            out[card] += grad_mean[k] * cards[card, k]
    expected = np.float32(0)
    for card in range(len(belief)):
        expected += belief[card] * out[card]
    for card in range(len(belief)):
        out[card] = belief[card] * (out[card] - expected)
