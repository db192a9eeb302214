"""Our networks as a policy for sb3-contrib's `MaskablePPO`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from cabriola.agents.networks.modules import Inputs, MoveScorer, build_network
from cabriola.envs import Game
from cabriola.envs.moves import implied_masks


class LegalMovePolicy(MaskableActorCriticPolicy):
    """Runs a network on the legal moves only. Pass `policy_kwargs={"game": game, "network": {...}}`."""

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        game: Game,
        network: Mapping[str, Any] | None = None,
    ) -> None:
        BasePolicy.__init__(self, observation_space, action_space)  # The parent would build its own layers.
        self.network = build_network(game, network or {"name": "move_scorer"})
        self.optimizer = torch.optim.Adam(self.parameters(), lr=lr_schedule(1), eps=1e-5, fused=True)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._distribution_and_values(obs, action_masks)
        actions = distribution.get_actions(deterministic)
        return actions, values[:, None], distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Tensor | Inputs, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Self-play passes the `Inputs` that it kept from the rollout, so features are worked out once."""
        inputs = obs if isinstance(obs, Inputs) else self._inputs(obs, action_masks)
        log_probabilities, values = self.network(*inputs)
        chosen = (inputs.action == actions.index_select(0, inputs.owner)).nonzero().squeeze(1)
        surprise = -log_probabilities.exp() * log_probabilities
        entropy = torch.zeros_like(values).index_add(0, inputs.owner, surprise)
        return values, log_probabilities.index_select(0, chosen), entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableCategoricalDistribution:
        return self._distribution_and_values(obs, action_masks)[0]

    def predict_values(self, obs: Any) -> Tensor:
        return self.network(*self._inputs(obs, None))[1][:, None]

    def _inputs(self, obs: Tensor, masks: Any) -> Inputs:
        game, observation = self.network.game, obs.cpu().numpy()
        if masks is None and isinstance(self.network, MoveScorer):
            masks = implied_masks(game, observation)
        elif masks is None:
            masks = np.ones((len(observation), game.num_distinct_actions()), np.int8)
        masks = torch.as_tensor(masks).cpu().numpy() if isinstance(masks, Tensor) else np.asarray(masks)
        return self.network.inputs(self.network.list_moves(observation, masks.reshape(len(observation), -1)))

    def _distribution_and_values(
        self, obs: Tensor, masks: Any
    ) -> tuple[MaskableCategoricalDistribution, Tensor]:
        inputs, actions = self._inputs(obs, masks), self.network.game.num_distinct_actions()
        log_probabilities, values = self.network(*inputs)
        logits = values.new_full((len(values), actions), -1e8).index_put(
            (inputs.owner, inputs.action), log_probabilities
        )
        return MaskableCategoricalDistribution(actions).proba_distribution(logits), values

    def _get_constructor_parameters(self) -> dict[str, Any]:
        spaces_ = {"observation_space": self.observation_space, "action_space": self.action_space}
        return {
            **spaces_,
            "lr_schedule": self._dummy_schedule,
            "game": self.network.game,
            "network": self.network.spec,
        }
