"""The shipped training recipes, one YAML file each.

At the top are the quick ones and those of `ppo`. stages/ has the stages that lead to `ppo`, and v0/ the
recipes of `ppo-v0`, and the quick ones as they were in version 1 of the config format.
"""
