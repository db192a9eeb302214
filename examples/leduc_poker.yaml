game: leduc_poker
options: {observation: basic}
total_steps: 20_000_000
threads: 1
checkpoint_every: 2_000_000
network: {name: mlp, hidden: [64, 64]}
ppo:
  num_envs: 2048
  n_steps: 16
  batch_size: 4096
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
  average_steps: 2_000_000
  privileged_critic: true
evaluation:
  opponents: []
