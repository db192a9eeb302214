game: leduc_poker
options: {observation: basic}
total_steps: 24_000_000
threads: 1
checkpoint_every: 2_400_000
network: {name: mlp, hidden: [64, 64]}
ppo:
  num_envs: 1024
  n_steps: 16
  batch_size: 2048
  n_epochs: 1
  gamma: 1
  gae_lambda: 1
  learning_rate: 3e-3
  final_learning_rate: 2e-3
  ent_coef: 0.2
  final_ent_coef: 0.04
  ent_coef_schedule: exponential
  kl_coef: 3
  vf_coef: 0.005
  average_steps: 3_000_000
  privileged_critic: false
evaluation:
  opponents: []
