"""One step of gradient descent, for one worker or several."""

from collections.abc import Sequence

import torch
from torch import Tensor

from cabriola.training.selfplay.workers import Workers


class GradientDescent:
    """Keeps all gradients in one flat tensor, so that the workers average them in one message."""

    def __init__(self, optimizers: Sequence[torch.optim.Optimizer], workers: Workers) -> None:
        self.optimizers, self._workers = optimizers, workers
        groups = [
            [p for group in each.param_groups for p in group["params"] if p.requires_grad]
            for each in optimizers
        ]
        self._parameters = [parameter for group in groups for parameter in group]
        sizes = [parameter.numel() for parameter in self._parameters]
        self._flat = self._parameters[0].new_zeros(sum(sizes))
        self._views = [
            part.view_as(p) for part, p in zip(self._flat.split(sizes), self._parameters, strict=True)
        ]
        self._by_optimizer = self._flat.split([sum(p.numel() for p in group) for group in groups])

    def step(self, loss: Tensor, max_norm: float) -> None:
        """Follow the loss's gradients, with each optimiser's scaled down to `max_norm` if they are longer."""
        self._flat.zero_()
        for parameter, view in zip(self._parameters, self._views, strict=True):
            parameter.grad = view
        loss.backward()
        self._workers.average(self._flat)
        for optimizer, gradients in zip(self.optimizers, self._by_optimizer, strict=True):
            gradients *= (max_norm / (torch.linalg.vector_norm(gradients) + 1e-6)).clamp(max=1)
            optimizer.step()
