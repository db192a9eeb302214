"""Goat 'n' Goat's picture."""
