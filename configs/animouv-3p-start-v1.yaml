# The checkpoint that animouv-3p-v1 starts from.
game: animouv
players: 3
options: {lock_last_moved: true}
variants: [{lock_last_moved: false}]
total_steps: 4_500_000
reward: lead
threads: 1
checkpoint_every: 750_000
network:
  features: v1
  hidden: [32, 32]
# Self-play alone teaches neither to outrun a table of fast scorers nor to get past one of careful blockers.
opponents: {self: 36, greedy: 20, expert: 18, random: 1}
same_opponents: 0.7
ppo:
  n_steps: 64
  batch_size: 1024
  n_epochs: 1
  optimizer: soap
  learning_rate: 1.2e-2
  final_learning_rate: 1e-4
  gamma: 0.98
  gae_lambda: 0.65
  vf_coef: 2
  ent_coef: 0.018
  final_ent_coef: 0.005
  hidden_cards_coef: 0.5
  average_steps: 100_000
  move_cutoff: 2e-3
evaluation:
  opponents: [expert]
  games: 240
  every: 750_000
