"""Compiling kernels before they are called, and on two cores."""
