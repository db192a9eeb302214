# The checkpoint that animouv-3p-main-v1 starts from.
version: 1
game: animouv
players: 3
options: {lock_last_moved: true}
variants: [{}, {lock_last_moved: false}]
total_steps: 2_000_000
threads: 1
checkpoint_every: 500_000
network:
  features: v1
  hidden: [48, 32]
# In self-play, blocking is learned first, and then no attack pays. So this stage learns to attack.
opponents:
  ../../checkpoints/stages/animouv-3p-sparring-v1.safetensors: 55
  greedy: 30
  expert: 15
same_opponents: 0.9
ppo:
  n_steps: 64
  batch_size: 1024
  n_epochs: 1
  optimizer: soap
  learning_rate: 1.2e-2
  final_learning_rate: 3e-3
  gamma: 0.96
  gae_lambda: 0.7
  vf_coef: 2
  ent_coef: 0.012
  hidden_cards_coef: 0.5
  average_steps: 100_000
  move_cutoff: 2e-3
evaluation:
  opponents: [expert]
  games: 240
  every: 500_000
