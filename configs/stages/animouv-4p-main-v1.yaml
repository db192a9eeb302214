# The checkpoint that animouv-4p-v1 starts from, and its longest stage.
version: 1
game: animouv
players: 4
options: {lock_last_moved: true}
variants: [{}, {lock_last_moved: false}]
init_from: ../../checkpoints/stages/animouv-4p-start-v1.safetensors
seed: 1
total_steps: 6_000_000
reward: lead
threads: 1
checkpoint_every: 1_000_000
# Tables of one kind keep the attack sharp. At a mixed one, the agent learns to stop whoever runs away.
opponents:
  self: 22
  pool: 8
  ../../checkpoints/stages/animouv-4p-sparring-v1.safetensors: 28
  greedy: 28
  expert: 12
  random: 2
same_opponents: 0.65
pool:
  every: 1_000_000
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
  ent_coef: 0.012
  final_ent_coef: 0.005
  hidden_cards_coef: 0.5
  average_steps: 150_000
  move_cutoff: 2e-3
evaluation:
  opponents: [expert]
  games: 240
  every: 1_000_000
