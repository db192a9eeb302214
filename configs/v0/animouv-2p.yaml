# The shipped `ppo-v0` agent for Animouv with two players.
version: 1
game: animouv
players: 2
total_steps: 14_000_000
threads: 1
checkpoint_every: 1_000_000
network:
  hidden: [32, 32]
# Self-play alone ends in deadlock. The scripted players keep the agent scoring.
opponents: {self: 4, pool: 2, expert: 2, greedy: 3}
pool:
  every: 500_000
ppo:
  n_steps: 96
  n_epochs: 1
  learning_rate: 4e-3
  gamma: 0.985
  gae_lambda: 0.8
  move_cutoff: 1e-3
evaluation:
  opponents: [greedy, expert]
  games: 240
  every: 1_000_000
