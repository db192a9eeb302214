"""SOAP (Vyas and others, arXiv 2409.11321): Adam in the eigenbases of each layer's gradients.

A move scorer learns from the differences between moves that share most of their features. Those directions
are faint beside the rest, and Adam, which scales each weight alone, cannot single them out.
"""

from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM, _MEMORY = 0.9, 0.99
_EPSILON = 1e-6
_STEPS_A_BASIS = 20
_WIDEST = 1024
"""A side of a layer with more units than this is left unrotated, since its basis would cost too much."""


class Soap(torch.optim.Optimizer):
    """Trains `module`. A dense layer's weights and biases are one matrix, and any other tensor gets Adam."""

    def __init__(self, module: nn.Module, lr: float = 1e-3) -> None:
        super().__init__(module.parameters(), {"lr": lr})
        self._biases = {
            layer.weight: layer.bias
            for layer in module.modules()
            if isinstance(layer, nn.Linear)
            and all(isinstance(part, nn.Parameter) for part in (layer.weight, layer.bias))
        }
        self._merged = set(self._biases.values())

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        """Change every parameter that has a gradient."""
        (group,) = self.param_groups
        for parameter in group["params"]:
            if parameter in self._merged:
                continue
            is_layer = parameter in self._biases
            parts = (parameter, self._biases[parameter]) if is_layer else (parameter,)
            if all(part.grad is None for part in parts):
                continue
            columns = [torch.zeros_like(part) if part.grad is None else part.grad for part in parts]
            gradient = torch.column_stack(columns) if is_layer else columns[0].reshape(1, -1)
            change = _direction(gradient, self.state[parameter], rotates=is_layer)
            changes = (change[:, :-1], change[:, -1]) if is_layer else (change.view_as(parameter),)
            for part, own in zip(parts, changes, strict=True):
                if part.grad is not None:
                    part.sub_(own, alpha=group["lr"])


def _direction(gradient: Tensor, state: dict[str, Any], rotates: bool) -> Tensor:
    """Take in a matrix's gradient, and return its step for a learning rate of 1."""
    if not state:
        state.update(step=torch.zeros(()), mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
    step = int(state["step"].add_(1))
    mean = state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    if rotates:
        _follow_basis(state, "left", gradient, state["square"], step)
        _follow_basis(state, "right", gradient.T, state["square"].T, step)
    left, right = state.get("left_basis"), state.get("right_basis")
    if left is not None:
        gradient, mean = left.T @ gradient, left.T @ mean
    if right is not None:
        gradient, mean = gradient @ right, mean @ right
    square = state["square"].lerp_(gradient * gradient, 1 - _MEMORY)
    change = mean / (square / (1 - _MEMORY**step)).sqrt_().add_(_EPSILON).mul_(1 - _MOMENTUM**step)
    change = change if left is None else left @ change
    return change if right is None else change @ right.T


def _follow_basis(state: dict[str, Any], side: str, gradient: Tensor, square: Tensor, step: int) -> None:
    """Track how the rows of `gradient` vary together. A new basis takes the second moments along with it."""
    if len(gradient) > _WIDEST:
        return
    if step == 1:
        state[side] = gradient @ gradient.T
    else:
        state[side].addmm_(gradient, gradient.T, beta=_MEMORY, alpha=1 - _MEMORY)
    if step == 1 or step % _STEPS_A_BASIS == 0:
        # The run itself reports a gradient that is not finite.
        covariance = state[side].nan_to_num(0, 0, 0).cpu().double()
        basis = torch.linalg.eigh(covariance).eigenvectors.contiguous().to(gradient)
        if step > 1:
            square.copy_((basis.T @ state[f"{side}_basis"]).square() @ square)
        state[f"{side}_basis"] = basis
