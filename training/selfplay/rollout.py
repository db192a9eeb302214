"""A rollout buffer for turn-based games, which keeps only the learner's decisions and their legal moves."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples

from cabriola.agents.networks.modules import Network
from cabriola.envs.jit import Array
from cabriola.envs.moves import Moves
from cabriola.training.selfplay.advantages import per_seat_advantages


class MoveStore:
    """A growing list of positions and moves. It outlives a rollout, since fresh memory is slow to touch."""

    def __init__(self) -> None:
        self._arrays: list[Array] = []
        self.clear()

    def clear(self) -> None:
        self._positions = self._moves = 0

    def add(self, moves: Moves) -> None:
        additions = moves._replace(starts=moves.starts + self._moves)
        self._arrays = self._arrays or [rows[:0] for rows in additions]
        for i, start in enumerate((self._positions, self._moves, self._moves, self._positions)):
            stored, end = self._arrays[i], start + len(additions[i])
            if end > len(stored):
                self._arrays[i] = np.empty((end * 3 // 2, *stored.shape[1:]), stored.dtype)
                self._arrays[i][:start] = stored[:start]
            self._arrays[i][start:end] = additions[i]
        self._positions += len(moves.position)
        self._moves += len(moves.action)

    def select(self, positions: Array) -> Moves:
        return Moves(*self._arrays).select(positions)


class SeatRolloutBuffer:
    """What `MaskablePPO.train` reads from a buffer: `get`, `values` and `returns`."""

    def __init__(self, network: Network, n_steps: int, num_envs: int) -> None:
        self._network, self._moves = network, MoveStore()
        shape = n_steps, num_envs
        self._player, self._action = np.zeros((2, *shape), np.int64)
        self._value, self._log_probability = np.zeros((2, *shape), np.float32)
        self._learner_moved, self._done = np.zeros((2, *shape), np.bool_)
        self._reward = np.zeros((*shape, network.game.num_players()), np.float32)

    def start(self, rng: np.random.Generator) -> None:
        """Empty the buffer. `rng` will shuffle its minibatches."""
        self._rng = rng
        self._moves.clear()
        self._learner_moved[:], self._value[:] = False, 0

    def add_decisions(
        self, step: int, games: Array, moves: Moves, action: Array, log_probability: Array, value: Array
    ) -> None:
        """The learner's decisions at one step, in the listed games."""
        self._moves.add(moves)
        self._learner_moved[step, games] = True
        self._action[step, games], self._value[step, games] = action, value
        self._log_probability[step, games] = log_probability

    def add_results(self, step: int, player: Array, reward: Array, done: Array) -> None:
        """What that step brought in every game, whoever moved."""
        self._player[step], self._reward[step], self._done[step] = player, reward, done

    def finish(self, gamma: float, gae_lambda: float) -> None:
        advantage, known = per_seat_advantages(
            self._player, self._value, self._reward, self._done, gamma, gae_lambda
        )
        usable = known & self._learner_moved
        self.values, self.advantages = self._value[usable], advantage[usable]
        self.returns = self.values + self.advantages
        self._actions, self._log_probabilities = self._action[usable], self._log_probability[usable]
        self._positions = np.flatnonzero(known[self._learner_moved])

    def __len__(self) -> int:
        return len(self.values)

    def get(self, batch_size: int) -> Iterator[Any]:
        """Shuffled minibatches of equal size. None has a single sample, whose advantage would be NaN."""
        count = min(-(-len(self) // batch_size), len(self) // 2)
        columns = self._actions, self.values, self._log_probabilities, self.advantages, self.returns
        for samples in np.array_split(self._rng.permutation(len(self)), count):
            inputs = self._network.inputs(self._moves.select(self._positions[samples]))
            tensors = [torch.from_numpy(column[samples]).to(inputs.position.device) for column in columns]
            yield MaskableRolloutBufferSamples(inputs, *tensors, None)  # type: ignore[arg-type, call-arg]
