"""Train a network of your own by self-play, reload it, rate it, and export it with `torch.export`.

python examples/own_network.py goat_n_goat runs/own_network
"""

import sys
from pathlib import Path

import torch
from torch import nn

from cabriola.agents import load_agent, register_network
from cabriola.envs import BatchEnv, Game
from cabriola.training import tournament, train


class Residual(nn.Module):
    """Maps observations to a logit for every action, and a value. Cabriola does the masking."""

    def __init__(self, game: Game, width: int = 128):
        super().__init__()
        self.entry = nn.Linear(game.observation_tensor_shape()[0], width)
        self.block = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU())
        self.logits, self.value = nn.Linear(width, game.num_distinct_actions()), nn.Linear(width, 1)

    def forward(self, observation):
        hidden = self.entry(observation)
        hidden = hidden + self.block(hidden)
        return self.logits(hidden), self.value(hidden).squeeze(1)


register_network("residual", Residual)  # A checkpoint holds only this name, so loading needs it too.


def train_residual(game: str, folder: Path, **overrides) -> Path:
    config = {"game": game, "total_steps": 200_000, "reward": "shaped", "network": {"name": "residual"}}
    return train(config, folder, overrides=overrides)


def export(checkpoint: Path, game: str, target: Path) -> None:
    """Works for any checkpoint. The program takes `agent.network_inputs`, for any number of positions."""
    agent, step = load_agent(checkpoint, game), BatchEnv(game, 3).reset()
    inputs = agent.network_inputs({"observation": step.observation, "action_mask": step.action_mask})
    positions, moves = {0: torch.export.Dim("positions")}, {0: torch.export.Dim("moves")}
    program = torch.export.export(
        agent.network, tuple(inputs), dynamic_shapes=(positions, moves, moves, moves), strict=False
    )
    torch.export.save(program, target)


if __name__ == "__main__":
    game, folder = sys.argv[1], Path(sys.argv[2])
    checkpoint = train_residual(game, folder)
    print(tournament(game, [checkpoint, "greedy", "random"]))
    export(checkpoint, game, folder / "network.pt2")
