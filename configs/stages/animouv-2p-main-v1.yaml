# The third stage of animouv-2p-v1, and the longest: mostly self-play.
version: 1
game: animouv
players: 2
options: {lock_last_moved: true}
variants: [{lock_last_moved: false}]
init_from: ../../checkpoints/stages/animouv-2p-start-v1.safetensors
seed: 2
total_steps: 14_000_000
reward: lead
# An agent that is paid for a wide margin takes risks when it is already ahead.
safe_lead: 0.8
workers: 2
threads: 1
checkpoint_every: 1_000_000
# Few games against frozen opponents, since a risk that pays against one also pays whoever imitates it.
opponents:
  self: 72
  ../../checkpoints/stages/animouv-2p-response-v1.safetensors: 4
  greedy: 7
  expert: 16
  random: 1
ppo:
  num_envs: 512
  n_steps: 32
  batch_size: 2048
  n_epochs: 1
  optimizer: soap
  learning_rate: 7e-3
  final_learning_rate: 2e-4
  gamma: 0.98
  gae_lambda: 0.65
  vf_coef: 4
  ent_coef: 0.02
  final_ent_coef: 0.011
  hidden_cards_coef: 0.5
  average_steps: 400_000
  move_cutoff: 2e-3
evaluation:
  opponents: [expert]
  games: 240
  every: 1_000_000
