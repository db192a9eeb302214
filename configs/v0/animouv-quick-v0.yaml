# What animouv-quick means under `version: 1`.
version: 1
game: animouv
total_steps: 600_000
network:
  hidden: [32, 16]
# Self-play alone can end in deadlock. Greedy keeps the agent scoring.
opponents: {self: 1, greedy: 1}
ppo:
  n_steps: 48
  n_epochs: 1
  learning_rate: 6e-3
  gamma: 0.95
  gae_lambda: 0.7
  move_cutoff: 2e-3
evaluation:
  games: 100
  every: 300_000
