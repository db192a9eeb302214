"""Past snapshots of the learner, to play against."""

import copy
from collections.abc import Iterable, Mapping
from typing import cast

import numpy as np
import torch
from torch import Tensor

from cabriola.agents.networks.model import Model
from cabriola.agents.networks.modules import Network
from cabriola.envs.jit import Array

_MEMORY_IN_GAMES = 200


class SnapshotPool:
    """Up to `size` copies of `learner`. Snapshots come up more often the more they still beat it."""

    def __init__(self, learner: Network, size: int) -> None:
        self._learner = learner
        self._networks = torch.nn.ModuleList(copy.deepcopy(learner).eval() for _ in range(size))
        self.models: list[Model] = [learner] * size
        """Each snapshot in the form that plays."""
        self.filled = min(size, 1)
        self.win_rates = np.full(size, 0.5)
        """A running mean of how often each snapshot does better than the learner, with ties as half."""
        self._seat_snapshots(range(size))

    def add_snapshot(self) -> None:
        """Copy the learner. A full pool gives up the snapshot that troubles the learner least."""
        slot = self.filled if self.filled < len(self.models) else int(self.win_rates.argmin())
        self._networks[slot].load_state_dict(self._learner.state_dict())
        self.win_rates[slot] = 0.5
        self.filled = max(self.filled, slot + 1)
        self._seat_snapshots([slot])

    def choose(self, rng: np.random.Generator) -> int:
        """Draw a snapshot's slot."""
        priorities = self.win_rates[: self.filled] ** 2 + 1e-3
        return int(rng.choice(self.filled, p=priorities / priorities.sum()))

    def record(self, slots: Array, margins: Array) -> None:
        """Take in finished games: the snapshot in each, and its result less the learner's."""
        for slot, result in zip(slots.tolist(), ((np.sign(margins) + 1) / 2).tolist(), strict=True):
            self.win_rates[slot] += (result - self.win_rates[slot]) / _MEMORY_IN_GAMES

    def state_dict(self) -> dict[str, Tensor]:
        weights = self._networks[: self.filled].state_dict()
        return {"win_rates": torch.tensor(self.win_rates[: self.filled]), **weights}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        weights = dict(state)
        win_rates = weights.pop("win_rates").numpy()
        self.filled = len(win_rates)
        self.win_rates[: self.filled] = win_rates
        self._networks[: self.filled].load_state_dict(weights)
        self._seat_snapshots(range(self.filled))

    def _seat_snapshots(self, slots: Iterable[int]) -> None:
        for slot in slots:
            self.models[slot] = cast(Network, self._networks[slot]).for_play()
