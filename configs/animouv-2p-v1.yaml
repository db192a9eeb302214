# The shipped `ppo-v1` agent for Animouv with two players.
game: animouv
players: 2
options: {lock_last_moved: true}
variants: [{lock_last_moved: false}, {lock_last_moved: false}]
init_from: ../checkpoints/animouv-2p-main-v1.safetensors
seed: 3
total_steps: 3_300_000
reward: lead
safe_lead: 2
threads: 1
checkpoint_every: 300_000
# Self-play teaches the agent to settle for a draw in a loop, even with greedy. This teaches it to break out.
opponents:
  self: 66
  greedy: 24
  expert: 5
  ../checkpoints/animouv-2p-response-v1.safetensors: 4
  random: 1
ppo:
  n_steps: 48
  batch_size: 1536
  n_epochs: 1
  optimizer: soap
  learning_rate: 4e-3
  final_learning_rate: 2e-4
  gamma: 0.98
  gae_lambda: 0.65
  vf_coef: 3
  ent_coef: 0.014
  final_ent_coef: 0.01
  hidden_cards_coef: 0.5
  average_steps: 300_000
  move_cutoff: 2e-3
evaluation:
  opponents: [expert]
  games: 240
  every: 300_000
