"""Networks as torch modules: the built-in ones, and users' own."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from cabriola.agents.networks.architectures import Architecture, Layer, Outputs
from cabriola.agents.networks.compiled import CompiledNetwork
from cabriola.agents.networks.model import Model
from cabriola.agents.networks.registry import call_factory, check_size, is_built_in, scorer_features
from cabriola.agents.networks.torch_primitives import TorchPrimitives
from cabriola.agents.networks.torch_threads import threads_for
from cabriola.envs import Game
from cabriola.envs.jit import Array
from cabriola.envs.moves import Moves, features_of


class Inputs(NamedTuple):
    """`Moves` as tensors: the arguments of a network."""

    position: Tensor
    """One row a position: its features, or the observation."""
    features: Tensor
    """One row a legal move."""
    action: Tensor
    """Each move's action."""
    owner: Tensor
    """Each move's position."""


class Network(nn.Module, Model):
    """Maps `Inputs` to the log-probability of each legal move and the value of each position."""

    def __init__(self, game: Game, spec: Mapping[str, Any]) -> None:
        super().__init__()
        self.game, self.spec = game, dict(spec)

    def forward(
        self, position: Tensor, features: Tensor, action: Tensor, owner: Tensor, memory: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """`memory` is what `remember` gave for these positions. Without it, each is its seat's first."""
        if memory is None and self.memory_size:
            memory = self.remember(position, position.new_zeros((position.shape[0], self.memory_size)))
        return self.outputs(Inputs(position, features, action, owner), memory)[:2]

    def outputs(self, inputs: Inputs, memory: Tensor | None) -> Outputs:
        """What `forward` gives, and what lies behind it."""
        raise NotImplementedError

    def remember(self, position: Tensor, memory: Tensor, follows: Array | None = None) -> Tensor:
        """`next_memory`, on tensors and with gradients."""
        raise NotImplementedError

    def for_play(self) -> Model:
        """The quickest model with the present weights. It may be this one, and may not see later changes."""
        return self

    def inputs(self, moves: Moves) -> Inputs:
        """The moves as tensors, on the network's device."""
        arrays = moves.position, moves.features, moves.action, moves.owner
        device = next(self.parameters()).device
        return Inputs(*(torch.from_numpy(array).to(device) for array in arrays))

    def tensor(self, array: Array) -> Tensor:
        """An array on the network's device."""
        return torch.from_numpy(array).to(next(self.parameters()).device)

    @torch.inference_mode()
    def infer(self, moves: Moves, memory: Array | None = None) -> tuple[Array, Array]:
        with threads_for(len(moves.position)):
            log_probabilities, values = self(
                *self.inputs(moves), None if memory is None else self.tensor(memory)
            )
        return log_probabilities.cpu().numpy(), values.cpu().numpy()

    @torch.inference_mode()
    def next_memory(self, position: Array, memory: Array, follows: Array | None = None) -> Array:
        with threads_for(len(position)):
            return self.remember(self.tensor(position), self.tensor(memory), follows).cpu().numpy()

    def weights(self) -> dict[str, Array]:
        tensors = {name: tensor.detach().cpu() for name, tensor in self.state_dict().items()}
        return {name: (t.float() if t.dtype == torch.bfloat16 else t).numpy() for name, t in tensors.items()}


class BuiltInNetwork(Network):
    """An `Architecture`, with a `Linear` for each of its layers."""

    def __init__(self, game: Game, spec: Mapping[str, Any]) -> None:
        super().__init__(game, spec)
        self.architecture: Architecture = call_factory(game, spec)
        self.feature_set, self.memory_size = self.architecture.feature_set, self.architecture.memory_size
        for layer in self.architecture.layers:
            *path, name = layer.name.split(".")
            parent: nn.Module = self
            for part in path:
                if not hasattr(parent, part):
                    parent.add_module(part, nn.ModuleDict())
                parent = parent.get_submodule(part)
            parent.add_module(name, linear(layer))

    def outputs(self, inputs: Inputs, memory: Tensor | None) -> Outputs:
        ops = TorchPrimitives(self, inputs.position, inputs.action, inputs.owner)
        return self.architecture.outputs(ops, inputs.position, inputs.features, memory)

    def remember(self, position: Tensor, memory: Tensor, follows: Array | None = None) -> Tensor:
        return self.architecture.remember(TorchPrimitives(self, position), position, memory, follows)

    @torch.inference_mode()
    def _belief_logits(self, position: Array, memory: Array | None) -> Array:
        rows, remembered = self.tensor(position), None if memory is None else self.tensor(memory)
        return self.architecture.belief(TorchPrimitives(self, rows), rows, remembered).cpu().numpy()

    def for_play(self) -> Model:
        if not next(self.parameters()).is_cpu:
            return self
        return CompiledNetwork(self.game, self.spec, self.weights(), self.reward)


class UserNetwork(Network):
    """Wraps a user's module, as `register_network` describes it."""

    def __init__(self, game: Game, spec: Mapping[str, Any], module: nn.Module) -> None:
        super().__init__(game, spec)
        self.module, self.feature_set = module, scorer_features(spec)

    @property
    def has_belief(self) -> bool:
        return False

    def outputs(self, inputs: Inputs, memory: Tensor | None) -> Outputs:
        position, features, action, owner = inputs
        if self.feature_set is None:
            logits, values, *latent = self.module(position)
            actions = self.game.num_distinct_actions()
            fits, wanted = logits.shape == (position.shape[0], actions), f"(batch, {actions})"
        else:
            logits, values, *latent = self.module(position, features, owner)
            fits, wanted = logits.numel() == owner.shape[0], "(moves,)"
        if not fits or values.numel() != position.shape[0]:
            raise ValueError(
                f"a network must return logits of shape {wanted} and values of shape (batch,), "
                f"not {tuple(logits.shape)} and {tuple(values.shape)}"
            )
        ops = TorchPrimitives(self, position, action, owner)
        logits = ops.legal(logits) if self.feature_set is None else logits.reshape(-1, 1)
        return Outputs(*ops.policy(logits.float(), values.float().reshape(-1, 1)), *latent[:1])


def build_network(game: Game, spec: Mapping[str, Any]) -> Network:
    """A network with fresh weights, from `{"name": ..., **options}`."""
    if is_built_in(spec):
        return BuiltInNetwork(game, spec)
    if (feature_set := scorer_features(spec)) is not None:
        features_of(game, feature_set)
    with torch.device("meta"):  # Count the weights before any memory goes to them.
        check_size(sum(weights.numel() for weights in call_factory(game, spec).parameters()))
    return UserNetwork(game, spec, call_factory(game, spec))


def as_network(model: Model) -> Network:
    """The model as a torch module: itself, or a new one with a compiled network's weights."""
    if isinstance(model, Network):
        return model
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):  # The user's random stream stays.
        network = BuiltInNetwork(model.game, model.spec)
    network.load_state_dict({name: torch.from_numpy(array) for name, array in model.weights().items()})
    network.reward = model.reward
    return network.eval()


def linear(layer: Layer) -> nn.Linear:
    """A layer with its first weights."""
    module = nn.Linear(layer.inputs, layer.outputs)
    nn.init.normal_(module.weight, std=layer.gain / layer.inputs**0.5)
    with torch.no_grad():
        module.bias.copy_(torch.tensor(layer.biases or 0.0))
    return module
