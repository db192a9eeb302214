# The first of the three stages of animouv-2p-v1.
game: animouv
players: 2
# Without the lock careful players hardly score, so there is less to learn: it gets one rollout in three.
options: {lock_last_moved: true}
variants: [{}, {lock_last_moved: false}]
total_steps: 7_000_000
reward: lead
threads: 1
checkpoint_every: 1_000_000
network:
  features: v1
  hidden: [64, 32]
# The scripted players keep the agent scoring, and show its belief other ways to play.
opponents: {self: 40, pool: 5, greedy: 5, expert: 7, random: 1}
pool:
  every: 500_000
ppo:
  n_steps: 48
  batch_size: 1024
  n_epochs: 1
  optimizer: soap
  learning_rate: 1e-2
  final_learning_rate: 1e-3
  gamma: 0.98
  gae_lambda: 0.65
  vf_coef: 2
  ent_coef: 0.03
  final_ent_coef: 0.012
  hidden_cards_coef: 0.5
  average_steps: 200_000
  move_cutoff: 2e-3
evaluation:
  opponents: [expert]
  games: 240
  every: 1_000_000
