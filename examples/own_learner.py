"""A loss of your own, and a whole learner of your own, under names that a config takes.

cabriola train goat_n_goat-quick --import examples/own_learner.py --set learner=magnet
cabriola train goat_n_goat-quick --import examples/own_learner.py --set learner=filtered
"""

import copy

import numpy as np
import torch

from cabriola.training.selfplay import Learner, register_learner


class Magnet(Learner):
    """PPO, with a pull towards a copy of the policy that is renewed every few rollouts."""

    def setup(self, weight: float = 0.1, every: int = 10):
        self.weight, self.every = weight, every
        self.extras["magnet"] = copy.deepcopy(self.network).requires_grad_(False)  # Saved for --resume.

    def update(self, rollout):
        if self.iteration % self.every == 0:
            self.extras["magnet"].load_state_dict(self.network.state_dict())
        return super().update(rollout)

    def loss(self, batch, outputs):
        loss, figures = super().loss(batch, outputs)
        own, magnets = outputs.log_probabilities, self.extras["magnet"](*batch.inputs)[0]
        kl = (own.exp() * (own - magnets)).sum() / len(batch.chosen)
        return loss + self.weight * kl, figures | {"magnet_kl": kl}


class Filtered(Learner):
    """A plain actor-critic, whose policy learns only from the largest advantages."""

    def setup(self, share: float = 0.25):
        self.share = share

    def update(self, rollout):
        advantages = rollout.advantages(self.gamma, self.gae_lambda)
        returns = rollout.value + advantages
        threshold = np.quantile(np.abs(advantages[rollout.known]), 1 - self.share)
        weights = np.where(np.abs(advantages) >= threshold, advantages / (advantages.std() + 1e-8), 0)
        for batch in self.minibatches(rollout, weights, returns):
            outputs = self.evaluate(batch)
            policy_loss = -(batch.advantages * outputs.log_probabilities[batch.chosen]).mean()
            value_loss = torch.nn.functional.mse_loss(outputs.values, batch.returns)
            self.optimise(policy_loss + self.vf_coef * value_loss)
        return {"value_loss": value_loss.item(), "threshold": threshold}


register_learner("magnet", Magnet)
register_learner("filtered", Filtered)
