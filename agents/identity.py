"""Telling whether an agent is the one that played some stored games."""

import contextlib
import hashlib
import sys
from typing import Any

import numpy as np

from cabriola.agents.base import Agent
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.scripted import ScriptedAgent
from cabriola.agents.search import GuidedSearchAgent, IsmctsAgent
from cabriola.agents.specs import split_settings
from cabriola.envs.jit import Array


def fingerprint(agent: Agent) -> str:
    """A digest of the name, class, weights and checkpoint's settings of `agent`. Stored jobs depend on it."""
    digest = hashlib.sha256(ascii([agent.name, type(agent).__qualname__]).encode())
    weights = _weights(agent)
    for array in weights or ():
        digest.update(array.astype(np.float64).tobytes())
    for key in NetworkAgent.settings if weights is not None else ():
        default = getattr(NetworkAgent, key)
        if (value := getattr(agent, key, default)) != default:
            digest.update(f"{key} {value}".encode())
    return digest.hexdigest()


def remaining_details(agent: Agent) -> str | None:
    """All that decides the moves of `agent` and is not in its `fingerprint`, or `None` if that is unknown.

    It is known for our own classes alone. A user's class may change its code, or ask a server.
    """
    kind, sb3 = type(agent), sys.modules.get("cabriola.agents.sb3.agent")  # Importing it would load torch.
    if kind is NetworkAgent:
        return ""
    if type(agent) is ScriptedAgent:
        script = agent.script
        return "" if agent.name == script else script
    if isinstance(agent, IsmctsAgent | GuidedSearchAgent) and kind in (IsmctsAgent, GuidedSearchAgent):
        return "" if _has_the_budget_in_its_name(agent) else repr((agent.simulations, agent.seconds))
    return _sb3_digest(agent) if sb3 is not None and kind is sb3.SB3Agent else None


def _has_the_budget_in_its_name(agent: IsmctsAgent | GuidedSearchAgent) -> bool:
    name, colon, rest = str(agent.name).partition(":")
    with contextlib.suppress(ValueError):  # A user may have given it any name.
        texts = split_settings(name, colon + rest, [*agent.settings, "checkpoint"])
        named = {key: read(texts[key]) for key, read in agent.settings.items() if key in texts}
        return agent.budget(**named) == (agent.simulations, agent.seconds)
    return False


def _sb3_digest(agent: Any) -> str:
    """It covers the weights, the layers between them, and what the normaliser does to observations."""
    digest = hashlib.sha256(ascii([agent.deterministic, agent.policy]).encode())
    arrays = [tensor.cpu().double().numpy() for tensor in agent.policy.state_dict().values()]
    if (normalizer := vars(agent)["_normalizer"]) is not None and normalizer.norm_obs:
        arrays += [normalizer.obs_rms.mean, normalizer.obs_rms.var, [normalizer.clip_obs, normalizer.epsilon]]
    for array in arrays:
        digest.update(np.asarray(array, np.float64).tobytes())
    return digest.hexdigest()


def _weights(agent: Agent) -> list[Array] | None:
    """Our own agents' are read without torch."""
    if isinstance(player := agent.guide if isinstance(agent, GuidedSearchAgent) else agent, NetworkAgent):
        return list(player.model.weights().values())
    network: Any = getattr(agent, "network", None)
    if not hasattr(network, "state_dict"):
        return None
    return [tensor.cpu().double().numpy() for tensor in network.state_dict().values()]
