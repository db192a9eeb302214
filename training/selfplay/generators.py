"""The global random generators, which a run borrows. Networks and users' own code draw from them."""

import contextlib
import random
import threading
from collections.abc import Iterator

import numpy as np
import torch

from cabriola.agents.networks.registry import USER_NETWORKS
from cabriola.agents.registry import USER_AGENTS, named_objects
from cabriola.training.config.learners import USER_LEARNERS

_TURN = threading.RLock()


@contextlib.contextmanager
def borrowed_generators(device: str = "cpu") -> Iterator[None]:
    """Wait until no other thread's run has them, and after the block put them back as they were."""
    gpus = range(0 if device == "cpu" else torch.cuda.device_count())
    with _TURN, torch.random.fork_rng(gpus, device_type="cuda"), contextlib.ExitStack() as stack:
        if _borrows_all():
            stack.callback(random.setstate, random.getstate())
            stack.callback(np.random.set_state, np.random.get_state(legacy=False))
        yield


def seed_generators(seed: int, device: torch.device) -> None:
    """Seed those that `borrowed_generators` puts back."""
    if device.type == "cpu":
        torch.default_generator.manual_seed(seed)
    else:
        torch.manual_seed(seed)
    if _borrows_all():
        random.seed(seed)
        np.random.seed(seed % 2**32)


def _borrows_all() -> bool:
    """Only users' code draws from Python's and NumPy's, and a threaded search may be using them meanwhile."""
    has_own_code = USER_AGENTS or named_objects() or USER_NETWORKS or USER_LEARNERS
    return bool(has_own_code) or threading.current_thread() is threading.main_thread()
