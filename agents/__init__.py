"""Whatever picks a move. Only networks import torch, when one is first used."""

from cabriola.agents.base import Agent
from cabriola.agents.loading import load_agent
from cabriola.agents.network_registry import register_network

__all__ = ["Agent", "load_agent", "register_network"]
