"""A user's SB3 model as an agent."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy

from cabriola.agents.base import Agent
from cabriola.agents.gym.env import learner_spaces
from cabriola.agents.networks.torch_threads import threads_for
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.jit import Array
from cabriola.envs.registry import as_game


class SB3Agent(Agent):
    """Plays a `MaskablePPO`, `PPO` or `A2C` model. It samples among the legal moves, from its own seed.

    If the model's env has a `VecNormalize`, observations go through it.
    """

    def __init__(
        self, model: Any, game: Game | str, seed: int | None = 0, deterministic: bool = False
    ) -> None:
        game = as_game(game)
        super().__init__(game, seed)
        policy = getattr(model, "policy", None)
        if not isinstance(policy, MaskableActorCriticPolicy | ActorCriticPolicy):
            raise ValueError(
                f"SB3Agent takes an actor-critic model, not a {type(model).__name__}; FunctionAgent takes any"
            )
        observations, actions = learner_spaces(game)
        if policy.observation_space.shape != observations.shape or policy.action_space != actions:
            raise ValueError(
                f"the model has the spaces {policy.observation_space} and {policy.action_space}, "
                f"but {game!r} has {observations} and {actions}"
            )
        self.policy, self.deterministic, self.name = policy, deterministic, type(model).__name__
        self._normalizer = model.get_vec_normalize_env()

    def action_probabilities(self, state: State) -> dict[int, float]:
        self.check_state(state)
        policy = self._probabilities(state.observation_tensor()[None], state.legal_actions_mask()[None])[0]
        return {action: float(policy[action]) for action in state.legal_actions()}

    def act_batch(self, batch: BatchEnv, games: Array | None = None) -> Array:
        self.check_game(batch.game)
        games, step = batch.check_games(games), batch.current
        edges = self._probabilities(step.observation[games], step.action_mask[games]).cumsum(axis=1)
        return (edges > self.rng.random((len(games), 1)) * edges[:, -1:]).argmax(axis=1)

    @torch.no_grad()
    def _probabilities(self, observations: Array, masks: Array) -> Array:
        self.policy.set_training_mode(False)
        if self._normalizer is not None:
            observations = self._normalizer.normalize_obs(observations)
        given = {"action_masks": masks} if isinstance(self.policy, MaskableActorCriticPolicy) else {}
        with threads_for(len(masks)):
            policy: Any = self.policy.get_distribution(self.policy.obs_to_tensor(observations)[0], **given)
        logits = np.where(masks, policy.distribution.logits.cpu().numpy().astype(np.float64), -np.inf)
        if self.deterministic:
            return (np.arange(masks.shape[1]) == logits.argmax(axis=1, keepdims=True)).astype(np.float64)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)
