"""The kernels that step many games in one call."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cabriola.envs.action_sets import is_allowed, random_member, write_mask
from cabriola.envs.engine.single import Engine
from cabriola.envs.jit import Array, Record, entry_kernel, inline_kernel, kernel
from cabriola.envs.kernels import MAX_CHANCE_RUN, TERMINAL, Rules
from cabriola.envs.memory import copy_record, fill


class Buffers(NamedTuple):
    """Everything that a batch stores. All but `undealt` have one row a game."""

    undealt: Array
    states: Array
    events: Array
    event_count: Array
    chance_rng: Array
    action_rng: Array
    legal: Array
    # What a step reports.
    observation: Array
    action_mask: Array
    player: Array
    reward: Array
    done: Array
    # The latest game to finish in each row.
    final_states: Array
    final_events: Array
    final_event_count: Array
    returns: Array
    scores: Array


def with_room(buffers: Buffers, longest: int) -> Buffers:
    """`buffers`, with histories wide enough that any step fits after one of `longest` events."""
    width = buffers.events.shape[1]
    if longest + MAX_CHANCE_RUN < width:
        return buffers
    more = ((0, 0), (0, longest // 2 + MAX_CHANCE_RUN + max(0, longest - width)))
    return buffers._replace(
        events=np.pad(buffers.events, more), final_events=np.pad(buffers.final_events, more)
    )


@entry_kernel("batch")
def first_illegal(legal: Array, actions: Array, active: Array) -> int:
    """The first active game whose action is not legal, or -1."""
    for i in range(len(actions)):
        if active[i] and not is_allowed(legal[i], actions[i]):
            return i
    return -1


@entry_kernel("batch")
def pick_random(legal: Array, rng: Array, out: Array, start: int, stop: int) -> None:
    """Write a uniformly random legal action for the games from `start` up to `stop`."""
    for i in range(start, stop):
        out[i] = random_member(legal[i], rng[i])


class BatchKernels(NamedTuple):
    """What a `BatchEnv` calls, specialised for one game."""

    reset: Callable[..., None]
    step: Callable[..., int]
    observe: Callable[..., None]


@functools.cache
def build_batch_kernels(name: str, rules: Rules, engine: Engine) -> BatchKernels:
    """Specialise the batch's kernels for the game `name`. Each is compiled when it is first called."""
    mark_legal, write_observation = rules.mark_legal, rules.observe
    sample_chance, transition, write_returns = engine.sample_chance, engine.transition, engine.write_returns
    entry = entry_kernel(name)

    @inline_kernel
    def restart(b: Buffers, i: int) -> None:
        copy_record(b.undealt[0], b.states[i])
        b.event_count[i] = sample_chance(b.states[i], b.chance_rng[i], b.events[i], 0)

    @inline_kernel
    def keep_result(b: Buffers, i: int) -> None:
        copy_record(b.states[i], b.final_states[i])
        b.final_event_count[i] = b.event_count[i]
        for position in range(b.event_count[i]):
            b.final_events[i, position] = b.events[i, position]
        write_returns(b.states[i], b.returns[i])
        for seat in range(b.states[i].players):
            b.scores[i, seat] = b.states[i].score[seat]

    @kernel
    def show(s: Record, observation: Array, mask: Array, legal: Array) -> None:
        fill(legal, 0)
        mark_legal(s, legal)
        fill(observation, 0)
        write_observation(s, s.player, observation)
        write_mask(legal, mask)

    @inline_kernel
    def publish(b: Buffers, i: int) -> None:
        b.player[i] = b.states[i].player
        show(b.states[i], b.observation[i], b.action_mask[i], b.legal[i])

    @entry
    def reset(b: Buffers, active: Array, deal: bool) -> None:
        """Start new games, or only publish the states that are there."""
        for i in range(len(active)):
            if active[i]:
                if deal:
                    restart(b, i)
                fill(b.reward[i], 0)
                b.done[i] = False
                publish(b, i)

    @entry
    def step(b: Buffers, actions: Array, active: Array, kind: int, start: int, stop: int) -> int:
        """Return the length of the longest history among the games that moved."""
        longest = 0
        for i in range(start, stop):
            if not active[i]:
                fill(b.reward[i], 0)
                b.done[i] = False
                continue
            s, rng = b.states[i], b.chance_rng[i]
            count = transition(s, actions[i], rng, b.events[i], b.event_count[i], kind, b.reward[i])
            b.event_count[i] = count
            longest = max(longest, count)
            b.done[i] = s.player == TERMINAL
            if b.done[i]:
                keep_result(b, i)
                restart(b, i)
            publish(b, i)
        return longest

    @entry
    def observe(states: Array, games: Array, seats: Array, out: Array) -> None:
        for row in range(len(games)):
            write_observation(states[games[row]], seats[row], out[row])

    return BatchKernels(reset, step, observe)
