"""The parts of training that see the rivals' hidden cards. No checkpoint holds them."""

import torch
from torch import Tensor, nn

from cabriola.agents.networks.architectures import Layer, Outputs
from cabriola.agents.networks.modules import Network, linear

_CRITIC_WIDTH = 64


class PrivilegedCritic(nn.Module):
    """Corrects the network's own value by what the rivals' cards say. It starts with no correction."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        game, rivals = network.game, network.game.num_players() - 1
        features = game.feature_sets.get(network.feature_set or "")
        self._cards, self._card_size = game.max_chance_outcomes(), features.card_size if features else 0
        size = features.position_size if features else game.observation_layout.size
        self._own_size = size - self._cards * self._card_size
        inputs = 1 + self._own_size + rivals * (self._cards + self._card_size)
        self.layers = nn.Sequential(
            linear(Layer("first", inputs, _CRITIC_WIDTH)),
            nn.ReLU(inplace=True),
            linear(Layer("second", _CRITIC_WIDTH, _CRITIC_WIDTH)),
            nn.ReLU(inplace=True),
            linear(Layer("correction", _CRITIC_WIDTH, 1, gain=0)),
        )

    def forward(self, position: Tensor, hidden_cards: Tensor, values: Tensor) -> Tensor:
        """Where the position describes each card, the critic reads what it says of the rivals' true ones."""
        cards = position[:, self._own_size :].reshape(len(position), self._cards, self._card_size)
        parts = values[:, None], position[:, : self._own_size], hidden_cards, hidden_cards @ cards
        return values + self.layers(torch.cat([part.flatten(1) for part in parts], dim=1))[:, 0]


class HiddenCardsHead(nn.Module):
    """Predicts the rivals' cards: by the network's own belief if it has one, or else from its last layer.

    `sample` is any output of the network, which shows what it has.
    """

    def __init__(self, network: Network, sample: Outputs) -> None:
        super().__init__()
        self._is_public = network.has_belief
        if sample.belief is None:
            if sample.latent is None:
                raise ValueError(
                    "ppo.hidden_cards_coef needs your network to return its last hidden layer too"
                )
            outputs = (network.game.num_players() - 1) * network.game.max_chance_outcomes()
            self.logits = linear(Layer("logits", sample.latent.flatten(1).shape[1], outputs, gain=0.1))

    def forward(
        self, outputs: Outputs, hidden_cards: Tensor, own_cards: Tensor
    ) -> tuple[Tensor, Tensor | int]:
        """The log loss on the rivals' cards, and on the mover's if the belief about it is a public one."""
        if outputs.belief is None:
            logits = self.logits(outputs.latent.flatten(1).float()).view(hidden_cards.shape)
            return _log_loss(logits, hidden_cards), 0
        logits = outputs.belief.transpose(1, 2)
        own_loss = _log_loss(logits[:, :1], own_cards[:, None]) if self._is_public else 0
        return _log_loss(logits[:, 1:], hidden_cards), own_loss


def _log_loss(logits: Tensor, cards: Tensor) -> Tensor:
    """On one of a seat's cards, as a mean over the seats that hold any."""
    shares = cards / cards.sum(dim=2, keepdim=True).clamp(min=1)
    return -(shares * logits.log_softmax(dim=2)).sum() / shares.sum().clamp(min=1)
