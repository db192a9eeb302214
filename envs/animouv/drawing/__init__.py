"""Animouv's picture."""
