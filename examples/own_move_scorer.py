"""A move scorer of your own, on Cabriola's legal moves and their features.

cabriola train animouv-quick --import examples/own_move_scorer.py --set network=bilinear
"""

from torch import nn

from cabriola.agents import register_network
from cabriola.envs import Game


class Bilinear(nn.Module):
    """A move's logit is the product of its key and its position's query."""

    def __init__(self, game: Game, width: int = 32):
        super().__init__()
        sizes = game.move_features
        self.context = nn.Sequential(nn.Linear(sizes.position_size, width), nn.ReLU())
        self.query, self.value = nn.Linear(width, width), nn.Linear(width, 1)
        self.key = nn.Sequential(nn.Linear(sizes.move_size, width), nn.ReLU())

    def forward(self, position, features, owner):
        context = self.context(position)
        logits = (self.key(features) * self.query(context).index_select(0, owner)).sum(dim=1)
        return logits, self.value(context)[:, 0], context


register_network("bilinear", Bilinear, scores_moves=True)
