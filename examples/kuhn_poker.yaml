# Magnetic mirror descent, close to an equilibrium in about a minute.
# cabriola train examples/kuhn_poker.yaml --import examples/kuhn_poker.py
version: 1
game: kuhn_poker
total_steps: 10_000_000
threads: 1
checkpoint_every: 500_000
network: {name: mlp, hidden: [32, 32]}
ppo:
  num_envs: 1024
  n_steps: 12
  batch_size: 2048
  n_epochs: 1
  gamma: 1
  gae_lambda: 1
  learning_rate: 3e-3
  final_learning_rate: 2e-3
  vf_coef: 0.05
  # The less entropy is left, the smaller the steps must be, or the policy circles the equilibrium.
  ent_coef: 0.3
  final_ent_coef: 0.04
  ent_coef_schedule: exponential
  kl_coef: 6
  average_steps: 1_500_000
evaluation:
  opponents: []
