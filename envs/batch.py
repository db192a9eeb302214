"""Many games, stepped by one compiled call."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from cabriola.envs.action_sets import words_for
from cabriola.envs.batch_saving import buffers_to_pickle, restore_snapshot, take_snapshot, unpickle_buffers
from cabriola.envs.checks import (
    MAX_SEED,
    boolean,
    brief,
    numbers_in_range,
    one_of,
    whole_number,
    whole_numbers,
)
from cabriola.envs.engine.batch import Buffers, build_batch_kernels, first_illegal, pick_random, with_room
from cabriola.envs.engine.single import REWARDS
from cabriola.envs.game import Game
from cabriola.envs.jit import Array, copied, read_only
from cabriola.envs.jit.threads import MAX_THREADS, in_parallel
from cabriola.envs.kernels import MAX_CHANCE_RUN
from cabriola.envs.rng import STREAM, spread_seed, streams
from cabriola.envs.starting import at_decision, start_list
from cabriola.envs.state import State
from cabriola.envs.views import IndependentCopies, game_for_view
from cabriola.storage import legacy

MAX_GAMES = 262_144

_FIRST_HISTORY_LENGTH = 4 * MAX_CHANCE_RUN
_ACTION_STREAM = 1
_PICKS_WORTH_A_THREAD = 4096


class Step(NamedTuple):
    """Where the games of a batch stand, and what the latest step paid. Each array has one row a game."""

    observation: Array
    """What the seat to move sees."""
    action_mask: Array
    """Its legal actions, as int8."""
    player: Array
    """The seat to move."""
    reward: Array
    """What the step paid, in seat order."""
    done: Array
    """Where the step ended a game. There the observation, mask and player are of the next game."""
    returns: Array
    """The returns of the latest game to finish in each row."""
    scores: Array
    """That game's scores."""


class BatchEnv(IndependentCopies):
    """Many games that are stepped together, and restart as they finish.

    Args:
        game: A `Game`, or its name.
        num_envs: The number of games.
        seed: As for `reset`. With `None`, the system supplies one.
        reward: `"outcome"`, `"score"` or `"shaped"`.
        threads: How many threads share a step. Results never depend on it.
        copy: Whether the arrays that it hands out are copies. Otherwise they are read-only views of its
            buffers, which is faster, and the next step overwrites them.
        illegal: Only `"raise"`: a batch has no forfeits.
        render_mode: Only `None`: to see a game, print or draw `state(index)`.
        options: The game's options.
    """

    _buffers: Buffers
    _current: Step | None

    def __init__(
        self,
        game: Game | str,
        num_envs: int,
        seed: int | None = 0,
        reward: str = "outcome",
        threads: int = 1,
        *,
        copy: bool = True,
        illegal: str = "raise",
        render_mode: None = None,
        **options: Any,
    ) -> None:
        self.game = game_for_view(BatchEnv, game, options)
        one_of("a batch has no forfeits, so illegal", illegal, ("raise",))
        if render_mode is not None:
            raise ValueError(
                f"a batch's render_mode must be None, not {brief(render_mode)}: print or draw batch.state(i)"
            )
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_GAMES)
        self.reward = one_of("reward", reward, REWARDS)
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._copy = boolean("copy", copy)
        self._kernels = build_batch_kernels(self.game.name, self.game.rules, self.game.engine)
        self._hold(_allocate(self.game, self.num_envs))
        self._everywhere = np.ones(self.num_envs, np.bool_)
        self._started = False
        self._seed(None, self._everywhere)
        if seed is not None:
            self._seed(seed, self._everywhere)

    @property
    def current(self) -> Step:
        """What the latest `reset` or `step` returned, read-only, since all agents read the same arrays."""
        self._check_started()
        if self._current is None:
            self._current = Step(*map(self._shown, self._views))
        return self._current

    @property
    def records(self) -> Array:
        """The games' raw states, hidden cards included, for compiled agents."""
        self._check_started()
        return read_only(copied(self._buffers.states) if self._copy else self._buffers.states)

    @property
    def histories(self) -> tuple[Array, Array]:
        """Read-only `events` and `event_count`: game `i`'s history is `events[i, : event_count[i]]`.

        Hidden cards are included. Ask again after each step.
        """
        self._check_started()
        return self._shown(self._buffers.events), self._shown(self._buffers.event_count)

    def reset(
        self,
        seed: int | Sequence[int | None] | Array | None = None,
        where: Array | None = None,
        states: State | Sequence[State | None] | None = None,
    ) -> Step:
        """Start new games: all, or those that the booleans in `where` mark.

        `seed` is one number for the batch or one a game. A game with no seed continues its random streams.
        `states` is one `State` for all to start from, or a list with one a game, or `None` for a new deal.
        """
        active = self._active(where)
        if where is not None:
            self._check_started()
        streams_before = self._buffers.chance_rng.copy(), self._buffers.action_rng.copy()
        if seed is not None:
            self._seed(seed, active)
        try:
            placed = None if states is None else self._place(states, active)
        except ValueError:
            self._buffers.chance_rng[:], self._buffers.action_rng[:] = streams_before
            raise
        self._kernels.reset(self._buffers, active if placed is None else active & ~placed, True)
        self._started = True
        return self._hand_out()

    def step(self, actions: Array | Sequence[int], where: Array | None = None) -> Step:
        """Play `actions`, one a game: in all games, or in those that the booleans in `where` mark.

        If one of them is not legal, no game changes.
        """
        self._check_started()
        checked, active = whole_numbers("actions", actions, self.num_envs), self._active(where)
        buffers, kind = self._buffers, REWARDS.index(self.reward)
        culprit = first_illegal(buffers.legal, checked, active)
        if culprit >= 0:
            try:
                self.state(culprit).apply_action(np.asarray(actions)[culprit])
            except ValueError as error:
                raise ValueError(f"game {culprit} of the batch: {error}") from None

        step_share = partial(self._kernels.step, buffers, checked, active, kind)
        longest = max(in_parallel(step_share, self.num_envs, self.threads))
        self._buffers = with_room(buffers, longest)
        return self._hand_out()

    def random_actions(self) -> Array:
        """A uniformly random legal action for each game. It does not disturb the deals."""
        self._check_started()
        buffers, actions = self._buffers, np.empty(self.num_envs, np.int64)
        threads = min(self.threads, 1 + self.num_envs // _PICKS_WORTH_A_THREAD)
        in_parallel(partial(pick_random, buffers.legal, buffers.action_rng, actions), self.num_envs, threads)
        return actions

    def observe(self, seat: int | Array, games: Array | None = None, final: bool = False) -> Array:
        """What a seat sees, in all games or those that `games` lists. `seat` is one number, or one for each.

        With `final`, it is the last observation of the latest game to finish in each row.
        """
        rows = self.check_games(games)
        seats = np.full(len(rows), seat) if np.ndim(seat) == 0 else seat
        seats = numbers_in_range("seat", seats, len(rows), 0, self.game.num_players() - 1)
        out = np.zeros((len(rows), self.game.observation_layout.size), np.float32)
        self._kernels.observe(self._states(rows, final), rows, seats, out)
        return out

    def state(self, index: int, final: bool = False) -> State:
        """A copy of the game in row `index`, or with `final` of the latest to finish in that row."""
        index = whole_number("the game's index", index, 0, self.num_envs - 1)
        buffers, record = self._buffers, copied(self._states(index, final)[index : index + 1])
        if final:
            return State(
                self.game, record, buffers.final_events[index, : buffers.final_event_count[index]].tolist()
            )
        return State(self.game, record, buffers.events[index, : buffers.event_count[index]].tolist())

    def check_games(self, games: Array | Sequence[int] | None) -> Array:
        """The row numbers in `games` as a checked int64 array; all of them for `None`."""
        if games is None:
            return np.arange(self.num_envs)
        return numbers_in_range("games", games, np.size(games), 0, self.num_envs - 1)

    def snapshot(self) -> dict[str, Array]:
        """The games in progress and the random streams, as plain arrays."""
        self._check_started()
        return take_snapshot(self.game, self._buffers)

    def restore(self, snapshot: Mapping[str, Array]) -> Step:
        """Go back to a `snapshot()` of a batch of the same game, options and size.

        Its games are replayed, which checks it.
        """
        self._buffers = restore_snapshot(self.game, self._buffers, snapshot)
        self._started = True
        return self._hand_out()

    def _place(self, states: Any, active: Array) -> Array:
        """Put the given states into the active rows, and return which rows got one."""
        starts = {
            row: at_decision(state, self._buffers.chance_rng[row : row + 1])
            for row, state in enumerate(start_list(self.game, states, self.num_envs))
            if state is not None and active[row]
        }
        longest = max((len(state.events) for state in starts.values()), default=0)
        self._buffers = buffers = with_room(self._buffers, longest)
        placed = np.zeros(self.num_envs, np.bool_)
        for row, state in starts.items():
            placed[row], buffers.states[row], buffers.event_count[row] = (
                True,
                state.record[0],
                len(state.events),
            )
            buffers.events[row, : len(state.events)] = state.events
        self._kernels.reset(buffers, placed, False)
        return placed

    def _hold(self, buffers: Buffers) -> None:
        self._buffers = buffers
        self._views = Step(*(read_only(getattr(buffers, field)) for field in Step._fields))
        self._current = None

    def _hand_out(self) -> Step:
        """The result of a call that has changed the games."""
        if not self._copy:
            return self._views
        self._current = None
        return Step(*(view.copy() for view in self._views))

    def _shown(self, buffer: Array) -> Array:
        return read_only(buffer.copy() if self._copy else buffer)

    def _seed(self, seed: Any, active: Array) -> None:
        if np.ndim(seed) == 0:
            seeds = spread_seed(seed, self.num_envs)
        else:
            seeds, given = seed_list(seed, self.num_envs)
            active = active & given
        self._buffers.chance_rng[active] = streams(seeds)[active]
        self._buffers.action_rng[active] = streams(seeds ^ spread_seed(0, 1, _ACTION_STREAM))[active]

    def _active(self, where: Array | None) -> Array:
        if where is None:
            return self._everywhere
        active = np.array(where)
        if active.dtype != np.bool_ or active.shape != (self.num_envs,):
            raise ValueError(
                f"where must be {self.num_envs} booleans, not {active.dtype} of shape {active.shape}"
            )
        return active

    def _states(self, rows: Array | int, final: bool) -> Array:
        self._check_started()
        if final and not np.all(self._buffers.final_event_count[rows]):
            raise ValueError("final=True asks for a row in which no game has finished yet")
        return self._buffers.final_states if final else self._buffers.states

    def _check_started(self) -> None:
        if not self._started:
            raise ValueError("the batch has no games yet: call reset() first")

    def __getstate__(self) -> tuple[Any, ...]:
        kept = buffers_to_pickle(self._buffers)
        return self.game, self.num_envs, self.reward, self.threads, kept, self._started, self._copy

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        game, num_envs, reward, threads, kept, started, copy = legacy.pickled_batch(saved)
        BatchEnv.__init__(self, game, num_envs, 0, reward, threads, copy=copy)
        self._buffers = unpickle_buffers(game, self._buffers, kept, started)
        self._started = started

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Within one process the records can be copied, which is quicker than replaying them."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._hold(Buffers(*(buffer.copy() for buffer in self._buffers)))
        return twin


def seed_list(seeds: Any, count: int) -> tuple[Array, Array]:
    """`count` seeds, some of which may be `None`, as checked numbers and the booleans of those given."""
    given = np.ones(count, np.bool_)
    if isinstance(seeds, list | tuple):
        given = np.array([seed is not None for seed in seeds], np.bool_)
        seeds = [0 if seed is None else seed for seed in seeds]
    return numbers_in_range("seeds", seeds, count, 0, MAX_SEED), given


def _allocate(game: Game, count: int) -> Buffers:
    def rows(dtype: Any, *shape: int) -> Array:
        return np.zeros((count, *shape), dtype)

    players, actions = game.num_players(), game.num_distinct_actions()
    return Buffers(
        undealt=game.undealt.copy(),
        states=rows(game.state_type),
        events=rows(np.int16, _FIRST_HISTORY_LENGTH),
        event_count=rows(np.int64),
        chance_rng=rows(STREAM),
        action_rng=rows(STREAM),
        legal=rows(np.int64, words_for(actions)),
        observation=rows(np.float32, game.observation_layout.size),
        action_mask=rows(np.int8, actions),
        player=rows(np.int64),
        reward=rows(np.float32, players),
        done=rows(np.bool_),
        final_states=rows(game.state_type),
        final_events=rows(np.int16, _FIRST_HISTORY_LENGTH),
        final_event_count=rows(np.int64),
        returns=rows(np.float64, players),
        scores=rows(np.int64, players),
    )
