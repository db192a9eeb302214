"""The networks' primitives in torch, for training."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cabriola.agents.networks.architectures import CARDS_A_GROUP, LEAST_FORGETTING, LOWEST_LOG_ODDS, Stack
from cabriola.envs.jit import Array

_NARROW = 4


class TorchPrimitives:
    """See `Primitives`. `module` holds the layers, and `owner` gives each move's position."""

    def __init__(self, module: nn.Module, position: Tensor, action: Any = None, owner: Any = None) -> None:
        self._module, self._position, self._action, self._owner = module, position, action, owner

    def dense(self, stack: Stack, rows: Tensor, plus: Tensor | None = None) -> Tensor:
        if not torch.is_autocast_enabled(rows.device.type):
            return self._layers(stack, rows, plus, self._owner)
        # A narrow last layer costs little, and in bfloat16 its logits would be far from those that played.
        wide = stack if stack[-1].outputs > _NARROW else stack[:-1]
        if wide:
            owner = None if plus is None else _padded(self._owner)
            rows = self._layers(wide, _padded(rows), plus, owner)[: len(rows)]
        with torch.autocast(rows.device.type, enabled=False):
            return self._layers(stack[len(wide) :], rows.float(), None, None)

    def _layers(self, stack: Stack, rows: Tensor, plus: Tensor | None, owner: Any) -> Tensor:
        for layer in stack:
            rows = self._module.get_submodule(layer.name)(rows)
            if plus is not None:
                rows, plus = rows.add_(plus.index_select(0, owner)), None
            if layer.relu:
                rows = rows.relu_()
        return rows

    def join(self, *parts: Tensor) -> Tensor:
        return torch.cat([part.reshape(*parts[0].shape[:-1], -1) for part in parts], dim=-1)

    def legal(self, logits: Tensor) -> Tensor:
        return logits.flatten().index_select(0, self._owner * logits.shape[1] + self._action)[:, None]

    def policy(self, scores: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        (logits, *outlooks), values = scores.unbind(dim=1), values[:, 0]
        owner, zeros = self._owner, logits.new_zeros(self._position.shape[0])
        highest = zeros.scatter_reduce(0, owner, logits.detach(), "amax", include_self=False)
        shifted = (logits - highest.index_select(0, owner)).clamp(min=LOWEST_LOG_ODDS)
        log_probabilities = shifted - zeros.index_add(0, owner, shifted.exp()).log().index_select(0, owner)
        if outlooks:
            values = values.index_add(0, owner, log_probabilities.detach().exp() * outlooks[0])
        return log_probabilities, values

    def pool(self, blocks: Tensor) -> Tensor:
        return blocks.sum(dim=1)

    def weigh_cards(
        self, belief: Tensor, cards: Tensor, features: Tensor, sets: int
    ) -> tuple[Tensor, Tensor]:
        device, subsets, own = belief.device, 2**CARDS_A_GROUP, features.shape[1] - sets
        groups, seats = -(-belief.shape[1] // CARDS_A_GROUP), belief.shape[2]
        with torch.autocast(device.type, enabled=False):
            belief = belief.transpose(1, 2).softmax(dim=2)
            grouped = nn.functional.pad(belief, (0, groups * CARDS_A_GROUP - belief.shape[2]))
            places = torch.arange(CARDS_A_GROUP, device=device)
            members = torch.arange(subsets, device=device).bitwise_right_shift(places[:, None]) & 1
            table = grouped.reshape(-1, CARDS_A_GROUP) @ members.to(belief.dtype)

            group = torch.arange(groups, device=device)
            entry = (
                features[:, own:, None].long().bitwise_right_shift(group * CARDS_A_GROUP) & subsets - 1
            ) + group * subsets
            row = self._owner[:, None] * seats + torch.arange(seats, device=device)
            index = entry[:, :, None, :] + (row * (groups * subsets))[:, None, :, None]
            chances = table.flatten().gather(0, index.flatten()).view(-1, sets * seats, groups)
            return (belief @ cards).flatten(1), torch.cat([features[:, :own], chances.sum(dim=2)], dim=1)

    def cell(self, gates: Tensor, memory: Tensor, follows: Array | None) -> Tensor:
        forgetting, written = (half.reshape(memory.shape) for half in gates.chunk(2, dim=-1))
        forgotten = forgetting.sigmoid()
        kept, written = 1 - forgotten, (forgotten + LEAST_FORGETTING).sqrt() * written
        if follows is None:
            return torch.addcmul(written, kept, memory)
        # All sequences advance together, the longest first, as in a PackedSequence.
        order, sizes = _packed_order(follows)
        packed = torch.from_numpy(order).to(memory.device)
        latest, steps = memory.index_select(0, packed[: sizes[0]]), []
        for keep, write in zip(
            *(rows.index_select(0, packed).split(sizes) for rows in (kept, written)), strict=True
        ):
            latest = torch.addcmul(write, keep, latest[: len(keep)])
            steps.append(latest)
        return torch.cat(steps).index_select(0, packed.argsort())


def _packed_order(follows: Array) -> tuple[Array, list[int]]:
    """The rows in order of their place in their sequence, and how many sequences reach each place."""
    sequence, firsts = np.cumsum(~follows) - 1, np.flatnonzero(~follows)
    place, length = np.arange(len(follows)) - firsts[sequence], np.bincount(sequence)[sequence]
    return np.lexsort((sequence, -length, place)), np.bincount(place).tolist()


def _padded(rows: Tensor) -> Tensor:
    """The CPU's bfloat16 products are compiled for each new shape, so they get only a few lengths."""
    if not torch.is_autocast_enabled("cpu"):
        return rows
    step = max(32, 1 << max(len(rows).bit_length() - 3, 0))
    dtype = torch.bfloat16 if rows.is_floating_point() else rows.dtype
    padded = rows.new_empty((len(rows) + -len(rows) % step, *rows.shape[1:]), dtype=dtype)
    padded[: len(rows)], padded[len(rows) :] = rows, 0
    return padded
