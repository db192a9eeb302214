# A two-player Goat 'n' Goat agent in about a minute.
game: goat_n_goat
total_steps: 2_500_000
evaluation:
  every: 500_000
