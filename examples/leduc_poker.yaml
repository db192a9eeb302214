# Magnetic mirror descent with a critic that sees the other card, in about three minutes.
# cabriola train examples/leduc_poker.yaml --import examples/leduc_poker.py
version: 1
game: leduc_poker
options: {observation: basic}  # Suits never matter.
total_steps: 36_000_000
threads: 1
checkpoint_every: 1_800_000
network: {name: mlp, hidden: [64, 64]}
ppo:
  num_envs: 2048
  n_steps: 16
  batch_size: 2048
  n_epochs: 1
  gamma: 1
  gae_lambda: 1
  learning_rate: 3e-3
  final_learning_rate: 1e-3
  ent_coef: 0.2
  final_ent_coef: 0.055
  ent_coef_schedule: exponential
  kl_coef: 3
  vf_coef: 0.005
  average_steps: 4_000_000
  privileged_critic: true
evaluation:
  opponents: []
