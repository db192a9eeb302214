# The shipped `ppo-v0` agent for Animouv with three players.
version: 1
game: animouv
players: 3
# The first stage learns to get past careful blockers. This one learns to outrun a table of fast scorers.
init_from: ../../checkpoints/v0/animouv-3p-start.safetensors
seed: 1
total_steps: 4_500_000
reward: lead
threads: 1
checkpoint_every: 500_000
opponents: {self: 1, expert: 1, greedy: 26}
same_opponents: 1
ppo:
  n_steps: 128
  n_epochs: 1
  learning_rate: 3e-3
  final_learning_rate: 5e-5
  gamma: 0.97
  gae_lambda: 0.75
  move_cutoff: 1e-3
evaluation:
  opponents: [greedy, expert]
  games: 240
  every: 500_000
