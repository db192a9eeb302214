"""The network's outputs for a minibatch, and the optimiser's step that a loss on them asks for.

torch does both for any network. For small built-in ones, kernels do the same several times faster.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from cabriola.agents.networks.architectures import Outputs
from cabriola.agents.networks.backward import PackedWeights, Tape
from cabriola.agents.networks.modules import BuiltInNetwork, Network
from cabriola.envs.jit import Array
from cabriola.envs.jit.threads import in_parallel
from cabriola.training.selfplay.rollout import Minibatch
from cabriola.training.selfplay.workers import Workers

_MOST_COMPILED_WEIGHTS = 250_000
"""Past this, torch's own products are the faster."""
_SMALLEST_PART, _LARGEST_PART = 128, 512
"""The positions of a minibatch that one thread takes through the kernels at a time."""
_MOMENTS = ("exp_avg", "exp_avg_sq", "mean", "square")
"""Their names in Adam's state, and in SOAP's."""


def step_optimizer(
    module: nn.Module, optimizer: torch.optim.Optimizer, max_norm: float, workers: Workers
) -> None:
    """Follow the workers' mean gradients, scaled down to `max_norm` if they are longer, and clear them."""
    parameters = list(module.parameters())
    if workers.count > 1:
        flat = parameters_to_vector(torch.zeros_like(p) if p.grad is None else p.grad for p in parameters)
        workers.average(flat)
        for parameter, part in zip(parameters, _shaped_like(parameters, flat), strict=True):
            parameter.grad = part if parameter.requires_grad else None
    torch.nn.utils.clip_grad_norm_(parameters, max_norm)
    optimizer.step()
    module.zero_grad()


def zero_subnormal_moments(optimizer: torch.optim.Optimizer) -> None:
    """Those of a dead unit would decay into subnormal numbers, which are slow, and stay there."""
    for state in optimizer.state.values():
        for name in _MOMENTS:
            if isinstance(moment := state.get(name), Tensor):
                moment.masked_fill_(moment.abs() < torch.finfo(torch.float32).tiny, 0)


def _shaped_like(tensors: Sequence[Tensor], flat: Tensor) -> list[Tensor]:
    parts = flat.split([tensor.numel() for tensor in tensors])
    return [part.view_as(tensor) for part, tensor in zip(parts, tensors, strict=True)]


def _has_hooks(network: nn.Module) -> bool:
    """Only autograd calls them. torch has no public way to ask."""
    return any(p._backward_hooks for p in network.parameters()) or any(
        module._forward_hooks or module._backward_hooks for module in network.modules()
    )


class TorchDescent:
    """Trains `network` by `optimizer` and autograd, with products in bfloat16 if asked."""

    def __init__(
        self, network: Network, optimizer: torch.optim.Optimizer, workers: Workers, bfloat16: bool
    ) -> None:
        self._network, self._optimizer, self._workers, self._bfloat16 = network, optimizer, workers, bfloat16

    def outputs(self, batch: Minibatch) -> Outputs:
        """The network's outputs, with gradients."""
        position, memory = batch.inputs.position, batch.memory
        with torch.autocast(position.device.type, torch.bfloat16, self._bfloat16):
            if memory is not None:
                memory = self._network.remember(position, memory, batch.follows)
            return self._network.outputs(batch.inputs, memory)

    def step(self, max_norm: float) -> None:
        """Take the step, once a loss on the latest outputs has run backward."""
        step_optimizer(self._network, self._optimizer, max_norm, self._workers)


class CompiledDescent:
    """The same with the network's passes in kernels, which read a packed copy of the weights."""

    def __init__(self, network: BuiltInNetwork, workers: Workers, threads: int) -> None:
        self._network, self._workers, self._threads = network, workers, threads
        self._weights = PackedWeights(network.architecture)

    @staticmethod
    def suits(network: Network, optimizer: torch.optim.Optimizer) -> bool:
        """Whether the optimiser trains all of a small built-in network, on the CPU and without hooks."""
        parameters, (group, *other_groups) = list(network.parameters()), optimizer.param_groups
        return (
            isinstance(network, BuiltInNetwork)
            and sum(p.numel() for p in parameters) <= _MOST_COMPILED_WEIGHTS
            and all(p.is_cpu and p.requires_grad for p in parameters)
            and not _has_hooks(network)
            and len(group["params"]) == len(parameters)
            and not other_groups
        )

    def begin(self, optimizer: torch.optim.Optimizer) -> None:
        """Start an update by `optimizer`, from the weights that the network has now."""
        self._optimizer, self._parameters = optimizer, list(self._network.parameters())
        self._pack_weights()

    def outputs(self, batch: Minibatch) -> Outputs:
        """The outputs are leaves to autograd. `step` takes their gradients on through the kernels."""
        self._passes = self._on_threads(functools.partial(self._forward, batch), _parts(batch.follows))
        by_output = zip(*(outputs for _, outputs in self._passes), strict=True)
        self._leaves = Outputs(
            *(
                x[0] if x[0] is None else torch.from_numpy(np.concatenate(x)).requires_grad_()
                for x in by_output
            )
        )
        return self._leaves

    def step(self, max_norm: float) -> None:
        """Take the step, once a loss on the latest outputs has run backward."""
        gradients = torch.from_numpy(sum(self._on_threads(self._backward, range(len(self._passes)))))
        self._workers.average(gradients)
        gradients *= min(max_norm / (float(torch.linalg.vector_norm(gradients)) + 1e-6), 1)
        for parameter, part in zip(self._parameters, _shaped_like(self._parameters, gradients), strict=True):
            parameter.grad = part
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._pack_weights()

    def _forward(self, batch: Minibatch, part: slice) -> tuple[Tape, Outputs]:
        architecture, moves, memory = self._network.architecture, batch.moves.part(part), None
        tape = Tape(self._weights, moves)
        if batch.memory is not None:
            memory = architecture.remember(
                tape, moves.position, batch.memory.numpy()[part], batch.follows[part]
            )
        return tape, architecture.outputs(tape, moves.position, moves.features, memory)

    def _backward(self, part: int) -> Array:
        (tape, results), given = self._passes[part], []
        for index, (result, leaf) in enumerate(zip(results, self._leaves, strict=True)):
            if leaf is not None and leaf.grad is not None:
                start = sum(len(earlier[index]) for _, earlier in self._passes[:part])
                given.append((result, leaf.grad.numpy()[start : start + len(result)]))
        return tape.run_backward(given)

    def _on_threads(self, work: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
        shares = in_parallel(lambda start, stop: [*map(work, parts[start:stop])], len(parts), self._threads)
        return list(itertools.chain(*shares))

    def _pack_weights(self) -> None:
        self._weights.load(parameters_to_vector(self._parameters).detach().numpy())


def _parts(follows: Array) -> list[slice]:
    """Nearly equal parts of a minibatch, none of which cuts a seat's run of decisions.

    Their number is a power of two. It does not depend on the threads, so the sum of their gradients doesn't.
    """
    doublings = max((len(follows) - 1) // _LARGEST_PART, len(follows) >= 2 * _SMALLEST_PART).bit_length()
    cuts = np.append(np.flatnonzero(~follows), len(follows))
    bounds = np.unique(cuts[cuts.searchsorted(np.linspace(0, len(follows), 2**doublings + 1))])
    return list(itertools.starmap(slice, itertools.pairwise(bounds)))
