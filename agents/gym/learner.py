"""One learner against fixed opponents, in many games at once. The Gymnasium and SB3 views share this."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import gymnasium
import numpy as np

from cabriola.agents.base import Agent
from cabriola.agents.loading import game_for, load_agent
from cabriola.agents.refs import AgentSpec
from cabriola.agents.seating import NOBODY, ask_agents
from cabriola.agents.wrapping import reseed_with_wrapped
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.aec import ILLEGAL_MOVE_RULES, forfeit_rewards
from cabriola.envs.batch import seed_list
from cabriola.envs.checks import MAX_SEED, numbers_in_range, one_of, whole_number
from cabriola.envs.drawing.renderer import Renderer
from cabriola.envs.engine.returns import win_shares
from cabriola.envs.engine.single import REWARDS
from cabriola.envs.jit import Array
from cabriola.envs.rng import spread_seed
from cabriola.envs.starting import start_list
from cabriola.envs.views import game_for_view
from cabriola.storage import legacy

Opponents: TypeAlias = "AgentSpec | Sequence[AgentSpec]"

MAX_IDLE_DEALS = 10_000
"""The most games in a row that may end before the learner's first decision."""

SETTINGS = ("opponent", "seat", "reward", "illegal")
"""What may change while the games run. The first two may differ between them."""

_SEATS_AND_OPPONENTS = 2
_RANDOM_SEAT = -1


class ResetNeededError(gymnasium.error.ResetNeeded, ValueError):
    """There is no game in progress."""


def game_against(
    view: Callable[..., Any], game: Game | str, options: Mapping[str, Any], opponent: Opponents
) -> Game:
    """Like `game_for_view`, but a game that is given by name takes the options of its checkpoints."""
    checked = game_for_view(view, game, options)
    return checked if isinstance(game, Game) else game_for(game, _as_list(opponent), **options)


def _as_list(opponent: Any) -> Sequence[AgentSpec]:
    return opponent if isinstance(opponent, list | tuple) else [opponent]


class LearnerBatch:
    """Between calls, each game either waits for the learner or is over. Nothing restarts until `reset`.

    The arguments mean what they do for `LearnerVectorEnv`.
    """

    encoding = "actions"
    _max_steps: int | None = None

    def __init__(
        self,
        game: Game,
        num_envs: int,
        opponent: Opponents,
        seat: int | None,
        reward: str,
        illegal: str,
        threads: int = 1,
        max_episode_steps: int | None = None,
    ) -> None:
        self.game, self._batch = game, BatchEnv(game, num_envs, None, reward, threads, copy=False)
        self.num_envs = self._batch.num_envs
        self._rows = np.arange(self.num_envs)
        self._rng = np.random.default_rng()
        self._illegal = self._checked("illegal", illegal)
        self._set_up(self._checked("seat", seat), opponent, self._checked("opponent", opponent))
        # -1 is Gymnasium's word for no limit.
        if max_episode_steps is not None and not np.array_equal(max_episode_steps, -1):
            self._max_steps = whole_number("max_episode_steps", max_episode_steps, 1, MAX_SEED)

        self.seats = np.zeros(self.num_envs, np.int64)
        self.waiting = np.zeros(self.num_envs, np.bool_)
        self._finished = np.zeros(self.num_envs, np.bool_)  # By the rules, as opposed to by a forfeit.
        self._owed = np.zeros(self.num_envs, np.float32)

    def reset(self, seed: Any = None, where: Array | None = None, states: Any = None) -> None:
        """Start all games, or those that `where` marks, and play up to the learner's first decision.

        `seed` is a number k, which stands for k, k + 1 and so on, or a list with a number or `None` for
        each game. A game that ends before the learner's first decision is no episode, so it starts again.
        `states` is as for `BatchEnv.reset`. In those games, a learner with no seat of its own is the mover.
        """
        idle = np.ones(self.num_envs, np.bool_) if where is None else where.copy()
        states = None if states is None else start_list(self.game, states, self.num_envs)
        if seed is not None:
            if np.ndim(seed) == 0:
                seed = whole_number("seed", seed, 0, MAX_SEED - self.num_envs + 1) + self._rows
            seeds, given = seed_list(seed, self.num_envs)
            if given.any():
                self._reseed(int(seeds[given][0]))
        for _ in range(MAX_IDLE_DEALS):
            movers = self._batch.reset(seed, None if idle.all() else idle, states).player
            drawn = self._rng.integers(self.game.num_players(), size=idle.sum())
            if states is not None:
                drawn = np.where([states[row] is None for row in self._rows[idle]], drawn, movers[idle])
            self.seats[idle] = np.where(
                self._given_seats[idle] == _RANDOM_SEAT, drawn, self._given_seats[idle]
            )
            self._steps[idle] = self._owed[idle] = self._finished[idle] = self.waiting[idle] = False
            self._play_opponents(idle)
            seed, idle = None, idle & self._finished
            if not idle.any():
                return
        raise ValueError(
            f"{MAX_IDLE_DEALS:,} games of {self.game!r} in a row ended before the learner's first decision: "
            "choose an earlier seat"
        )

    def step(self, actions: Any, where: Array | None = None) -> tuple[Array, Array, Array]:
        """Play the learner's `actions` and the replies, in all games or those that `where` marks.

        Return what the learner has earned, where a game ended, and where one reached the limit of steps.
        """
        active, highest = self._in_progress(where), self.game.num_distinct_actions() - 1
        actions = numbers_in_range("actions", actions, self.num_envs, 0, highest)
        legal = self._batch.current.action_mask[self._rows, actions] != 0
        self._forfeit(np.flatnonzero(active & ~legal), actions)
        return self._move(actions, active, legal)

    def step_one(self, action: Any) -> tuple[Array, Array, Array]:
        """`step` in a batch of one game."""
        self._in_progress(None)
        return self.step([whole_number("an action", action, 0, self.action_masks().shape[1] - 1)])

    def observations(self) -> Array:
        """What the learner sees in each game. Where it is over, that is its last position."""
        return self._observations_in(self._rows)

    def action_masks(self) -> Array:
        """The learner's mask in each game, all zeros where it is over."""
        return self._masks_in(self._rows)

    def info(self) -> dict[str, Array]:
        """The entries of every view's `info`, as new arrays with one row a game."""
        outcomes, successes = np.zeros(self.num_envs), np.zeros(self.num_envs, np.bool_)
        if not self.waiting.all():
            outcomes[~self.waiting] = forfeit_rewards(self.game, "outcome", 0)[0]
            rows = np.flatnonzero(self._finished)
            returns, mine = self._batch.current.returns[rows], (np.arange(len(rows)), self.seats[rows])
            outcomes[rows] = returns[mine]
            successes[rows] = win_shares(returns)[mine] > 1 / self.game.num_players()
        return {
            "action_mask": self.action_masks(),
            "seat": self.seats.copy(),
            "outcome": outcomes,
            "is_success": successes,  # SB3 logs its mean as the success rate.
            "forfeit": ~(self.waiting | self._finished),
        }

    def infos(self, rows: Array | slice = slice(None)) -> list[dict[str, Any]]:
        """`info` as one dict for each game, or each of `rows`, with plain Python numbers."""
        masks, *numbers = (values[rows] for values in LearnerBatch.info(self).values())
        return [
            {"action_mask": mask, "seat": seat, "outcome": outcome, "is_success": success, "forfeit": forfeit}
            for mask, seat, outcome, success, forfeit in zip(
                masks, *map(np.ndarray.tolist, numbers), strict=True
            )
        ]

    def state(self, index: int) -> State:
        """A copy of the game in row `index`, hidden cards included."""
        try:
            return self._batch.state(index, final=bool(self._finished[index]))
        except ValueError:
            raise ResetNeededError("the environment has no game yet: call reset() first") from None

    def render(self, renderer: Renderer) -> list[Any]:
        """Each game's table as the learner sees it."""
        return [renderer.render(self.state(row), seat) for row, seat in enumerate(self.seats.tolist())]

    def setting(self, name: str) -> list[Any]:
        """The value of one of the `SETTINGS` in each game, as it was given."""
        if name == "opponent":
            return self._given_opponents.copy()
        if name == "seat":
            return [None if seat == _RANDOM_SEAT else seat for seat in self._given_seats.tolist()]
        return [self._batch.reward if name == "reward" else self._illegal] * self.num_envs

    def change(self, name: str, values: Mapping[int, Any]) -> None:
        """Set one of the `SETTINGS` to `values`, by row. One bad value changes nothing.

        A seat holds from the next game, and the others from the next step.
        """
        distinct = {id(value): value for value in values.values()}  # So that a checkpoint is loaded once.
        checked = {key: self._checked(name, value) for key, value in distinct.items()}
        if name == "opponent":
            for key, agents in checked.items():
                self._seat_opponents([row for row in values if id(values[row]) == key], agents)
            for row, value in values.items():
                self._given_opponents[row] = value
        elif name == "seat":
            self._given_seats[list(values)] = [checked[id(value)] for value in values.values()]
        else:
            wanted = {values.get(row, value) for row, value in enumerate(self.setting(name))}
            if len(wanted) > 1:
                raise ValueError(f"{name} is the same in all games of a batch, so set it for all at once")
            if name == "reward":
                self._batch.reward = wanted.pop()
            else:
                self._illegal = wanted.pop()

    def _checked(self, name: str, value: Any) -> Any:
        """A setting in the form in which it is used."""
        others = self.game.num_players() - 1
        if name == "seat":
            return _RANDOM_SEAT if value is None else whole_number("seat", value, 0, others)
        if name != "opponent":
            return one_of(name, value, REWARDS if name == "reward" else ILLEGAL_MOVE_RULES)
        specs = _as_list(value)
        if len(specs) not in (1, others):
            raise ValueError(
                f"opponent must be one agent, or one for each of {others} seats, not {len(specs)}"
            )
        seeds = self._rng.integers(MAX_SEED, size=len(specs)).tolist()  # So a seeded run can be repeated.
        return [load_agent(spec, self.game, seed) for spec, seed in zip(specs, seeds, strict=True)]

    def _set_up(self, seat: int, opponent: Opponents, agents: Sequence[Agent]) -> None:
        """Give every game the same seat and opponents."""
        self._given_seats = np.full(self.num_envs, seat)
        self._given_opponents = [opponent] * self.num_envs
        self._opponents: list[Agent] = []
        # For each game and each seat after the learner's, an index into the opponents.
        self._lineups = np.zeros((self.num_envs, self.game.num_players() - 1), np.int64)
        self._seat_opponents(self._rows, agents)
        self._steps = np.zeros(self.num_envs, np.int64)

    def _seat_opponents(self, rows: Sequence[int] | Array, agents: Sequence[Agent]) -> None:
        """Put `agents` in the games `rows`, and let go of the opponents that are left with no game."""
        everyone = [*self._opponents, *agents]
        places = {id(agent): index for index, agent in enumerate(self._opponents)}
        self._lineups[rows] = [
            places.get(id(agent), index) for index, agent in enumerate(agents, len(self._opponents))
        ]
        seated = np.unique(self._lineups)
        self._opponents = [everyone[index] for index in seated]
        self._lineups = np.searchsorted(seated, self._lineups)

    def _reseed(self, seed: int) -> None:
        own_seed, *seeds = spread_seed(seed, 1 + len(self._opponents), _SEATS_AND_OPPONENTS).tolist()
        self._rng = np.random.default_rng(own_seed)
        for opponent, its_seed in zip(self._opponents, seeds, strict=True):
            reseed_with_wrapped(opponent, its_seed)

    def _in_progress(self, where: Array | None) -> Array:
        """The games that `where` marks, which must all wait for the learner."""
        active = np.ones(self.num_envs, np.bool_) if where is None else where
        if not self.waiting[active].all():
            raise ResetNeededError("no game is in progress: call reset() first")
        return active

    def _move(self, moves: Array, active: Array, legal: Array) -> tuple[Array, Array, Array]:
        """`step` for moves that have been checked. An active game whose move is not legal ends."""
        self.waiting[active] = False
        self._play(moves, active & legal)
        self._play_opponents(active & legal)
        rewards = np.where(active, self._owed, np.float32(0))
        self._owed[active] = 0
        self._steps += active
        truncated = np.zeros_like(active) if self._max_steps is None else self._steps >= self._max_steps
        return rewards, active & ~self.waiting, active & truncated

    def _observations_in(self, rows: Array) -> Array:
        observations, over = self._batch.current.observation.take(rows, axis=0), self._finished[rows]
        if over.any():
            observations[over] = self._batch.observe(self.seats[rows[over]], rows[over], final=True)
        return observations

    def _masks_in(self, rows: Array) -> Array:
        masks = self._batch.current.action_mask.take(rows, axis=0)
        masks[~self.waiting[rows]] = 0
        return masks

    def _refusal(self, row: int, action: int) -> ValueError:
        return self.state(row).refusal(action)

    def _forfeit(self, rows: Array, actions: Array) -> None:
        if not len(rows):
            return
        if self._illegal == "raise":
            refusal = self._refusal(rows[0], actions[rows[0]])
            raise refusal if self.num_envs == 1 else type(refusal)(f"game {rows[0]} of the batch: {refusal}")
        # A fixed text is shown once, however many moves an unmasked learner tries.
        warnings.warn("The learner forfeits the game, for an action that is not legal.", stacklevel=4)
        self._owed[rows] += forfeit_rewards(self.game, self._batch.reward, 0)[0]

    def _play_opponents(self, where: Array) -> None:
        while True:
            turns_after = (self._batch.current.player - self.seats) % self.game.num_players()
            playing = where & ~self._finished
            asked = playing & (turns_after > 0)
            if not asked.any():
                self.waiting |= playing
                return
            movers = np.where(asked, self._lineups[self._rows, turns_after - 1], NOBODY)
            self._play(ask_agents(self._batch, self._opponents, movers), asked)

    def _play(self, actions: Array, where: Array) -> None:
        step = self._batch.step(actions, where)
        self._owed += step.reward[self._rows, self.seats]
        self._finished |= step.done

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        legacy.complete_learner_batch(self)
