"""Self-play: collect a rollout, update the network, repeat."""

import copy
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from torch import Tensor

from cabriola.envs import BatchEnv
from cabriola.envs.jit import Array
from cabriola.envs.rng import spread_seed
from cabriola.training.config import POOL, TrainConfig
from cabriola.training.config.defaults import first_agent
from cabriola.training.config.learners import user_learner
from cabriola.training.records.starts import load_starts
from cabriola.training.selfplay.averaging import move_average
from cabriola.training.selfplay.collector import Collector, MoverView, StepLocals
from cabriola.training.selfplay.generators import seed_generators
from cabriola.training.selfplay.learner import Learner
from cabriola.training.selfplay.lineup import LEARNER, Lineup, Results
from cabriola.training.selfplay.pool import SnapshotPool
from cabriola.training.selfplay.rollout import Rollout
from cabriola.training.selfplay.state_dicts import prefixed, within
from cabriola.training.selfplay.workers import Workers

# What a run's seed is spread into. Plain `evaluate` seeds use none of these streams.
DEALS, WEIGHTS, ITERATION, EVALUATION, VARIANT = range(101, 106)


class Trainer:
    """A learner, its collectors and its pool.

    Each iteration draws its randomness afresh from the seed, its own number and the worker's rank, so
    resuming is exact.
    """

    def __init__(self, config: TrainConfig, workers: Workers | None = None) -> None:
        self.config, self.workers = config, workers or Workers()
        self.seconds = 0.0
        """The time in iterations over all starts of the run, which its loop keeps."""
        games, count = config.load_games(), self.workers.share_of(config.ppo.num_envs)
        seeds = [self.seed_for(DEALS), *(self.seed_for(VARIANT, index) for index in range(1, len(games)))]
        reward = config.reward.replace("lead", "score")
        envs = [
            MoverView(BatchEnv(game, count, seed, reward, threads=config.threads, copy=False))
            for game, seed in zip(games, seeds, strict=True)
        ]
        game, env = games[0], envs[0]

        start = None if config.init_from is None else first_agent(config).network
        policy = {"game": game, "network": config.network.model_dump() if start is None else start.spec}
        seed = int(spread_seed(config.seed, 1, WEIGHTS)[0]) % 2**32
        self.learner: Learner = (user_learner(config.learner.name) or Learner)(
            config, env, policy, seed, self.workers
        )
        network = self.learner.network
        if start is not None:
            network.load_state_dict(start.state_dict())
        network.reward = config.reward
        self.learner.prepare()
        self.agent_network = copy.deepcopy(network) if config.ppo.average_steps else network
        """What checkpoints hold: the learner's network, or the running average of its weights."""

        self.pool = SnapshotPool(network, config.pool.size if config.opponents.get(POOL) else 0)
        self.collectors = []
        """One for the config's options, and one for each variant."""
        for env, seed, variant in zip(envs, seeds, ({}, *config.variants), strict=True):
            env.reset()
            rng = np.random.default_rng(seed)
            lineup = Lineup(config, env.game, count, self.pool, rng)
            own = config.model_copy(update={"safe_lead": variant.get("safe_lead", config.safe_lead)})
            starts = load_starts(config.starts) if config.starts and env.game == game else None
            collector = Collector(
                own, env, lineup, network.memory_size, self.learner.needs_hidden_cards, starts
            )
            collector.move_to_starts(np.arange(count), rng)
            self.collectors.append(collector)

    @property
    def collector(self) -> Collector:
        """The one whose turn it is."""
        return self.collectors[self.learner.iteration % len(self.collectors)]

    @property
    def spent(self) -> float:
        """How much of the config's budget it has used, in steps or in seconds."""
        return self.config.budget.spent(self.learner.num_timesteps, self.seconds)

    @property
    def is_finished(self) -> bool:
        """Whether it has used all of that."""
        return self.spent >= self.config.budget.amount

    def seed_for(self, *purpose: int) -> int:
        """A seed of this run and this worker, for one of the purposes above."""
        rank = [self.workers.rank] if self.workers.rank else []
        return int(spread_seed(self.config.seed, 1, *purpose, *rank)[0])

    def iterate(self, callback: BaseCallback) -> bool:
        """One rollout and one update. Return whether the callbacks want more."""
        learner, config = self.learner, self.config
        before = learner.num_timesteps
        learner.progress_remaining = 1 - self.spent / config.budget.amount
        seed = self.seed_for(ITERATION, learner.iteration)
        seed_generators(config, seed, learner.device)
        rng = np.random.default_rng(seed)

        rollout, carry_on = self.collect(callback, rng)
        self.update(rollout, rng)

        steps = learner.num_timesteps
        if horizon := min(config.ppo.average_steps, steps):  # Early on, that is the plain mean so far.
            move_average(self.agent_network, learner.network, min((steps - before) / horizon, 1))
        if self.pool.models and steps // config.pool.every > before // config.pool.every:
            self.pool.add_snapshot()
        learner.iteration += 1
        return carry_on

    def collect(self, callback: BaseCallback, rng: np.random.Generator) -> tuple[Rollout | None, bool]:
        """Play a rollout under the eyes of the callbacks. Return it, and whether they want more."""
        learner, collector = self.learner, self.collector
        before, carry_on = learner.num_timesteps, True

        def on_step(decisions: int, step_locals: StepLocals) -> None:
            nonlocal carry_on
            learner.num_timesteps += decisions
            if carry_on and learner.has_callbacks:
                step = step_locals()
                learner.ep_info_buffer.extend(info["episode"] for info in step["infos"] if info)
                callback.update_locals(step)
                carry_on = callback.on_step()

        learner.env = collector.env
        callback.on_rollout_start()
        rollout = collector.collect(learner.network.for_play().under(collector.batch.game), rng, on_step)
        learner.num_timesteps = before + self.count_steps(rollout)
        self._record_results(*self.finished_games())
        callback.on_rollout_end()
        return rollout, carry_on

    def update(self, rollout: Rollout | None, rng: np.random.Generator) -> None:
        """Learn from a rollout, unless it is too short, and log the metrics."""
        learner = self.learner
        minibatches = self.count_minibatches(0 if rollout is None else int(rollout.known.sum()))
        if rollout is not None and minibatches:
            for name, value in learner.learn_from(rollout, rng, minibatches).items():
                learner.logger.record(f"train/{name}", float(value))
            learner.logger.record("train/n_updates", learner.n_updates, exclude="tensorboard")

    def count_steps(self, rollout: Rollout | None) -> int:
        """The steps that the run has gained by a rollout."""
        return 0 if rollout is None else len(rollout)

    def count_minibatches(self, samples: int) -> int:
        """The minibatches in a pass over so many samples. Each needs two for a standard deviation."""
        return min(-(-samples // int(self.learner.batch_size or 0)), samples // 2)

    def finished_games(self) -> Results:
        """The games that ended in the latest rollout, in float64."""
        return Results(*(column.astype(np.float64) for column in self.collector.lineup.results()))

    def _record_results(self, seats: Array, returns: Array, scores: Array) -> None:
        """Log finished games, and tell the pool how its snapshots did in them."""
        if (own := seats == LEARNER).any():
            self.learner.logger.record("rollout/mean_return", returns[own].mean())
            self.learner.logger.record("rollout/mean_score", scores[own].mean())
            result = returns if self.collector.batch.game.pays_own_returns else scores
            snapshots = ~own & (seats < len(self.pool.models))
            margins = result - result.mean(axis=1, where=own, keepdims=True)
            self.pool.record(seats[snapshots].astype(np.int64), margins[snapshots])

    # For resuming.

    @property
    def counters(self) -> tuple[int, int, int]:
        """The steps, iterations and epochs so far."""
        return self.learner.num_timesteps, self.learner.iteration, self.learner.n_updates

    def state_dict(self) -> dict[str, Tensor]:
        """All that the next iteration depends on, but for the `counters`."""
        state = self.learner.state_dict() | prefixed(pool=self.pool.state_dict())
        if self.config.ppo.average_steps:
            state |= prefixed(average=self.agent_network.state_dict())
        return state | self.games_state()

    def restore(self, state: Mapping[str, Tensor], counters: Sequence[int]) -> None:
        """Go back to a `state_dict()` and its `counters`."""
        self.learner.num_timesteps, self.learner.iteration, self.learner.n_updates = counters
        self.learner.load_state_dict(state)
        self.pool.load_state_dict(within("pool", state))
        if self.config.ppo.average_steps:
            self.agent_network.load_state_dict(within("average", state))
        self.restore_games(state)

    def games_state(self) -> dict[str, Tensor]:
        """The collectors' part of the state."""
        games, *variants = (collector.state_dict() for collector in self.collectors)
        games |= prefixed(**{f"variant_{index}": each for index, each in enumerate(variants, 1)})
        return {name: torch.tensor(array) for name, array in games.items()}

    def restore_games(self, state: Mapping[str, Tensor]) -> None:
        """Put the collectors back."""
        parts = ("batch/", "lineup/", "seats/")
        for index, collector in enumerate(self.collectors):
            games = within(f"variant_{index}", state) if index else state
            collector.load_state_dict({name: games[name].numpy() for name in games if name.startswith(parts)})
