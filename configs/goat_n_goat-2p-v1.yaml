# The shipped `ppo-v1` agent for Goat 'n' Goat with two players.
version: 1
game: goat_n_goat
players: 2
total_steps: 30_000_000
threads: 1
checkpoint_every: 2_000_000
network:
  features: v1
  hidden: [96, 96, 32]
ppo:
  num_envs: 512
  n_steps: 32
  batch_size: 2048
  n_epochs: 1
  optimizer: soap
  learning_rate: 1e-2
  final_learning_rate: 2e-5
  gamma: 0.999
  gae_lambda: 0.6
  vf_coef: 1
  ent_coef: 0.012
  final_ent_coef: 0.002
  move_cutoff: 2e-3
evaluation:
  opponents: [expert]
  games: 240
  every: 2_000_000
