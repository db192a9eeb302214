"""The running average of a network's weights, which `ppo.average_steps` puts in checkpoints."""

import torch
from torch import nn


@torch.no_grad()
def move_average(average: nn.Module, latest: nn.Module, share: float) -> None:
    """Move the weights of `average` so far towards those of `latest`."""
    targets = latest.state_dict()
    for name, tensor in average.state_dict().items():
        target = targets[name]
        if tensor.is_floating_point():  # An infinite buffer must stay as it is.
            target = torch.where(tensor.isfinite(), tensor.lerp(target, share), target)
        tensor.copy_(target)
