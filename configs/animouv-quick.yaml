# A two-player Animouv agent in about a minute.
game: animouv
total_steps: 600_000
evaluation:
  games: 100
  every: 300_000
