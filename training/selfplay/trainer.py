"""One iteration of self-play: the collector's rollout, the learner's update, and what lies between them."""

import contextlib
import copy
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from cabriola.envs import BatchEnv
from cabriola.envs.rng import spread_seed
from cabriola.training.config import POOL, TrainConfig
from cabriola.training.config.defaults import first_agent
from cabriola.training.config.learners import user_learner
from cabriola.training.selfplay.collector import Collector, MoverView, StepLocals
from cabriola.training.selfplay.generators import seed_generators
from cabriola.training.selfplay.learner import Learner
from cabriola.training.selfplay.lineup import LEARNER, Lineup
from cabriola.training.selfplay.pool import SnapshotPool
from cabriola.training.selfplay.rollout import Rollout
from cabriola.training.selfplay.state_dicts import prefixed, within
from cabriola.training.selfplay.workers import Workers

# What a run's seed is spread into. Plain `evaluate` seeds use none of these streams.
DEALS, WEIGHTS, ITERATION, EVALUATION, VARIANT = range(101, 106)


class Trainer:
    """One worker's collector and learner.

    Each iteration draws its randomness afresh from the seed, its own number and the worker's rank, so
    resuming is exact.
    """

    def __init__(self, config: TrainConfig, workers: Workers | None = None) -> None:
        self.config, self.workers = config, workers or Workers()
        games, count = config.load_games(), self.workers.share_of(config.ppo.num_envs)
        seeds = [self.seed_for(DEALS), *(self.seed_for(VARIANT, index) for index in range(1, len(games)))]
        envs = [
            MoverView(BatchEnv(game, count, seed, config.reward.replace("lead", "score"), copy=False))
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
        network.reward, network.threads = config.reward, config.threads
        self.learner.prepare()
        self.agent_network = copy.deepcopy(network) if config.ppo.average_steps else network
        """What checkpoints hold: the learner's network, or the running average of its weights."""

        self.pool = SnapshotPool(network, config.pool.size if config.opponents.get(POOL) else 0)
        self.collectors = []
        """One for the config's options, and one for each variant."""
        for env, seed, variant in zip(envs, seeds, ({}, *config.variants), strict=True):
            env.reset()
            lineup = Lineup(config, env.game, count, self.pool, np.random.default_rng(seed))
            own = config.model_copy(update={"safe_lead": variant.get("safe_lead", config.safe_lead)})
            self.collectors.append(
                Collector(own, env, lineup, network.memory_size, self.learner.needs_hidden_cards)
            )

    @property
    def collector(self) -> Collector:
        """The one whose turn it is."""
        return self.collectors[self.learner.iteration % len(self.collectors)]

    def seed_for(self, *purpose: int) -> int:
        """A seed of this run and this worker, for one of the purposes above."""
        rank = [self.workers.rank] if self.workers.rank else []
        return int(spread_seed(self.config.seed, 1, *purpose, *rank)[0])

    def iterate(self, callback: BaseCallback) -> bool:
        """One rollout and one update. Return whether the callbacks want more."""
        learner, config = self.learner, self.config
        before, carry_on = learner.num_timesteps, True
        learner.progress_remaining = 1 - before / config.total_steps
        seed = self.seed_for(ITERATION, learner.iteration)
        seed_generators(config, seed, learner.device)
        rng = np.random.default_rng(seed)

        def on_step(decisions: int, step_locals: StepLocals) -> None:
            nonlocal carry_on
            learner.num_timesteps += decisions
            if carry_on and learner.has_callbacks:
                step = step_locals()
                learner.ep_info_buffer.extend(info["episode"] for info in step["infos"] if info)
                callback.update_locals(step)
                carry_on = callback.on_step()

        learner.env = self.collector.env
        callback.on_rollout_start()
        policy = learner.network.for_play().under(self.collector.batch.game)
        rollout = self.collector.collect(policy, rng, on_step)
        steps, minibatches = self._agree_on_sizes(rollout)
        learner.num_timesteps = before + steps
        self._take_in_results()
        callback.on_rollout_end()

        self._follow_worker_0()
        if rollout is not None and minibatches:
            with self._keeping_workers_alike():
                figures = learner.learn_from(rollout, rng, minibatches)
            for name, figure in figures.items():
                learner.logger.record(f"train/{name}", float(figure))
            learner.logger.record("train/n_updates", learner.n_updates, exclude="tensorboard")
        self._average_weights(steps)
        if self.pool.models and learner.num_timesteps // config.pool.every > before // config.pool.every:
            self.pool.add_snapshot()
        learner.iteration += 1
        return carry_on

    def _agree_on_sizes(self, rollout: Rollout | None) -> tuple[int, int]:
        """All the workers' steps, and the minibatches in a pass. Each needs two samples for a deviation."""
        own = (0, 0) if rollout is None else (len(rollout), int(rollout.known.sum()))
        sizes = self.workers.gather([*own, min(self.learner.batch_size or 0, 2**53)])
        steps, known, (batch_size, *_) = np.array(sizes, np.int64).T.tolist()
        return sum(steps), min(-(-sum(known) // batch_size), min(known) // 2)

    def _take_in_results(self) -> None:
        """Log the games that have ended in every worker, and tell the pool how its snapshots did."""
        results = np.concatenate(self.workers.gather(np.stack(self.collector.lineup.results(), axis=1)))
        seats, returns, scores = results.swapaxes(0, 1)
        if (own := seats == LEARNER).any():
            self.learner.logger.record("rollout/mean_return", returns[own].mean())
            self.learner.logger.record("rollout/mean_score", scores[own].mean())
            result = returns if self.collector.batch.game.pays_own_returns else scores
            snapshots = ~own & (seats < len(self.pool.models))
            margins = result - result.mean(axis=1, where=own, keepdims=True)
            self.pool.record(seats[snapshots].astype(np.int64), margins[snapshots])

    def _follow_worker_0(self) -> None:
        """Callbacks run there alone, and may have changed its settings or weights, or frozen some."""
        if self.workers.count > 1:
            learner, parameters = self.learner, list(self.learner.network.parameters())
            settings = self.workers.gather(learner.settings())[0]
            trained = self.workers.gather([parameter.requires_grad for parameter in parameters])[0]
            self._copy_from_worker_0(learner.network.state_dict())
            if self.workers.rank:
                learner.take_settings(settings.tolist())
                for parameter, is_trained in zip(parameters, trained, strict=True):
                    parameter.requires_grad_(bool(is_trained))

    @contextlib.contextmanager
    def _keeping_workers_alike(self) -> Iterator[None]:
        """Around an update, of which only the gradients that pass through `optimise` are averaged."""
        if self.workers.count == 1:
            yield
            return
        learner, network = self.learner, self.learner.network
        steps, weights = learner.optimiser_steps, parameters_to_vector(network.parameters())
        yield
        if learner.optimiser_steps == steps and not weights.equal(parameters_to_vector(network.parameters())):
            raise ValueError("with several workers, a learner must change the weights through optimise")
        if buffers := prefixed(
            network=dict(network.named_buffers()), extras=dict(learner.extras.named_buffers())
        ):
            self._copy_from_worker_0(buffers)

    @torch.no_grad()
    def _copy_from_worker_0(self, tensors: Mapping[str, Tensor]) -> None:
        first = self.workers.gather_tensors({} if self.workers.rank else tensors)[0]
        for name, tensor in tensors.items():
            tensor.copy_(first[name])

    @torch.no_grad()
    def _average_weights(self, steps: int) -> None:
        """Early in a run, it is the plain mean of the weights so far."""
        if horizon := min(self.config.ppo.average_steps, self.learner.num_timesteps):
            latest = self.learner.network.state_dict()
            for name, average in self.agent_network.state_dict().items():
                if average.is_floating_point():  # An infinite buffer must stay as it is.
                    moved = average.lerp(latest[name], min(steps / horizon, 1))
                    average.copy_(torch.where(average.isfinite(), moved, latest[name]))
                else:
                    average.copy_(latest[name])

    def state_dict(self) -> dict[str, Tensor]:
        """All that the next iteration depends on, in every worker, but for the `counters`."""
        state = self.learner.state_dict() | prefixed(pool=self.pool.state_dict())
        if self.config.ppo.average_steps:
            state |= prefixed(average=self.agent_network.state_dict())
        games, *variants = (collector.state_dict() for collector in self.collectors)
        games |= prefixed(**{f"variant_{index}": each for index, each in enumerate(variants, 1)})
        own = {name: torch.tensor(array) for name, array in games.items()}
        first, *others = self.workers.gather_tensors(own)
        return state | first | prefixed(**{f"worker_{rank}": each for rank, each in enumerate(others, 1)})

    @property
    def counters(self) -> tuple[int, int, int]:
        """The steps, iterations and epochs so far."""
        return self.learner.num_timesteps, self.learner.iteration, self.learner.n_updates

    def restore(self, state: Mapping[str, Tensor], counters: Sequence[int]) -> None:
        """Go back to worker 0's `state_dict()` and `counters`. The other workers' arguments don't count."""
        learner, state = self.learner, self.workers.gather_tensors(state)[0]
        learner.num_timesteps, learner.iteration, learner.n_updates = map(
            int, self.workers.gather(counters)[0]
        )
        self.learner.load_state_dict(state)
        self.pool.load_state_dict(within("pool", state))
        if self.config.ppo.average_steps:
            self.agent_network.load_state_dict(within("average", state))
        own = within(f"worker_{self.workers.rank}", state) if self.workers.rank else state
        for index, collector in enumerate(self.collectors):
            games, parts = within(f"variant_{index}", own) if index else own, ("batch/", "lineup/", "seats/")
            collector.load_state_dict({name: games[name].numpy() for name in games if name.startswith(parts)})
