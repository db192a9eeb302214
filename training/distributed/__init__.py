"""Training with several workers. Worker 0 runs the loop and writes the files, and the others follow it.

Start at `launcher.py`, which is all that a run sees of this package.
"""
