"""The `lead` reward: the change in a seat's lead over its strongest rivals.

The `score` reward weighs all rivals alike. So with three players or more, it pays to hold one rival down
while another runs away with the game. It also pays as much for widening a safe lead as for winning a close
game.
"""

import numpy as np

from cabriola.envs import BatchEnv
from cabriola.envs.jit import Array
from cabriola.training.config.model import SAFE_LEAD

_SOFTNESS = 2.0
"""A rival who is this many points behind another counts 1/e as much."""


def leads(scores: Array, safe_lead: float = SAFE_LEAD) -> Array:
    """Each seat's score less a soft maximum of the others', flattened beyond `safe_lead`. Seats are last."""
    own = np.eye(scores.shape[-1], dtype=np.bool_)
    others = np.where(own, -np.inf, scores[..., None, :] / _SOFTNESS)
    lead = scores - _SOFTNESS * (np.logaddexp.reduce(others, axis=-1) - np.log(scores.shape[-1] - 1))
    return safe_lead * np.arctan(lead / safe_lead)


def lead_rewards(batch: BatchEnv, scores_before: Array, safe_lead: float = SAFE_LEAD) -> Array:
    """What the batch's latest step paid each seat, given the records' `score` from before it."""
    step = batch.current
    scores_before = scores_before[:, : step.scores.shape[1]]
    scores = np.where(step.done[:, None], step.scores, batch.records["score"][:, : step.scores.shape[1]])
    changed, rewards = (scores != scores_before).any(axis=1), np.zeros_like(step.reward)
    rewards[changed] = leads(scores[changed], safe_lead) - leads(scores_before[changed], safe_lead)
    return rewards
