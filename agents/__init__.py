"""Whatever picks a move, and the Gymnasium ids. Only networks import torch, when one is first used."""

from cabriola.agents.base import Agent
from cabriola.agents.function_agent import FunctionAgent
from cabriola.agents.gym_env import register_with_gymnasium
from cabriola.agents.loading import load_agent
from cabriola.agents.network_registry import register_network
from cabriola.envs.registry import for_every_game

__all__ = ["Agent", "FunctionAgent", "load_agent", "register_network"]

for_every_game(register_with_gymnasium)
