"""Masked self-play PPO in one file, straight on `BatchEnv`. Copy it and change anything.

python examples/own_loop_ppo.py goat_n_goat runs/own_loop.safetensors
cabriola evaluate goat_n_goat runs/own_loop.safetensors greedy --import examples/own_loop_ppo.py
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from cabriola.agents import register_network, save_checkpoint
from cabriola.envs import BatchEnv, Game, load_game
from cabriola.training import evaluate


@dataclass
class Config:
    game: str
    updates: int = 50
    num_envs: int = 128
    num_steps: int = 32
    """Decisions in each game between updates."""
    epochs: int = 2
    minibatch_size: int = 256
    learning_rate: float = 2e-3
    gamma: float = 0.9
    """The discount from one decision of a seat to its next."""
    gae_lambda: float = 0.8
    clip_range: float = 0.2
    entropy_weight: float = 0.01
    seed: int = 0


class Policy(nn.Module):
    def __init__(self, game: Game):
        super().__init__()
        size, actions = game.observation_tensor_shape()[0], game.num_distinct_actions()
        self.actor = nn.Sequential(nn.Linear(size, 128), nn.ReLU(), nn.Linear(128, actions))
        self.critic = nn.Sequential(nn.Linear(size, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        return self.actor(observation), self.critic(observation).squeeze(-1)

    def masked(self, observation: Tensor, mask: Tensor) -> tuple[torch.distributions.Categorical, Tensor]:
        logits, value = self(observation)
        logits = logits.masked_fill(mask == 0, -1e8)
        return torch.distributions.Categorical(logits=logits, validate_args=False), value


register_network("own_loop", Policy)  # So that its checkpoints load.


def seat_advantages(
    player: Tensor, value: Tensor, reward: Tensor, done: Tensor, last_values: Tensor, config: Config
) -> Tensor:
    """GAE, where a transition runs to the same seat's next decision and collects all its rewards on the way.

    The first four are (steps, games), and `reward` has seats too. `last_values` is (games, seats).
    """
    advantages, games = torch.zeros_like(value), torch.arange(value.shape[1])
    next_value, next_advantage, earned = last_values, torch.zeros_like(last_values), 0
    for t in reversed(range(len(value))):
        alive, mover = ~done[t, :, None], (games, player[t])
        next_value, next_advantage = next_value * alive, next_advantage * alive
        earned = earned * alive + reward[t]
        td_error = earned[mover] + config.gamma * next_value[mover] - value[t]
        advantages[t] = td_error + config.gamma * config.gae_lambda * next_advantage[mover]
        next_value[mover], next_advantage[mover], earned[mover] = value[t], advantages[t], 0
    return advantages


def train(config: Config) -> Policy:
    torch.manual_seed(config.seed)
    game = load_game(config.game)
    batch = BatchEnv(game, config.num_envs, seed=config.seed, reward="shaped")
    policy = Policy(game)
    optimizer = torch.optim.Adam(policy.parameters(), config.learning_rate, eps=1e-5)

    step = batch.reset()
    for _ in range(config.updates):
        rollout = []
        with torch.no_grad():
            for _ in range(config.num_steps):
                seen, mask, player = map(torch.tensor, (step.observation, step.action_mask, step.player))
                moves, value = policy.masked(seen, mask)
                action = moves.sample()
                step = batch.step(action.numpy())
                reward, done = torch.tensor(step.reward), torch.tensor(step.done)
                rollout.append((seen, mask, action, moves.log_prob(action), player, value, reward, done))
            seen, mask, action, old_log_prob, player, value, reward, done = (
                torch.stack(column) for column in zip(*rollout, strict=True)
            )
            views = [torch.tensor(batch.observe(seat)) for seat in range(game.num_players())]
            last_values = torch.cat([policy.critic(view) for view in views], dim=1)
            advantage = seat_advantages(player, value, reward, done, last_values, config)

        samples = [part.flatten(0, 1) for part in (seen, mask, action, old_log_prob, advantage, value)]
        for _ in range(config.epochs):
            for chosen in torch.randperm(len(samples[0])).split(config.minibatch_size):
                seen, mask, action, old_log_prob, advantage, old_value = (part[chosen] for part in samples)
                moves, value = policy.masked(seen, mask)
                ratio = (moves.log_prob(action) - old_log_prob).exp()
                clipped = ratio.clamp(1 - config.clip_range, 1 + config.clip_range)
                scaled = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
                gain = torch.min(ratio * scaled, clipped * scaled) + config.entropy_weight * moves.entropy()
                loss = 0.5 * (value - old_value - advantage).square().mean() - gain.mean()
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(policy.parameters(), 0.5)
                optimizer.step()
    return policy


def save(policy: Policy, game: str, path: str) -> None:
    save_checkpoint(path, policy, game, "own_loop", reward="shaped")


if __name__ == "__main__":
    game, path = sys.argv[1:]
    if Path(path).exists():  # save_checkpoint would refuse it too, but only after the training.
        print(f"{path} exists; choose another name", file=sys.stderr)
        sys.exit(2)
    save(train(Config(game)), game, path)
    print(evaluate(game, [path, "random"], games=200))
