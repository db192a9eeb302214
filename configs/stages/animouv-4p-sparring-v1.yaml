# A sparring partner for animouv-4p-v1: quick to train, it both scores and blocks, by a fixed belief.
version: 1
game: animouv
players: 4
total_steps: 1_500_000
threads: 1
checkpoint_every: 500_000
network:
  hidden: [32, 32]
opponents: {self: 6, expert: 1, greedy: 3}
ppo:
  n_steps: 48
  batch_size: 1024
  n_epochs: 1
  optimizer: soap
  learning_rate: 1e-2
  final_learning_rate: 5e-4
  gamma: 0.98
  gae_lambda: 0.7
  vf_coef: 2
  move_cutoff: 2e-3
evaluation:
  opponents: [expert]
  games: 240
  every: 500_000
