# The shipped `ppo-v1` agent for Goat 'n' Goat with five players.
version: 1
game: goat_n_goat
players: 5
# Its features fit any table, so it starts from what the agent for two has learned.
init_from: ../checkpoints/goat_n_goat-2p-v1.safetensors
seed: 5
total_steps: 7_000_000
threads: 1
checkpoint_every: 1_000_000
ppo:
  num_envs: 384
  n_steps: 80
  batch_size: 2048
  n_epochs: 1
  optimizer: soap
  learning_rate: 7e-3
  final_learning_rate: 2e-5
  gamma: 0.999
  gae_lambda: 0.6
  vf_coef: 1
  ent_coef: 0.01
  final_ent_coef: 0.002
  move_cutoff: 2e-3
evaluation:
  opponents: [expert]
  games: 240
  every: 1_000_000
