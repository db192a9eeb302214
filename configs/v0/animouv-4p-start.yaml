# The checkpoint that animouv-4p starts from.
version: 1
game: animouv
players: 4
total_steps: 5_000_000
reward: lead
threads: 1
checkpoint_every: 500_000
network:
  hidden: [32, 32]
# Self-play alone ends in deadlock. The scripted players keep the agent scoring.
opponents: {self: 1, pool: 1, expert: 3, greedy: 9}
same_opponents: 0.8
pool:
  every: 500_000
ppo:
  n_steps: 128
  n_epochs: 1
  learning_rate: 5e-3
  gamma: 0.97
  gae_lambda: 0.75
  move_cutoff: 1e-3
evaluation:
  opponents: [greedy, expert]
  games: 240
  every: 500_000
