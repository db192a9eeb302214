# The shipped `ppo-v1` agent for Animouv with four players.
version: 1
game: animouv
players: 4
options: {lock_last_moved: true}
variants: [{lock_last_moved: false}]
init_from: ../checkpoints/stages/animouv-4p-main-v1.safetensors
seed: 2
total_steps: 3_000_000
reward: lead
threads: 1
checkpoint_every: 500_000
# Among racers, the seat after a poor blocker runs away with the game. This stage learns to outrun it.
opponents:
  self: 10
  ../checkpoints/stages/animouv-4p-racer-v1.safetensors: 30
  ../checkpoints/stages/animouv-4p-sparring-v1.safetensors: 6
  greedy: 46
  expert: 7
  random: 1
same_opponents: 0.8
ppo:
  n_steps: 64
  batch_size: 1536
  n_epochs: 1
  optimizer: soap
  learning_rate: 6e-3
  final_learning_rate: 1e-4
  gamma: 0.97
  gae_lambda: 0.65
  vf_coef: 2
  ent_coef: 0.008
  final_ent_coef: 0.003
  hidden_cards_coef: 0.5
  average_steps: 150_000
  move_cutoff: 2e-3
evaluation:
  opponents: [expert]
  games: 240
  every: 500_000
