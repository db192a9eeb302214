"""The games, and the environments that run them. Importing this never imports torch."""

from cabriola.envs import animouv, goat_n_goat  # noqa: F401 - each registers its game
from cabriola.envs.batch import BatchEnv, Step
from cabriola.envs.game import Game
from cabriola.envs.pettingzoo_views import aec_env, parallel_env
from cabriola.envs.registry import load_game, register_game
from cabriola.envs.state import State

__all__ = ["BatchEnv", "Game", "State", "Step", "aec_env", "load_game", "parallel_env", "register_game"]
