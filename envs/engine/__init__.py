"""The generic kernels, which run any game's rules on one state or on a batch."""
