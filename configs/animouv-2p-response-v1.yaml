# The second stage of animouv-2p-v1: a best response, which finds the bluffs that fool the first.
game: animouv
players: 2
options: {lock_last_moved: true}
init_from: ../checkpoints/animouv-2p-start-v1.safetensors
opponents: {../checkpoints/animouv-2p-start-v1.safetensors: 1}
seed: 1
total_steps: 2_800_000
reward: lead
threads: 1
checkpoint_every: 1_000_000
ppo:
  n_steps: 64
  n_epochs: 1
  optimizer: soap
  learning_rate: 1e-2
  final_learning_rate: 2e-3
  gamma: 0.985
  gae_lambda: 0.7
  vf_coef: 2
  ent_coef: 0.015
  hidden_cards_coef: 0.5
  move_cutoff: 2e-3
evaluation:
  opponents: [../checkpoints/animouv-2p-start-v1.safetensors]
  games: 240
  every: 1_000_000
