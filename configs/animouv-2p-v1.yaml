# The shipped `ppo-v1` agent for Animouv with two players.
game: animouv
players: 2
# Without the lock careful players hardly score, so there is less to learn: it gets one rollout in three.
options: {lock_last_moved: true}
variants: [{}, {lock_last_moved: false}]
init_from: ../checkpoints/animouv-2p-start-v1.safetensors
seed: 2
total_steps: 7_000_000
reward: lead
threads: 1
checkpoint_every: 1_000_000
# The response shows the belief the bluffs that self-play did not find.
opponents:
  self: 36
  pool: 4
  ../checkpoints/animouv-2p-response-v1.safetensors: 12
  greedy: 5
  expert: 6
  random: 1
pool:
  every: 1_000_000
ppo:
  n_steps: 48
  batch_size: 1536
  n_epochs: 1
  optimizer: soap
  learning_rate: 6e-3
  final_learning_rate: 1e-4
  gamma: 0.98
  gae_lambda: 0.65
  vf_coef: 2
  ent_coef: 0.02
  final_ent_coef: 0.008
  hidden_cards_coef: 0.5
  average_steps: 300_000
  move_cutoff: 2e-3
evaluation:
  opponents: [expert]
  games: 240
  every: 1_000_000
