"""Networks that give a probability to each legal move, and a value to the position."""

import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from cabriola.agents.networks.registry import USER_NETWORKS
from cabriola.envs import Game
from cabriola.envs.checks import brief, unknown, whole_number
from cabriola.envs.jit import Array
from cabriola.envs.moves import Moves, list_moves, move_features

MAX_LAYERS = 16
MAX_WIDTH = 8192
MAX_PARAMETERS = 100_000_000


class Inputs(NamedTuple):
    """`Moves` as tensors: the arguments of a network."""

    position: Tensor
    features: Tensor
    action: Tensor
    owner: Tensor


class Network(nn.Module):
    """Maps `Inputs` to the log-probability of each legal move and the value of each position."""

    def __init__(self, game: Game) -> None:
        super().__init__()
        self.game = game
        self.spec: dict[str, Any] = {}
        """The name and options that build it again."""
        self.reward = "score"
        """The reward that its values are in."""

    def list_moves(self, observation: Array, mask: Array, threads: int = 1) -> Moves:
        return list_moves(self.game, observation, mask)

    def inputs(self, moves: Moves) -> Inputs:
        device = next(self.parameters()).device
        arrays = moves.position, moves.features, moves.action, moves.owner
        return Inputs(*(torch.from_numpy(array).to(device) for array in arrays))

    @torch.inference_mode()
    def judge(self, moves: Moves) -> tuple[Array, Array]:
        """Log-probabilities and values as arrays, without gradients."""
        log_probabilities, values = self(*self.inputs(moves))
        return log_probabilities.cpu().numpy(), values.cpu().numpy()


class MoveScorer(Network):
    """Scores every legal move with the same small network, from the game's move features."""

    def __init__(self, game: Game, hidden: Sequence[int] = (64, 64)) -> None:
        super().__init__(game)
        if game.move_features is None:
            raise ValueError(f"{game.title} has no move features: use the network 'mlp'")
        hidden, context = _checked_widths(hidden), max(64, *_checked_widths(hidden))
        self.position = _layers(game.move_features.position_size, context, context)
        self.position_value = _linear(context, 1, gain=1)
        self.position_bias = _linear(context, hidden[0], gain=0.5)
        self.move = _linear(game.move_features.move_size, hidden[0])
        self.body = _layers(*hidden)
        self.head = _linear(hidden[-1], 2, gain=0.01)

    def list_moves(self, observation: Array, mask: Array, threads: int = 1) -> Moves:
        return move_features(self.game, observation, mask, threads)

    def forward(
        self, position: Tensor, features: Tensor, action: Tensor, owner: Tensor
    ) -> tuple[Tensor, Tensor]:
        context = self.position(_padded(position))
        first = self.move(_padded(features)).add_(self.position_bias(context).index_select(0, _padded(owner)))
        logits, outlooks = self.head(self.body(first.relu_()))[: owner.shape[0]].float().unbind(1)
        log_probabilities = _log_softmax(logits, owner, position)
        # A position is worth what its likely moves lead to.
        expected = log_probabilities.detach().exp() * outlooks
        values = self.position_value(context)[: position.shape[0], 0].float()
        return log_probabilities, values.index_add(0, owner, expected)


class DenseNetwork(Network):
    """Wraps a module that maps observations to a logit for every action, and a value."""

    def __init__(self, game: Game, module: nn.Module) -> None:
        super().__init__(game)
        self.module = module

    def forward(
        self, position: Tensor, features: Tensor, action: Tensor, owner: Tensor
    ) -> tuple[Tensor, Tensor]:
        logits, values = self.module(position)
        actions = self.game.num_distinct_actions()
        if logits.shape != (position.shape[0], actions) or values.numel() != position.shape[0]:
            raise ValueError(
                f"a network must return logits of shape (batch, {actions}) and values of shape (batch,), "
                f"not {tuple(logits.shape)} and {tuple(values.shape)}"
            )
        legal_logits = logits.flatten().index_select(0, owner * actions + action)
        return _log_softmax(legal_logits.float(), owner, position), values.float().flatten()


class Mlp(nn.Module):
    def __init__(self, game: Game, hidden: Sequence[int] = (256, 256)) -> None:
        super().__init__()
        hidden = _checked_widths(hidden)
        self.body = _layers(game.observation_layout.size, *hidden)
        self.logits = _linear(hidden[-1], game.num_distinct_actions(), gain=0.01)
        self.value = _linear(hidden[-1], 1, gain=1)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        latent = self.body(observation)
        return self.logits(latent), self.value(latent)


def build_network(game: Game, spec: Mapping[str, Any]) -> Network:
    """A fresh network from `{"name": ..., **options}`."""
    options = dict(spec)
    name = options.pop("name", None)
    factories: dict[str, Callable[..., nn.Module]] = {"move_scorer": MoveScorer, "mlp": Mlp, **USER_NETWORKS}
    if not isinstance(name, str) or name not in factories:
        raise ValueError(f"{unknown('network', name, factories)}. Your own need register_network first")
    try:
        inspect.signature(factories[name]).bind(game, **options)
    except TypeError as error:
        raise ValueError(f"the network {name!r} does not take these options: {error}") from None
    with torch.device("meta"):  # Count the weights before any memory goes to them.
        size = sum(weights.numel() for weights in factories[name](game, **options).parameters())
    if size > MAX_PARAMETERS:
        raise ValueError(f"the network has {size:,} parameters, past the limit of {MAX_PARAMETERS:,}")
    module = factories[name](game, **options)
    network = module if isinstance(module, Network) else DenseNetwork(game, module)
    network.spec = dict(spec)
    return network


def _padded(rows: Tensor) -> Tensor:
    """The CPU's bfloat16 products are compiled for each new shape, so they get only a few lengths."""
    if not torch.is_autocast_enabled("cpu"):
        return rows
    step = max(32, 1 << max(len(rows).bit_length() - 3, 0))
    dtype = torch.bfloat16 if rows.is_floating_point() else rows.dtype
    padded = rows.new_empty((len(rows) + -len(rows) % step, *rows.shape[1:]), dtype=dtype)
    padded[: len(rows)], padded[len(rows) :] = rows, 0
    return padded


def _log_softmax(logits: Tensor, owner: Tensor, position: Tensor) -> Tensor:
    """Over each position's own moves."""
    zeros = logits.new_zeros(position.shape[0])
    highest = zeros.scatter_reduce(0, owner, logits.detach(), "amax", include_self=False)
    shifted = logits - highest.index_select(0, owner)
    # Below the floor a move never gets played, and its gradients would be slow subnormal numbers.
    shifted = shifted.clamp(min=-30)
    return shifted - zeros.index_add(0, owner, shifted.exp()).log().index_select(0, owner)


def _checked_widths(hidden: Any) -> list[int]:
    if not isinstance(hidden, list | tuple) or not 1 <= len(hidden) <= MAX_LAYERS:
        raise ValueError(f"hidden must be a list of 1 to {MAX_LAYERS} layer widths, not {brief(hidden)}")
    return [whole_number("each width in hidden", width, 1, MAX_WIDTH) for width in hidden]


def _linear(inputs: int, outputs: int, gain: float = 2**0.5) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=gain / inputs**0.5)
    nn.init.zeros_(layer.bias)
    return layer


def _layers(*widths: int) -> nn.Sequential:
    pairs = itertools.pairwise(widths)
    return nn.Sequential(*(layer for pair in pairs for layer in (_linear(*pair), nn.ReLU(inplace=True))))
