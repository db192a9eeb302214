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
from stable_baselines3.common.utils import ConstantSchedule
from torch import Tensor

from cabriola.agents.networks.modules import Inputs, build_network
from cabriola.agents.sb3.internals import SavesItsArguments
from cabriola.agents.sb3.observations import check_spaces, look_changed
from cabriola.envs import Game
from cabriola.envs.moves import implied_masks
from cabriola.envs.views import game_for_view

_NEEDS_TRUE_OBSERVATIONS = (
    "LegalMovePolicy works out each move's features from the game's own observations, so no wrapper may "
    "normalize or otherwise change them. Use VecNormalize(env, norm_obs=False), or the network 'mlp'"
)


class LegalMovePolicy(SavesItsArguments, MaskableActorCriticPolicy):
    """Runs one of Cabriola's networks, on the legal moves only.

    The algorithm supplies the spaces and `lr_schedule`. Give the rest in its `policy_kwargs`.

    Args:
        game: A `Game`, or its name.
        network: The network's `name` and options, as in a training config. By default, the move scorer.
        options: The game's options.
    """

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        game: Game | str,
        network: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        game = game_for_view(LegalMovePolicy, game, options)
        check_spaces("the environment", observation_space, action_space, game)
        BasePolicy.__init__(self, observation_space, action_space)  # The parent would build its own layers.
        self.network = build_network(game, network or {"name": "move_scorer"})
        self.optimizer = torch.optim.Adam(self.parameters(), lr=lr_schedule(1), eps=1e-5, fused=True)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """An action for each row of `obs`, the best if `deterministic`; its value; its log-probability."""
        distribution, values = self._distribution_and_values(obs, action_masks)
        actions = distribution.get_actions(deterministic)
        return actions, values[:, None], distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each row's value, the log-probability of its entry in `actions`, and its policy's entropy."""
        inputs = self._inputs(obs, action_masks)
        log_probabilities, values = self.network(*inputs)
        chosen = (inputs.action == actions.index_select(0, inputs.owner)).nonzero().squeeze(1)
        entropy_terms = -log_probabilities.exp() * log_probabilities
        entropy = torch.zeros_like(values).index_add(0, inputs.owner, entropy_terms)
        return values, log_probabilities.index_select(0, chosen), entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableCategoricalDistribution:
        """The policy in each row of `obs`. Without `action_masks`, a move scorer works them out."""
        return self._distribution_and_values(obs, action_masks)[0]

    def predict_values(self, obs: Any) -> Tensor:
        """The value of each row of `obs`, as a column."""
        return self.network(*self._inputs(obs, None))[1][:, None]

    def constructor_arguments(self) -> dict[str, Any]:
        """The keywords that build this policy."""
        return {
            "observation_space": self.observation_space,
            "action_space": self.action_space,
            "lr_schedule": ConstantSchedule(0.0),
            "game": self.network.game,
            "network": self.network.spec,
        }

    def _inputs(self, obs: Tensor, masks: Any) -> Inputs:
        if self.network.memory_size:
            raise ValueError(
                "this network has memory, which MaskablePPO cannot carry from one step to the next. "
                "Train it with cabriola.training.train, and play it through SB3Agent or load_agent"
            )
        game, observation = self.network.game, obs.cpu().numpy()
        reads_move_features = self.network.feature_set is not None
        if reads_move_features and look_changed(game, observation):
            raise ValueError(f"these are not observations of {game!r}. {_NEEDS_TRUE_OBSERVATIONS}")
        if masks is None and reads_move_features:
            masks = implied_masks(game, observation)
        elif masks is None:
            masks = np.ones((len(observation), game.num_distinct_actions()), np.int8)
        masks = masks.cpu().numpy() if isinstance(masks, Tensor) else np.asarray(masks)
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
