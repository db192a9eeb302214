# What goat_n_goat-quick means under `version: 1`.
version: 1
game: goat_n_goat
total_steps: 2_000_000
network:
  hidden: [64, 64]
ppo:
  num_envs: 512
  n_steps: 48
  n_epochs: 1
  learning_rate: 3e-3
  gae_lambda: 0.8
  move_cutoff: 2e-3
evaluation:
  every: 500_000
