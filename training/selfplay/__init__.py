"""Self-play PPO in two halves: a collector plays the games, and a learner updates the network."""
