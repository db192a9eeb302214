# The first of the four stages of animouv-2p-v1.
version: 1
game: animouv
players: 2
options: {lock_last_moved: true}
variants: [{lock_last_moved: false}]
total_steps: 4_500_000
reward: lead
workers: 2
threads: 1
checkpoint_every: 1_000_000
network:
  features: v1
  hidden: [64, 32]
# The scripted players keep the agent scoring, and show its belief other ways to play.
opponents: {self: 38, pool: 4, greedy: 12, expert: 5, random: 3}
pool:
  every: 400_000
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
  ent_coef: 0.025
  final_ent_coef: 0.012
  hidden_cards_coef: 0.5
  average_steps: 150_000
  move_cutoff: 2e-3
evaluation:
  opponents: [expert]
  games: 240
  every: 1_000_000
