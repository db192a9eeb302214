"""The global random generators, which a run borrows. Networks and users' own code draw from them."""

import contextlib
import random
import threading
from collections.abc import Iterator

import numpy as np
import torch

from cabriola.agents.networks.registry import USER_NETWORKS
from cabriola.training.config import TrainConfig
from cabriola.training.config.learners import USER_LEARNERS

_TURN = threading.RLock()


@contextlib.contextmanager
def borrowed_generators(config: TrainConfig) -> Iterator[None]:
    """Wait until no other thread's run has them, and after the block put them back as they were."""
    gpus = range(0 if config.device == "cpu" else torch.cuda.device_count())
    with _TURN, torch.random.fork_rng(gpus, device_type="cuda"), contextlib.ExitStack() as stack:
        if _borrows_all(config):
            stack.callback(random.setstate, random.getstate())
            stack.callback(np.random.set_state, np.random.get_state(legacy=False))
        yield


def seed_generators(config: TrainConfig, seed: int, device: torch.device) -> None:
    """Seed those that `borrowed_generators` puts back."""
    if device.type == "cpu":
        torch.default_generator.manual_seed(seed)
    else:
        torch.manual_seed(seed)
    if _borrows_all(config):
        random.seed(seed)
        np.random.seed(seed % 2**32)


def _borrows_all(config: TrainConfig) -> bool:
    """Only users' code draws from Python's and NumPy's, and a threaded search may be using them meanwhile."""
    has_own_code = (
        config.network.name in USER_NETWORKS
        or config.learner.name in USER_LEARNERS
        or not all(ref.is_built_in for ref in config.agents.values())
    )
    return has_own_code or threading.current_thread() is threading.main_thread()
