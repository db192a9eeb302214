"""Our networks as a policy for sb3-contrib's `MaskablePPO`."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.utils import ConstantSchedule
from torch import Tensor

from cabriola.agents.gym.spaces import game_for_model, label_for, label_of, label_text, pin
from cabriola.agents.networks.modules import Inputs, build_network
from cabriola.agents.networks.registry import with_first_features
from cabriola.agents.sb3.internals import SavesItsArguments
from cabriola.agents.sb3.observations import check_spaces, look_changed
from cabriola.envs import Game
from cabriola.envs.checks import brief
from cabriola.envs.moves import implied_masks

_NEEDS_TRUE_OBSERVATIONS = (
    "LegalMovePolicy works out each move's features from the game's own observations, so no wrapper may "
    "normalize or otherwise change them. Use VecNormalize(env, norm_obs=False), or the network 'mlp'"
)


class LegalMovePolicy(SavesItsArguments, MaskableActorCriticPolicy):
    """Runs one of Cabriola's networks, on the legal moves only.

    The algorithm supplies the spaces and `lr_schedule`. Give the rest in its `policy_kwargs`. The game and
    its options are the environment's, so they are needed only behind a wrapper with a space of its own.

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
        game: Game | str | None = None,
        network: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        game = _game_of_environment(observation_space, game, options)
        check_spaces("the environment", observation_space, action_space, game)
        if not isinstance(network, Mapping | None):
            raise ValueError(f"network must be a mapping, such as {{'name': 'mlp'}}, not {brief(network)}")
        BasePolicy.__init__(self, observation_space, action_space)  # The parent would build its own layers.
        if network and label_of(observation_space) is None:  # As in a zip from before 0.3.
            network = with_first_features(network)
        self.network = build_network(game, network or {"name": "move_scorer"})
        if self.network.feature_set is not None:  # Its features would be wrong under other options.
            pin(observation_space, game)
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

    def under(self, game: Game) -> Self:
        """A policy that shares these weights, and works out its features under the options of `game`."""
        if game == self.network.game:
            return self
        twin = copy.copy(self)
        # Past torch's `__setattr__`, which would write to the list of modules that the two share.
        vars(twin)["network"] = self.network.under(game).eval()
        return twin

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


def _game_of_environment(space: spaces.Space, told: Game | str | None, options: Mapping[str, Any]) -> Game:
    """The game whose observation space this is. What the policy was `told` must agree with it."""
    label = label_of(space)
    if told is None:
        if label is None:
            raise ValueError(
                "this observation space does not name its game, as a wrapper may have made it: "
                "give the game and the environment's options in policy_kwargs"
            )
        told = label[0]
    game = game_for_model(LegalMovePolicy, told, options, label)
    if label is not None and label != label_for(game):
        raise ValueError(
            f"LegalMovePolicy was given {game!r}, but the environment has {label_text(label)}. "
            "Leave them out of policy_kwargs, and the environment's are used"
        )
    return game
