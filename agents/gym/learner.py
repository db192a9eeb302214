"""One learner against fixed opponents, in many games at once. The Gymnasium and SB3 views share this."""

import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from cabriola.agents.loading import AgentSpec, load_agent
from cabriola.agents.seating import NOBODY, ask_agents
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.aec import forfeit_rewards
from cabriola.envs.checks import MAX_SEED, numbers_in_range, one_of, whole_number
from cabriola.envs.jit import Array
from cabriola.envs.rng import spread_seed

Opponents: TypeAlias = "AgentSpec | Sequence[AgentSpec]"

MAX_IDLE_DEALS = 10_000
"""The most games in a row that may end before the learner's first decision."""

_SEATS_AND_OPPONENTS = 2


class LearnerBatch:
    """Between calls, each game either waits for the learner or is over. Nothing restarts until `reset`."""

    def __init__(
        self,
        game: Game,
        num_envs: int,
        opponent: Opponents,
        seat: int | None,
        reward: str,
        illegal: str,
        threads: int = 1,
    ) -> None:
        self.game, self._batch = game, BatchEnv(game, num_envs, None, reward, threads)
        self.num_envs, others = self._batch.num_envs, game.num_players() - 1
        self._seat = None if seat is None else whole_number("seat", seat, 0, others)
        self._illegal = one_of("illegal", illegal, ("forfeit", "raise"))
        specs: Sequence[Any] = opponent if isinstance(opponent, list | tuple) else [opponent]
        if len(specs) not in (1, others):
            raise ValueError(
                f"opponent must be one agent, or one for each of {others} seats, not {len(specs)}"
            )
        self._opponents = [load_agent(spec, game, seed=None) for spec in specs]
        self._rng = np.random.default_rng()

        self._rows = np.arange(self.num_envs)
        self.seats = np.zeros(self.num_envs, np.int64)
        self.waiting = np.zeros(self.num_envs, np.bool_)
        self._finished = np.zeros(self.num_envs, np.bool_)  # By the rules, as opposed to by a forfeit.
        self._owed = np.zeros(self.num_envs, np.float32)

    def reset(self, seed: Any = None, where: Array | None = None) -> None:
        """Deal, and play up to the learner's first decision. One seed k stands for k, k + 1 and so on.

        A game that ends before that decision cannot be an episode, so it is dealt again.
        """
        idle = np.ones(self.num_envs, np.bool_) if where is None else where.copy()
        if seed is not None:
            if np.ndim(seed) == 0:
                seed = whole_number("seed", seed, 0, MAX_SEED - self.num_envs + 1) + self._rows
            seed = numbers_in_range("seeds", seed, self.num_envs, 0, MAX_SEED)
            self._reseed(int(seed[0]))
        for _ in range(MAX_IDLE_DEALS):
            self._batch.reset(seed, None if idle.all() else idle)
            drawn = self._rng.integers(self.game.num_players(), size=idle.sum())
            self.seats[idle] = drawn if self._seat is None else self._seat
            self._owed[idle] = self._finished[idle] = self.waiting[idle] = False
            self._play_opponents(idle)
            seed, idle = None, idle & self._finished
            if not idle.any():
                return
        raise ValueError(
            f"{MAX_IDLE_DEALS:,} games of {self.game!r} in a row ended before the learner's first decision: "
            "choose an earlier seat"
        )

    def step(self, actions: Any, where: Array | None = None) -> tuple[Array, Array]:
        """Play the learner's actions and the replies. Return what it has earned, and where games ended."""
        active = np.ones(self.num_envs, np.bool_) if where is None else where
        if not self.waiting[active].all():
            raise ValueError("no game is in progress: call reset() first")
        highest = self.game.num_distinct_actions() - 1
        actions = numbers_in_range("actions", actions, self.num_envs, 0, highest)
        legal = active & (self._batch.current.action_mask[self._rows, actions] != 0)
        self._forfeit(np.flatnonzero(active & ~legal), actions)
        self.waiting[active] = False
        self._play(actions, legal)
        self._play_opponents(legal)
        rewards = np.where(active, self._owed, np.float32(0))
        self._owed[active] = 0
        return rewards, active & ~self.waiting

    def observations(self) -> Array:
        observations, rows = self._batch.current.observation.copy(), np.flatnonzero(self._finished)
        if len(rows):
            observations[rows] = self._batch.observe(self.seats[rows], rows, final=True)
        return observations

    def action_masks(self) -> Array:
        """All zeros where the game is over."""
        return self._batch.current.action_mask * self.waiting[:, None]

    def outcomes(self) -> Array:
        """The learner's return, whatever the reward, where the game is over."""
        returns = self._batch.current.returns[self._rows, self.seats]
        return np.where(self._finished, returns, np.where(self.waiting, 0.0, -1.0))

    def state(self, index: int) -> State:
        return self._batch.state(index, final=bool(self._finished[index]))

    def _reseed(self, seed: int) -> None:
        own_seed, *seeds = spread_seed(seed, 1 + len(self._opponents), _SEATS_AND_OPPONENTS).tolist()
        self._rng = np.random.default_rng(own_seed)
        for opponent, its_seed in zip(self._opponents, seeds, strict=True):
            opponent.reseed(its_seed)

    def _forfeit(self, rows: Array, actions: Array) -> None:
        if not len(rows):
            return
        if self._illegal == "raise":
            refusal = self.state(rows[0]).refusal(actions[rows[0]])
            raise refusal if self.num_envs == 1 else ValueError(f"game {rows[0]} of the batch: {refusal}")
        # A fixed text is shown once, however many moves an unmasked learner tries.
        warnings.warn("The learner forfeits the game, for an action that its mask rules out.", stacklevel=4)
        self._owed[rows] += forfeit_rewards(self.game, self._batch.reward, 0)[0]

    def _play_opponents(self, where: Array) -> None:
        while True:
            turns_after = (self._batch.current.player - self.seats) % self.game.num_players()
            playing = where & ~self._finished
            asked = playing & (turns_after > 0)
            if not asked.any():
                self.waiting |= playing
                return
            movers = np.where(asked, (turns_after - 1) % len(self._opponents), NOBODY)
            self._play(ask_agents(self._batch, self._opponents, movers), asked)

    def _play(self, actions: Array, where: Array) -> None:
        step = self._batch.step(actions, where)
        self._owed += step.reward[self._rows, self.seats]
        self._finished |= step.done
