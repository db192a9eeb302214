game: kuhn_poker
total_steps: 4_000_000
threads: 1
checkpoint_every: 400_000
network: {name: mlp, hidden: [32, 32]}
ppo:
  num_envs: 1024
  n_steps: 12
  batch_size: 2048
  n_epochs: 1
  gamma: 1
  gae_lambda: 0.8
  learning_rate: 3e-3
  final_learning_rate: 3e-4
  ent_coef: 0.3
  final_ent_coef: 0.02
  ent_coef_schedule: exponential
  kl_coef: 0.2
  vf_coef: 0.05
  average_steps: 400_000
evaluation:
  opponents: []
