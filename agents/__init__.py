"""Whatever picks a move, and the Gymnasium ids. Only users' networks, and `agent.network`, import torch."""

from cabriola.agents.base import Agent
from cabriola.agents.function_agent import FunctionAgent
from cabriola.agents.gym.env import register_with_gymnasium
from cabriola.agents.loading import load_agent
from cabriola.agents.networks.registry import register_network
from cabriola.agents.networks.saving import save_checkpoint
from cabriola.agents.registry import register_agent
from cabriola.agents.text_agent import TextAgent
from cabriola.envs.registry import for_every_game

__all__ = [
    "Agent",
    "FunctionAgent",
    "TextAgent",
    "load_agent",
    "register_agent",
    "register_network",
    "save_checkpoint",
]

for_every_game(register_with_gymnasium)
