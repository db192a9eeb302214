"""What the workers of a run tell each other. Every worker must make the same calls, in the same order."""

from collections.abc import Mapping, Sequence

import numpy as np
import safetensors.torch
from torch import Tensor

from cabriola.envs.jit import Array


class Workers:
    """A lone worker, which has nobody to tell. `DistributedWorkers` overrides the first two methods."""

    rank = 0
    local_rank = 0
    """Its place among the workers of its own machine."""
    count = 1

    def average(self, tensor: Tensor) -> None:
        """Replace a tensor by its mean over the workers."""

    def gather_bytes(self, content: bytes) -> list[bytes]:
        """Every worker's bytes, in order of rank."""
        return [content]

    def gather(self, numbers: Array | Sequence[float]) -> list[Array]:
        """Every worker's array of numbers, as float64. Only their first axes may differ."""
        own = np.asarray(numbers, np.float64)
        return [np.frombuffer(each).reshape(-1, *own.shape[1:]) for each in self.gather_bytes(own.tobytes())]

    def gather_tensors(self, tensors: Mapping[str, Tensor]) -> list[dict[str, Tensor]]:
        """Every worker's named tensors, on the CPU."""
        copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
        return [safetensors.torch.load(each) for each in self.gather_bytes(safetensors.torch.save(copies))]

    def share_of(self, total: int) -> int:
        """This worker's part of a number of games."""
        return (total + self.count - 1 - self.rank) // self.count
