# The shipped `ppo-v1` agent for Animouv with two players.
version: 1
game: animouv
players: 2
options: {lock_last_moved: true}
# Best responses gain least against a small `safe_lead` with the lock, and a larger one without it.
variants: [{lock_last_moved: false, safe_lead: 2}]
init_from: ../checkpoints/stages/animouv-2p-main-v1.safetensors
seed: 3
total_steps: 3_200_000
reward: lead
safe_lead: 1
threads: 1
checkpoint_every: 300_000
# Self-play teaches the agent to settle for a draw in a loop, even with greedy. This teaches it to break out.
opponents:
  self: 72
  greedy: 17
  expert: 5
  ../checkpoints/stages/animouv-2p-response-v1.safetensors: 5
  random: 1
ppo:
  n_steps: 48
  batch_size: 1536
  n_epochs: 1
  optimizer: soap
  learning_rate: 2e-3
  final_learning_rate: 2e-4
  gamma: 0.98
  gae_lambda: 0.65
  vf_coef: 3
  ent_coef: 0.016
  final_ent_coef: 0.012
  hidden_cards_coef: 0.5
  average_steps: 300_000
  move_cutoff: 2e-3
evaluation:
  opponents: [expert]
  games: 240
  every: 300_000
