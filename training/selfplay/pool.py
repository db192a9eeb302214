"""Past snapshots of the learner, to play against."""

import copy

import numpy as np
import torch
from torch import Tensor

from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.networks.modules import Network
from cabriola.envs.jit import Array

_MEMORY_IN_GAMES = 200


class SnapshotPool:
    """Snapshots come up more often the more they still beat the learner."""

    def __init__(self, learner: Network, size: int) -> None:
        self._learner = learner
        self.agents = [NetworkAgent(learner.game, copy.deepcopy(learner).eval()) for _ in range(size)]
        self.filled = min(size, 1)
        self.win_rates = np.full(size, 0.5)
        """A running mean of how often each snapshot outscores the learner, with ties as half."""

    def add_snapshot(self) -> None:
        """A full pool gives up the snapshot that troubles the learner least."""
        slot = self.filled if self.filled < len(self.agents) else int(self.win_rates.argmin())
        self.agents[slot].network.load_state_dict(self._learner.state_dict())
        self.win_rates[slot] = 0.5
        self.filled = max(self.filled, slot + 1)

    def choose(self, rng: np.random.Generator) -> int:
        priorities = self.win_rates[: self.filled] ** 2 + 1e-3
        return int(rng.choice(self.filled, p=priorities / priorities.sum()))

    def record(self, slots: Array, margins: Array) -> None:
        """Finished games: the snapshot in each, and its score less the learner's."""
        for slot, result in zip(slots, (np.sign(margins) + 1) / 2, strict=True):
            self.win_rates[slot] += (result - self.win_rates[slot]) / _MEMORY_IN_GAMES

    def state_dict(self) -> dict[str, Tensor]:
        networks = torch.nn.ModuleList(agent.network for agent in self.agents[: self.filled])
        return {"win_rates": torch.tensor(self.win_rates[: self.filled]), **networks.state_dict()}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        weights = dict(state)
        win_rates = weights.pop("win_rates").numpy()
        self.filled = len(win_rates)
        self.win_rates[: self.filled] = win_rates
        torch.nn.ModuleList(agent.network for agent in self.agents[: self.filled]).load_state_dict(weights)
