"""A move scorer of your own, on Cabriola's legal moves and any set of their features.

cabriola train animouv-quick --import examples/own_move_scorer.py --set network=bilinear

Add `--set network.features=v1` for the features that `ppo` reads.
"""

import torch
from torch import nn

from cabriola.agents import register_network
from cabriola.envs import Game


class Bilinear(nn.Module):
    """A move's logit is the product of its key and its position's query."""

    def __init__(self, game: Game, width: int = 32, features: str = "v0"):
        super().__init__()
        sizes, self.cards = game.feature_sets[features], game.max_chance_outcomes()
        self.plain = sizes.move_size - sizes.card_sets
        self.context = nn.Sequential(nn.Linear(sizes.position_size, width), nn.ReLU())
        self.query, self.value = nn.Linear(width, width), nn.Linear(width, 1)
        self.key = nn.Sequential(nn.Linear(self.plain + sizes.card_sets * self.cards, width), nn.ReLU())

    def forward(self, position, features, owner):
        sets = features[:, self.plain :, None].long()  # Each has one bit a card.
        members = (sets >> torch.arange(self.cards, device=sets.device)) & 1
        keys = self.key(torch.cat([features[:, : self.plain], members.flatten(1)], dim=1))
        context = self.context(position)
        logits = (keys * self.query(context).index_select(0, owner)).sum(dim=1)
        return logits, self.value(context)[:, 0], context


register_network("bilinear", Bilinear, scores_moves=True)
