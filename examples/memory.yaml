# Does memory help when the observation has no clues? docs/results.md has the answer.
# cabriola sweep examples/memory.yaml --grid network.name=recurrent,move_scorer --seeds 3
version: 1
game: animouv
options: {observation: basic}
total_steps: 1_000_000
threads: 1
network: {name: recurrent, hidden: [32, 32]}
# With `self` too, either network learns a defence that draws nearly every game.
opponents: [greedy]
ppo:
  n_steps: 64
  n_epochs: 1
  learning_rate: 5e-3
  gamma: 0.97
  gae_lambda: 0.75
  move_cutoff: 2e-3
evaluation:
  opponents: [greedy]
  every: 500_000
