"""What the engine is checked against: plain models of the rules, invariants, and a suite for any game.

The models work in move strings, and share no code with the engine.
"""
