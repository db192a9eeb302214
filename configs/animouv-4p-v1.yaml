# The shipped `ppo-v1` agent for Animouv with four players.
game: animouv
players: 4
options: {lock_last_moved: true}
variants: [{lock_last_moved: false}]
total_steps: 7_000_000
reward: lead
threads: 1
checkpoint_every: 1_000_000
network:
  features: v1
  hidden: [32, 32]
# A table of fast scorers has to be outrun, which self-play does not teach.
opponents: {self: 40, greedy: 20, expert: 14, random: 1}
same_opponents: 0.7
ppo:
  n_steps: 64
  batch_size: 1536
  n_epochs: 1
  optimizer: soap
  learning_rate: 1.2e-2
  final_learning_rate: 1e-4
  gamma: 0.97
  gae_lambda: 0.55
  vf_coef: 2
  ent_coef: 0.025
  final_ent_coef: 0.005
  hidden_cards_coef: 0.5
  average_steps: 200_000
  move_cutoff: 2e-3
evaluation:
  opponents: [expert]
  games: 240
  every: 1_000_000
