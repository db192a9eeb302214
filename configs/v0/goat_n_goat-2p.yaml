# The shipped `ppo-v0` agent for Goat 'n' Goat with two players.
version: 1
game: goat_n_goat
players: 2
total_steps: 26_000_000
threads: 1
precision: auto
checkpoint_every: 1_000_000
network:
  hidden: [128, 64]
opponents: {self: 5, pool: 1}
pool:
  every: 1_000_000
ppo:
  num_envs: 512
  n_steps: 64
  n_epochs: 1
  learning_rate: 2e-3
  final_learning_rate: 2e-5
  gamma: 0.997
  gae_lambda: 0.8
  move_cutoff: 1e-3
evaluation:
  opponents: [greedy, expert]
  games: 240
  every: 1_000_000
