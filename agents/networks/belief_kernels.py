"""Weighing cards and sets of cards by a belief, and the gradients of that."""

import numpy as np

from cabriola.agents.networks.architectures import CARDS_A_GROUP, MAX_CARDS
from cabriola.envs.jit import Array, entry_kernel, inline_kernel
from cabriola.envs.jit.lanes import load, store, total
from cabriola.envs.memory import fill, local_zeros

_GROUPS, _SUBSETS = MAX_CARDS // CARDS_A_GROUP, 1 << CARDS_A_GROUP
_TABLE, _HALF = _GROUPS * _SUBSETS, _SUBSETS // 2
_MEMBERS = (np.arange(_SUBSETS) >> np.arange(CARDS_A_GROUP)[:, None] & 1).astype(np.float32)
"""For each card of a group, 1 in the subsets that hold it."""


@inline_kernel
def _entry(cards: int, group: int) -> np.uint64:
    """Where a table has the part of a set that lies in one group."""
    return np.uint64(group * _SUBSETS + (cards >> group * CARDS_A_GROUP & _SUBSETS - 1))


@inline_kernel
def _tabulate(belief: Array, table: Array) -> None:
    """Write the chance of each subset of each group."""
    fill(table, 0)
    for card in range(len(belief)):
        own = table[card // CARDS_A_GROUP * _SUBSETS :]
        store(load(own, _SUBSETS) + load(_MEMBERS[card % CARDS_A_GROUP], _SUBSETS) * belief[card], own, 0)


@inline_kernel
def _sum_over_subsets(table: Array, card: int) -> np.float32:
    """The sum of the entries whose subsets hold a card."""
    own, holds = table[card // CARDS_A_GROUP * _SUBSETS :], _MEMBERS[card % CARDS_A_GROUP]
    return total(
        load(own, _HALF) * load(holds, _HALF) + load(own[_HALF:], _HALF) * load(holds[_HALF:], _HALF)
    )


@entry_kernel("networks")
def weigh_cards(
    belief: Array, cards: Array, features: Array, sets: int, starts: Array, means: Array, weighed: Array
) -> None:
    """Scale odds by position, seat and card to a belief. Write the mean card by it, and each move's row."""
    seats, plain, table = belief.shape[1], features.shape[1] - sets, local_zeros(_TABLE, np.float32)
    for i in range(len(cards)):
        for move in range(starts[i], starts[i + 1]):
            given, out = features[move], weighed[move]
            for k in range(np.uint64(plain)):
                out[k] = given[k]
        for seat in range(seats):
            own, mean, odds = belief[i, seat], means[i, seat], np.float32(0)
            for card in range(len(own)):
                odds += own[card]
            fill(mean, 0)
            for card in range(len(own)):
                own[card] /= odds
                chance, described = own[card], cards[i, card]
                for k in range(np.uint64(len(mean))):
                    mean[k] += chance * described[k]
            _tabulate(own, table)
            for move in range(starts[i], starts[i + 1]):
                given, out = features[move, plain:], weighed[move, plain + seat :]
                for k in range(sets):
                    members, chance = int(given[np.uint64(k)]), np.float32(0)
                    for group in range(_GROUPS):
                        chance += table[_entry(members, group)]
                    out[np.uint64(k * seats)] = chance


@entry_kernel("networks")
def weigh_cards_backward(
    belief: Array,
    cards: Array,
    features: Array,
    sets: int,
    starts: Array,
    of_means: Array,
    of_weighed: Array,
    of_logits: Array,
) -> None:
    """`of_logits` has the belief's axes."""
    seats, plain, of_table = belief.shape[1], features.shape[1] - sets, local_zeros(_TABLE, np.float32)
    for i in range(len(cards)):
        for seat in range(seats):
            fill(of_table, 0)
            for move in range(starts[i], starts[i + 1]):
                given, of_chances = features[move, plain:], of_weighed[move, plain + seat :]
                for k in range(sets):
                    members = int(given[np.uint64(k)])
                    if members:
                        for group in range(_GROUPS):
                            of_table[_entry(members, group)] += of_chances[np.uint64(k * seats)]
            own, of_mean, out, expected = (
                belief[i, seat],
                of_means[i, seat],
                of_logits[i, seat],
                np.float32(0),
            )
            for card in range(len(own)):
                out[card] = _sum_over_subsets(of_table, card)
            for k in range(np.uint64(len(of_mean))):
                for card in range(np.uint64(len(own))):
                    out[card] += of_mean[k] * cards[i, card, k]
            for card in range(len(own)):
                expected += own[card] * out[card]
            for card in range(len(own)):
                out[card] = own[card] * (out[card] - expected)
