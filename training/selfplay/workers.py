"""All that self-play knows of other workers. `training/distributed/` has the group that reaches them."""

from torch import Tensor


class Workers:
    """One worker's place among those of its run. This one is alone."""

    rank = 0
    local_rank = 0
    """Its place among the workers of its own machine."""
    count = 1

    def average(self, tensor: Tensor) -> None:
        """Replace a tensor by its mean over the workers."""

    def share_of(self, total: int) -> int:
        """This worker's part of a number of games."""
        return (total + self.count - 1 - self.rank) // self.count
