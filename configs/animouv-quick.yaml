# A two-player Animouv agent in about a minute.
game: animouv
total_steps: 1_000_000
network:
  hidden: [32, 16]
ppo:
  n_steps: 32
  n_epochs: 1
  batch_size: 512
  learning_rate: 5e-3
  gamma: 0.95
  gae_lambda: 0.7
