"""Keeping the workers' trainers in step, and gathering and restoring their state."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from cabriola.training.config import TrainConfig
from cabriola.training.distributed.group import WorkerGroup
from cabriola.training.selfplay.lineup import Results
from cabriola.training.selfplay.rollout import Rollout
from cabriola.training.selfplay.state_dicts import prefixed, within
from cabriola.training.selfplay.trainer import Trainer


class DistributedTrainer(Trainer):
    """One worker's trainer. It plays a share of the games, and always has the same weights as the others."""

    def __init__(self, config: TrainConfig, group: WorkerGroup) -> None:
        super().__init__(config, group)
        self.group = group

    def count_steps(self, rollout: Rollout | None) -> int:
        return int(np.sum(self.group.gather([super().count_steps(rollout)])))

    def finished_games(self) -> Results:
        results = np.concatenate(self.group.gather(np.stack(super().finished_games(), axis=1)))
        return Results(*results.swapaxes(0, 1))

    def count_minibatches(self, samples: int) -> int:
        """The same in every worker, and so few that each has two samples in every one."""
        sizes = self.group.gather([samples, min(self.learner.batch_size or 0, 2**53)])
        counts, (batch_size, *_) = np.array(sizes, np.int64).T.tolist()
        return min(-(-sum(counts) // batch_size), min(counts) // 2)

    def update(self, rollout: Rollout | None, rng: np.random.Generator) -> None:
        """Only the gradients that pass through `optimise` are averaged, so any other change is refused."""
        learner, network = self.learner, self.learner.network
        self._take_callbacks_changes()
        steps, weights = learner.optimiser_steps, parameters_to_vector(network.parameters())
        super().update(rollout, rng)
        if learner.optimiser_steps == steps and not weights.equal(parameters_to_vector(network.parameters())):
            raise ValueError("with several workers, a learner must change the weights through optimise")
        buffers = prefixed(network=dict(network.named_buffers()), extras=dict(learner.extras.named_buffers()))
        if buffers:
            self._copy_from_worker_0(buffers)

    def games_state(self) -> dict[str, Tensor]:
        first, *others = self.group.gather_tensors(super().games_state())
        return first | prefixed(**{f"worker_{rank}": each for rank, each in enumerate(others, 1)})

    def restore(self, state: Mapping[str, Tensor], counters: Sequence[int]) -> None:
        """Go back to worker 0's state and counters. The other workers' arguments don't count."""
        state = self.group.gather_tensors(state)[0]
        super().restore(state, [int(count) for count in self.group.gather(counters)[0]])

    def restore_games(self, state: Mapping[str, Tensor]) -> None:
        super().restore_games(within(f"worker_{self.group.rank}", state) if self.group.rank else state)

    def _take_callbacks_changes(self) -> None:
        """Callbacks run in worker 0 alone, and may have changed its settings or weights, or frozen some."""
        learner, parameters = self.learner, list(self.learner.network.parameters())
        settings = self.group.gather(learner.settings())[0]
        trained = self.group.gather([parameter.requires_grad for parameter in parameters])[0]
        self._copy_from_worker_0(learner.network.state_dict())
        if self.group.rank:
            learner.take_settings(settings.tolist())
            for parameter, is_trained in zip(parameters, trained, strict=True):
                parameter.requires_grad_(bool(is_trained))

    @torch.no_grad()
    def _copy_from_worker_0(self, tensors: Mapping[str, Tensor]) -> None:
        first = self.group.gather_tensors({} if self.group.rank else tensors)[0]
        for name, tensor in tensors.items():
            tensor.copy_(first[name])
