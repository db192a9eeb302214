# The shipped `ppo-v1` agent for Animouv with four players.
game: animouv
players: 4
options: {lock_last_moved: true}
variants: [{}, {lock_last_moved: false}]
init_from: ../checkpoints/animouv-4p-start-v1.safetensors
seed: 1
total_steps: 4_000_000
reward: lead
threads: 1
checkpoint_every: 1_000_000
# At a mixed table, a rival runs away with the game past a weak blocker unless this agent steps in.
opponents: {self: 56, expert: 34, greedy: 10}
same_opponents: 0.1
ppo:
  n_steps: 64
  batch_size: 1536
  n_epochs: 1
  optimizer: soap
  learning_rate: 8e-3
  final_learning_rate: 1e-4
  gamma: 0.98
  gae_lambda: 0.55
  vf_coef: 2
  ent_coef: 0.012
  final_ent_coef: 0.004
  hidden_cards_coef: 0.5
  average_steps: 100_000
  move_cutoff: 2e-3
evaluation:
  opponents: [expert]
  games: 240
  every: 1_000_000
