"""Slow, simple versions of the games' rules to compare the engine with, and the tests for any game.

The simple versions name moves by their strings, and share no code with the engine. To test a game of your
own, subclass `GameSuite` from suite.py.
"""
