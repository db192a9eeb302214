"""Worker 0 announces each thing that it does with its trainer, and the others do the same with theirs."""

import enum
from collections.abc import Mapping, Sequence

from stable_baselines3.common.callbacks import BaseCallback
from torch import Tensor

from cabriola.agents.networks.torch_threads import torch_threads
from cabriola.storage.signals import held_signals
from cabriola.training.config import TrainConfig
from cabriola.training.distributed.group import WorkerGroup
from cabriola.training.distributed.trainer import DistributedTrainer
from cabriola.training.selfplay.generators import borrowed_generators


class Order(enum.IntEnum):
    """What worker 0 is about to do."""

    START, ITERATE, SAVE, RESTORE, STOP = range(5)


class LeadTrainer(DistributedTrainer):
    """Worker 0's trainer. In its run, `ppo` means `generation`."""

    def __init__(self, config: TrainConfig, group: WorkerGroup, generation: str) -> None:
        group.exchange(Order.START)
        # Only this worker has read the folder, whose run may have begun with another default and `ppo`.
        group.gather_bytes(f"{config.reward} {generation}".encode())
        super().__init__(config, group)

    def iterate(self, callback: BaseCallback) -> bool:
        self.group.exchange(Order.ITERATE)
        return super().iterate(callback)

    def state_dict(self) -> dict[str, Tensor]:
        self.group.exchange(Order.SAVE)
        return super().state_dict()

    def restore(self, state: Mapping[str, Tensor], counters: Sequence[int]) -> None:
        self.group.exchange(Order.RESTORE)
        super().restore(state, counters)


def follow(config: TrainConfig, group: WorkerGroup) -> None:
    """Do as worker 0 does, without callbacks, evaluations or files, until it stops."""
    with borrowed_generators(config), torch_threads(config.threads), held_signals() as received_signal:
        if group.exchange() == Order.STOP:  # The run was finished already.
            return
        reward, generation = group.gather_bytes(b"")[0].decode().split()
        trainer = DistributedTrainer(config.model_copy(update={"reward": reward}).under(generation), group)
        no_callback = trainer.learner.attach(None)
        while (order := group.exchange(own_signal=received_signal())) != Order.STOP:
            if order == Order.ITERATE:
                trainer.iterate(no_callback)
            elif order == Order.SAVE:
                trainer.state_dict()
            else:
                trainer.restore({}, trainer.counters)
