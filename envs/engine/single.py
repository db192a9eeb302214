"""The kernels that run any game's rules on one state.

A history is a list of *events*: a decision is its action, and a chance outcome is `~outcome`.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cabriola.envs.action_sets import is_allowed, words_for, write_list, write_mask
from cabriola.envs.engine.returns import build_write_returns
from cabriola.envs.jit import Array, Record, entry_kernel, inline_kernel, kernel
from cabriola.envs.kernels import CHANCE, TERMINAL, Rules
from cabriola.envs.memory import fill, local_zeros
from cabriola.envs.rng import weighted

REWARDS = ("outcome", "score", "shaped")
OUTCOME, SCORE, SHAPED = range(len(REWARDS))

REFUSED = -100
"""What a kernel returns for an illegal action, having changed nothing."""


@inline_kernel
def _add_leads(s: Record, sign: int, out: Array) -> None:
    """Add or subtract each seat's score less the others' mean, times the number of others."""
    total = 0
    for seat in range(s.players):
        total += s.score[seat]
    for seat in range(s.players):
        out[seat] += sign * (s.score[seat] * s.players - total)


class Engine(NamedTuple):
    """The generic kernels, specialised for one game. `build_engine` describes each."""

    # For other kernels; these take a record.
    legal_actions: Callable[[Record, Array], int]
    sample_chance: Callable[..., int]
    transition: Callable[..., int]
    write_returns: Callable[[Record, Array], None]
    # For Python; these take an array of one record.
    options: Callable[..., int]
    apply: Callable[..., int]
    replay: Callable[..., int]
    deal: Callable[..., int]
    play: Callable[..., int]
    observe: Callable[..., None]
    returns: Callable[..., None]
    redeal: Callable[..., None]


@functools.cache
def build_engine(name: str, rules: Rules, outcomes: int) -> Engine:
    """Specialise the generic kernels for the game `name`, which has so many chance `outcomes`.

    Each is compiled when it is first called.
    """
    mark_legal, apply_action, shaping = rules.mark_legal, rules.apply_action, rules.shaping
    chance_weights, apply_chance = rules.chance_weights, rules.apply_chance
    write_observation, write_returns = rules.observe, build_write_returns(rules)
    deal_afresh: Any = rules.redeal  # `State` refuses to resample a game that has none.
    entry, words = entry_kernel(name), words_for(rules.max_actions)

    @kernel
    def legal_actions(s: Record, out: Array) -> int:
        """Write the mover's actions in rising order, and return how many there are."""
        legal = local_zeros(words, np.int64)
        mark_legal(s, legal)
        return write_list(legal, out)

    @kernel
    def sample_chance(s: Record, rng: Record, events: Array, count: int) -> int:
        """Resolve chance up to the next decision. Append to `count` events, and return the new count."""
        while s.player == CHANCE:
            weights = local_zeros(outcomes, np.int32)
            chance_weights(s, weights)
            outcome = weighted(rng, weights)
            apply_chance(s, outcome)
            if count == len(events):
                raise IndexError("the game has more than MAX_CHANCE_RUN chance nodes in a row")
            events[count] = ~outcome
            count += 1
        return count

    @inline_kernel
    def transition(
        s: Record,
        action: int,
        rng: Record,
        events: Array,
        count: int,
        kind: int,
        reward: Array,
    ) -> int:
        """One step of an environment: a legal decision, the chance after it, and every seat's reward."""
        mover = s.player
        bonus = shaping(s, action) if kind == SHAPED else 0.0
        fill(reward, 0)
        _add_leads(s, -1, reward)
        apply_action(s, action)
        events[count] = action
        count += 1
        if s.player == CHANCE:
            count = sample_chance(s, rng, events, count)
        if kind != OUTCOME:
            _add_leads(s, 1, reward)
            for seat in range(s.players):
                reward[seat] /= s.players - 1
            reward[mover] += bonus
        elif s.player == TERMINAL:
            write_returns(s, reward)
        else:
            fill(reward, 0)
        return count

    @kernel
    def is_legal(s: Record, action: int) -> bool:
        if s.player == TERMINAL:
            return False
        if s.player == CHANCE:
            weights = local_zeros(outcomes, np.int32)
            chance_weights(s, weights)
            return 0 <= action < outcomes and weights[action] > 0
        legal = local_zeros(words, np.int64)
        mark_legal(s, legal)
        return is_allowed(legal, action)

    @kernel
    def try_action(s: Record, action: int) -> bool:
        if not is_legal(s, action):
            return False
        if s.player == CHANCE:
            apply_chance(s, action)
        else:
            apply_action(s, action)
        return True

    @entry
    def options(state: Array, out: Array, probabilities: Array) -> int:
        """Write the legal actions, or the possible outcomes and their probabilities. Return how many."""
        if state[0].player != CHANCE:
            return legal_actions(state[0], out) if state[0].player >= 0 else 0
        weights = local_zeros(outcomes, np.int32)
        chance_weights(state[0], weights)
        count, total = 0, weights.sum()
        for outcome in range(outcomes):
            if weights[outcome]:
                out[count], probabilities[count] = outcome, weights[outcome] / total
                count += 1
        return count

    @entry
    def apply(state: Array, action: int) -> int:
        """Apply an action or a chance outcome. Return the next player, or `REFUSED`."""
        return state[0].player if try_action(state[0], action) else REFUSED

    @entry
    def replay(state: Array, events: Array) -> int:
        """Apply events up to the first one that is not legal, and return how many were."""
        for i in range(len(events)):
            by_chance = events[i] < 0
            action = ~events[i] if by_chance else events[i]
            if by_chance != (state[0].player == CHANCE) or not try_action(state[0], action):
                return i
        return len(events)

    @entry
    def deal(state: Array, rng: Array, events: Array) -> int:
        """Resolve chance up to the next decision, and return how many events that took."""
        return sample_chance(state[0], rng[0], events, 0)

    @entry
    def play(state: Array, action: int, rng: Array, events: Array, kind: int, reward: Array) -> int:
        """Run `transition` if the action is legal. Return how many events it made, or `REFUSED`."""
        if state[0].player < 0 or not is_legal(state[0], action):
            return REFUSED
        return transition(state[0], action, rng[0], events, 0, kind, reward)

    @entry
    def observe(state: Array, seat: int, observation: Array, mask: Array) -> None:
        """Write into arrays of zeros. An empty `mask` is left alone."""
        write_observation(state[0], seat, observation)
        if len(mask) and state[0].player == seat:
            legal = local_zeros(words, np.int64)
            mark_legal(state[0], legal)
            write_mask(legal, mask)

    @entry
    def returns(state: Array, out: Array) -> None:
        """Write the returns of a game that has ended."""
        write_returns(state[0], out)

    @entry
    def redeal(state: Array, seat: int, rng: Array) -> None:
        """Deal afresh what the seat cannot see."""
        deal_afresh(state[0], seat, rng[0])

    return Engine(
        legal_actions,
        sample_chance,
        transition,
        write_returns,
        options,
        apply,
        replay,
        deal,
        play,
        observe,
        returns,
        redeal,
    )
