# The second stage of animouv-2p-v1: a best response to the first. From random weights, it finds a style of its own.
version: 1
game: animouv
players: 2
options: {lock_last_moved: true}
variants: [{lock_last_moved: false}]
seed: 1
total_steps: 3_500_000
reward: lead
workers: 2
threads: 1
checkpoint_every: 1_000_000
network:
  features: v1
  hidden: [64, 32]
opponents: {../../checkpoints/stages/animouv-2p-start-v1.safetensors: 1}
ppo:
  num_envs: 512
  n_steps: 32
  batch_size: 1536
  n_epochs: 1
  optimizer: soap
  learning_rate: 1e-2
  final_learning_rate: 2e-3
  gamma: 0.98
  gae_lambda: 0.65
  vf_coef: 2
  ent_coef: 0.02
  final_ent_coef: 0.01
  hidden_cards_coef: 0.5
  average_steps: 100_000
  move_cutoff: 2e-3
evaluation:
  opponents: [../../checkpoints/stages/animouv-2p-start-v1.safetensors]
  games: 240
  every: 1_000_000
