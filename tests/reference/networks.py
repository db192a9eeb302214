"""Networks for the tests to play with."""

import torch

from cabriola.agents.networks.modules import build_network


def opinionated(game, spec):
    """Fresh networks play almost uniformly, which would hide a mistake."""
    torch.manual_seed(0)
    network = build_network(game, spec)
    with torch.no_grad():
        for weights in network.parameters():
            weights += 0.15 * torch.randn_like(weights)
    return network
