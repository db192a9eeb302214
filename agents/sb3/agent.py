"""A user's SB3 model as an agent."""

import copy
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Box
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import Tensor

from cabriola.agents.base import Agent
from cabriola.agents.gym.spaces import Label, encoding_of, game_for_model, label_for, label_of, learner_spaces
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.networks.torch_threads import threads_for
from cabriola.agents.sb3.internals import latest_observations
from cabriola.agents.sb3.observations import check_spaces, look_changed
from cabriola.agents.sb3.policy import LegalMovePolicy
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.checks import brief
from cabriola.envs.choices import ChoiceEncoding
from cabriola.envs.jit import Array
from cabriola.envs.views import IndependentCopies


class _Memory(NamedTuple):
    """Where a recurrent model stands after one of its seat's decisions."""

    lstm_states: tuple[Tensor, Tensor]
    logits: Array


class SB3Agent(IndependentCopies, Agent):
    """Plays a `MaskablePPO`, `RecurrentPPO`, `PPO` or `A2C` model, among the legal moves only.

    Args:
        model: The model. If its env has a `VecNormalize`, observations go through it.
        game: A `Game`, or its name. A name takes the model's options, where `options` states none.
        seed: Starts the agent's own random stream, from which it samples moves.
        deterministic: Whether to play the likeliest move instead.
        encoding: That of the model's environment. By default, the one that the model's spaces name.
        options: The game's options.

    It follows the model as that trains on. A copy keeps the weights that it was made with.
    """

    game: Game

    _network_agent: NetworkAgent | None = None
    """Plays one of our own networks if it has memory, which an SB3 policy has no way to pass on."""
    _checksums: list[float] | None = None
    encoding = "actions"

    def __init__(
        self,
        model: Any,
        game: Game | str,
        seed: int | None = 0,
        deterministic: bool = False,
        *,
        encoding: str | None = None,
        **options: Any,
    ) -> None:
        policy = getattr(model, "policy", None)
        if not isinstance(policy, MaskableActorCriticPolicy | ActorCriticPolicy):
            raise ValueError(
                f"SB3Agent takes an actor-critic model, not a {type(model).__name__}; FunctionAgent takes any"
            )
        trained_on = _trained_on(model)
        super().__init__(game_for_model(SB3Agent, game, options, trained_on), seed)
        self.encoding = encoding_of(policy.observation_space) if encoding is None else encoding
        check_spaces("the model", policy.observation_space, policy.action_space, self.game, self.encoding)
        if self.encoding == "choices" and isinstance(policy, RecurrentActorCriticPolicy):
            raise ValueError("SB3Agent cannot play a recurrent model with encoding='choices'")
        if trained_on is not None:
            _check_encoding(trained_on, self.game, self.encoding == "choices" or _reads_move_features(policy))
        if isinstance(policy, LegalMovePolicy):
            policy = policy.under(self.game)
        self.policy, self.deterministic, self.name = policy, deterministic, type(model).__name__
        self._normalizer = model.get_vec_normalize_env()
        if isinstance(policy, LegalMovePolicy) and policy.network.memory_size:
            self._network_agent = NetworkAgent(self.game, policy.network)
        if problem := self._missing_wrapper(model):
            raise ValueError(f"the model would not see what it was trained on: {problem}")

    def reseed(self, seed: int | None) -> None:
        """Restart the agent's randomness from `seed`, and drop the memories that it has cached."""
        super().reseed(seed)
        if self._network_agent is not None:
            self._network_agent.reseed(seed)

    @torch.no_grad()
    def remember(self, memory: _Memory | None, state: State) -> _Memory:
        """Run a recurrent model one step on from `memory`, on what the mover sees in `state`."""
        policy: Any = self.policy
        zeros = torch.zeros(policy.lstm_hidden_state_shape, device=policy.device)
        lstm_states = (zeros, zeros) if memory is None else memory.lstm_states
        with threads_for(1):
            distribution, lstm_states = policy.get_distribution(
                self._as_input(state.observation_tensor()[None]), lstm_states, zeros.new_zeros(1)
            )
        return _Memory(lstm_states, distribution.distribution.logits.cpu().numpy())

    def action_probabilities(self, state: State) -> dict[int, float]:
        """The model's policy for the mover in `state`, by legal action."""
        self.check_state(state)
        if self._network_agent is not None:
            return self._in_step(self._network_agent).action_probabilities(state)
        mask = state.legal_actions_mask()[None]
        if isinstance(self.policy, RecurrentActorCriticPolicy):
            self._forget_if_retrained()
            policy = self._probabilities(self.memory(state).logits, mask)[0]
        else:
            policy = self._over_moves(state.observation_tensor()[None], mask)[0]
        return {action: float(policy[action]) for action in state.legal_actions()}

    def act_batch(self, batch: BatchEnv, games: Array | None = None) -> Array:
        """An action for the mover of each game of `batch`, or of those that `games` lists."""
        self.check_game(batch.game)
        if self._network_agent is not None:
            return self._in_step(self._network_agent).act_batch(batch, games)
        if isinstance(self.policy, RecurrentActorCriticPolicy):
            return super().act_batch(batch, games)
        games, step = batch.check_games(games), batch.current
        edges = self._over_moves(step.observation[games], step.action_mask[games]).cumsum(axis=1)
        return (edges > self.rng.random((len(games), 1)) * edges[:, -1:]).argmax(axis=1)

    @torch.no_grad()
    def _forget_if_retrained(self) -> None:
        """Drop the cached memories once the weights that they were worked out with have changed."""
        with threads_for(1):
            checksums = [weights.sum().item() for weights in self.policy.parameters()]
        if checksums != self._checksums:
            self._history_cache.clear()
            self._checksums = checksums

    def _in_step(self, agent: NetworkAgent) -> NetworkAgent:
        """`agent`, with this one's random stream and way of choosing."""
        agent.rng, agent.temperature = self.rng, 0.0 if self.deterministic else 1.0
        return agent

    def _as_input(self, observations: Array) -> Any:
        self.policy.set_training_mode(False)
        if self._normalizer is not None:
            observations = self._normalizer.normalize_obs(observations)
        return self.policy.obs_to_tensor(observations)[0]

    def _over_moves(self, observations: Array, masks: Array) -> Array:
        """The probability of each of the game's actions."""
        if self.encoding == "choices":
            return ChoiceEncoding(self.game).policy(observations, masks, self._ask)
        return self._ask(observations, masks)

    @torch.no_grad()
    def _ask(self, observations: Array, masks: Array) -> Array:
        """The probability of each of the model's actions."""
        given = {"action_masks": masks} if isinstance(self.policy, MaskableActorCriticPolicy) else {}
        with threads_for(len(masks)):
            distribution: Any = self.policy.get_distribution(self._as_input(observations), **given)
        return self._probabilities(distribution.distribution.logits.cpu().numpy(), masks)

    def _probabilities(self, logits: Array, masks: Array) -> Array:
        logits = np.where(masks, logits.astype(np.float64), -np.inf)
        if not np.isfinite(logits.max(axis=1)).all():
            raise ValueError(f"the model of the agent {self.name} gave NaN or infinity")
        if self.deterministic:
            return (np.arange(masks.shape[1]) == logits.argmax(axis=1, keepdims=True)).astype(np.float64)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def _missing_wrapper(self, model: Any) -> str | None:
        """What shows that `model` was trained on other observations than this agent will give it."""
        seen, unnormalized = latest_observations(model)
        normalizes = self._normalizer is not None and self._normalizer.norm_obs
        remedy = "Load it with env=VecNormalize.load(path, env), from the statistics that were saved with it"
        if normalizes and model.num_timesteps and self._normalizer.obs_rms.count < 1:
            return f"its VecNormalize is a new one, which has seen no observation. {remedy}"
        if unnormalized is not None and not normalizes:
            if seen is None and self._normalizer is None and not _reads_move_features(self.policy):
                return (
                    f"it was trained behind a VecNormalize, and has none now. {remedy}. "
                    "If only rewards were normalized, load it without an env"
                )
            if seen is not None and look_changed(self.game, seen, self.encoding):
                return f"it was trained on observations from a VecNormalize, and has none now. {remedy}"
        raw = seen if unnormalized is None else unnormalized
        other_space = not Box.__eq__(
            learner_spaces(self.game, self.encoding)[0], self.policy.observation_space
        )
        if other_space or (raw is not None and look_changed(self.game, raw, self.encoding)):
            return (
                "it was trained behind a wrapper that normalizes or otherwise changes observations, and "
                "SB3Agent applies only VecNormalize. Use a FunctionAgent that makes the same change"
            )
        return None

    def __getstate__(self) -> dict[str, Any]:
        policy = copy.copy(self.policy)
        if hasattr(policy, "action_dist"):  # It keeps the latest update's graph, which torch cannot copy.
            policy.action_dist = type(policy.action_dist)(int(policy.action_space.n))  # type: ignore
        return {**vars(self), "policy": policy}


def _reads_move_features(policy: Any) -> bool:
    return isinstance(policy, LegalMovePolicy) and policy.network.feature_set is not None


def _check_encoding(trained_on: Label, game: Game, reads_move_features: bool) -> None:
    """Refuse options under which the same inputs mean something else, as a checkpoint does."""
    then, now = game.with_defaults(trained_on[1]), game.get_parameters()
    for key in game.encoding_options:
        if then[key] != now[key] and not (reads_move_features and key in game.portable_options):
            raise ValueError(f"the model is for {key}={brief(then[key])}, not {brief(now[key])}")


def _trained_on(model: Any) -> Label | None:
    """The game of the model's environment, or of the one that it was made for, if it is known."""
    label = None if model.get_env() is None else label_of(model.get_env().observation_space)
    if label is None and isinstance(model.policy, LegalMovePolicy):
        return label_for(model.policy.network.game)
    return label or label_of(model.observation_space)
