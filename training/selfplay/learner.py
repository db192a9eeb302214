"""The half of training that changes the weights: PPO, with the extras that a config can turn on.

It knows no game loop.
"""

import contextlib
import copy
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, cast

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from stable_baselines3.common.utils import explained_variance, update_learning_rate
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

from cabriola.agents.networks.architectures import Outputs
from cabriola.agents.networks.modules import BuiltInNetwork
from cabriola.agents.networks.torch_threads import torch_threads
from cabriola.envs import BatchEnv
from cabriola.envs.jit import Array
from cabriola.training.config import TrainConfig
from cabriola.training.selfplay.algorithm import Algorithm, usable_device
from cabriola.training.selfplay.gradients import (
    CompiledDescent,
    TorchDescent,
    step_optimizer,
    zero_subnormal_moments,
)
from cabriola.training.selfplay.hidden_cards import HiddenCardsHead, PrivilegedCritic
from cabriola.training.selfplay.rollout import Minibatch, Rollout
from cabriola.training.selfplay.schedules import Schedule
from cabriola.training.selfplay.soap import Soap
from cabriola.training.selfplay.state_dicts import prefixed, within
from cabriola.training.selfplay.workers import Workers


class Learner(Algorithm):
    """Turns rollouts into updates. A subclass overrides `update`, `loss` or one of its terms, and `setup`."""

    needs_hidden_cards = False
    """Set it for rollouts and minibatches that have `hidden_cards`."""

    # What a subclass may override.

    def setup(self) -> None:
        """Take the options under the config's `learner`, as keywords. Modules of your own go in `extras`."""

    def update(self, rollout: Rollout) -> dict[str, float]:
        """Learn from a rollout, and return the metrics to log under `train/`."""
        values = rollout.value
        if "privileged_critic" in self.extras:
            with torch.no_grad():
                seen = map(self._floats, (rollout.moves.position, rollout.hidden_cards, rollout.value))
                values = self.extras["privileged_critic"](*seen).cpu().numpy()
        advantages = rollout.advantages(self.gamma, self.gae_lambda, values)
        returns = values + advantages

        history: dict[str, list[float]] = defaultdict(list)
        for _ in range(self.n_epochs):
            self.n_updates += 1
            history.pop("approx_kl", None)  # That of the last epoch is logged.
            for batch in self.minibatches(rollout, advantages, returns, self.config.ppo.advantage_filter):
                loss, metrics = self.loss(batch, self.evaluate(batch))
                history["loss"] = [loss.item()]
                for name, metric in metrics.items():
                    history[name].append(metric.item() if isinstance(metric, Tensor) else metric)
                if stopped := self._has_moved_too_far(metrics):
                    break
                self.optimise(loss)
            if stopped:
                break
        return {name: float(np.mean(series)) for name, series in history.items()} | {
            "explained_variance": explained_variance(values[rollout.known], returns[rollout.known]),
            "clip_range": self._clip_range(),
        }

    def loss(self, batch: Minibatch, outputs: Outputs) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss on a minibatch, given the network's outputs for it, and the metrics to log."""
        ppo = self.config.ppo
        # The order fixes how gradients are summed, and so the last bits of a seed's weights.
        entropy_loss = self.entropy_term(batch, outputs)
        policy_loss, value_loss = self.policy_term(batch, outputs), self.value_term(batch, outputs)
        loss = policy_loss + self.ent_coef * entropy_loss + self.vf_coef * value_loss
        metrics = {
            "policy_gradient_loss": policy_loss,
            "entropy_loss": entropy_loss,
            "value_loss": value_loss,
        }

        if ppo.kl_coef:  # Magnetic mirror descent: the reverse KL divergence to the policy that played.
            log_ratios = outputs.log_probabilities - batch.old_log_probabilities
            metrics["kl_loss"] = outputs.log_probabilities.exp().dot(log_ratios) / len(batch.chosen)
            loss = loss + ppo.kl_coef * metrics["kl_loss"]
        if ppo.privileged_critic:
            values = self.extras["privileged_critic"](
                batch.inputs.position, batch.hidden_cards, batch.old_values
            )
            metrics["critic_loss"] = nn.functional.mse_loss(values, batch.returns)
            loss = loss + self.vf_coef * metrics["critic_loss"]
        if ppo.hidden_cards_coef:
            head = self.extras["hidden_cards_head"]
            metrics["hidden_cards_loss"], own_loss = head(outputs, batch.hidden_cards, batch.own_cards)
            loss = loss + ppo.hidden_cards_coef * (metrics["hidden_cards_loss"] + own_loss)

        with torch.no_grad():
            log_ratio = _log_ratio(batch, outputs)
            change = log_ratio.exp() - 1
            metrics["approx_kl"] = (change - log_ratio).mean()
            metrics["clip_fraction"] = (change.abs() > self._clip_range()).float().mean()
        return loss, metrics

    def policy_term(self, batch: Minibatch, outputs: Outputs) -> Tensor:
        """The policy's part of `loss`: PPO's clipped objective on standardised advantages, negated."""
        ratio, advantages, clip_range = _log_ratio(batch, outputs).exp(), batch.advantages, self._clip_range()
        if self.normalize_advantage:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        return -torch.min(advantages * ratio, advantages * ratio.clamp(1 - clip_range, 1 + clip_range)).mean()

    def value_term(self, batch: Minibatch, outputs: Outputs) -> Tensor:
        """The part of `loss` that `vf_coef` weighs: the values' mean squared error."""
        return nn.functional.mse_loss(outputs.values, batch.returns)

    def entropy_term(self, batch: Minibatch, outputs: Outputs) -> Tensor:
        """The part of `loss` that `ent_coef` weighs: the policy's mean entropy, negated."""
        return outputs.log_probabilities.exp().dot(outputs.log_probabilities) / len(batch.chosen)

    # What an update is made of.

    def minibatches(
        self, rollout: Rollout, advantages: Array, returns: Array, advantage_filter: float = 0
    ) -> Iterator[Minibatch]:
        """One shuffled pass over the known decisions. The arrays have a row for each of the rollout's.

        It leaves out the share `advantage_filter` of them whose advantages are closest to 0.
        """
        network, order, kept_share = self.network, rollout.shuffled(self._rng), 1 - advantage_filter
        count = math.ceil(self._minibatch_count * kept_share)  # The same in every worker.
        if advantage_filter:
            kept = max(round(len(order) * kept_share), 2 * count)
            order = order[np.sort(np.argsort(-np.abs(advantages[order]), kind="stable")[:kept])]
        for rows in np.array_split(order, count):
            moves, indices = rollout.moves.select(rows)
            chosen = rollout.chosen[rows] - rollout.moves.starts[rows] + moves.starts[:-1]
            yield Minibatch(
                network.inputs(moves),
                self._tensor(rollout.log_probabilities[indices]),
                self._tensor(chosen),
                self._floats(rollout.value[rows]),
                self._floats(advantages[rows]),
                self._floats(returns[rows]),
                None if rollout.hidden_cards is None else self._floats(rollout.hidden_cards[rows]),
                self._tensor(rollout.memory[rows]) if network.memory_size else None,
                rows,
                moves,
                np.concatenate([[False], rollout.following[rows[:-1]] == rows[1:]]),
                None if rollout.own_cards is None else self._floats(rollout.own_cards[rows]),
            )

    def evaluate(self, batch: Minibatch) -> Outputs:
        """The network's outputs for a minibatch, with gradients. A memory runs along each seat's rows."""
        return self._descent.outputs(batch)

    def optimise(self, loss: Tensor) -> None:
        """One optimiser step on the network and `extras`, with the workers' mean gradients, clipped."""
        loss.backward()
        self.optimiser_steps += 1
        self._descent.step(self.max_grad_norm)
        for optimizer in self._extras_optimizers:
            step_optimizer(self.extras, optimizer, self.max_grad_norm, self._workers)

    # For the trainer.

    def __init__(
        self, config: TrainConfig, env: VecEnv, policy_kwargs: Mapping[str, Any], seed: int, workers: Workers
    ) -> None:
        super().__init__(config, env, policy_kwargs, usable_device(config.device, workers.local_rank), seed)
        self.config, self.network, self._workers = config, self.policy.network, workers
        self.iteration = 0
        """The rollouts so far."""
        self.optimiser_steps = 0
        """The calls of `optimise` in this process."""
        self.extras = nn.ModuleDict()
        """Modules that are trained and saved for resuming, but are no part of a checkpoint."""
        self._extras_optimizers: list[torch.optim.Optimizer] = []
        # The policy keeps its Adam, which a saved `MaskablePPO` goes on with.
        self._soap = Soap(self.network) if config.ppo.optimizer == "soap" else None
        self._compiled: CompiledDescent | None = None

    def prepare(self) -> None:
        """Build the extras and their optimiser, once the network has its first weights."""
        ppo = self.config.ppo
        if ppo.privileged_critic:
            self.extras["privileged_critic"] = PrivilegedCritic(self.network)
        if ppo.hidden_cards_coef:
            seen = BatchEnv(self.network.game, 2).reset()
            inputs = self.network.inputs(self.network.list_moves(seen.observation, seen.action_mask))
            memory = (
                inputs.position.new_zeros((2, self.network.memory_size)) if self.network.memory_size else None
            )
            self.extras["hidden_cards_head"] = HiddenCardsHead(
                self.network, self.network.outputs(inputs, memory)
            )
        self.needs_hidden_cards |= bool(self.extras)
        unused_adam = self.policy.optimizer
        self.setup(**self.config.learner.model_dump(exclude={"name"}))
        self._first_optimizer = unused_adam if self._soap else self.policy.optimizer
        self.extras.to(self.device)
        trained = [parameter for parameter in self.extras.parameters() if parameter.requires_grad]
        if ppo.optimizer == "soap":
            self._extras_optimizers = [Soap(self.extras)] if trained else []
        else:
            self._extras_optimizers = [torch.optim.Adam(trained, eps=1e-5, fused=True)] if trained else []

    def learn_from(self, rollout: Rollout, rng: np.random.Generator, minibatches: int) -> dict[str, float]:
        """Apply the schedules, and `update` with so many minibatches a pass, shuffled by `rng`."""
        self._refuse_ignored_changes()
        if type(self) is not Learner:  # A subclass may keep it, and the next rollout reuses the arrays.
            rollout = copy.deepcopy(rollout)
        ppo, metrics = self.config.ppo, {"learning_rate": self.lr_schedule(self.progress_remaining)}
        for optimizer in self._optimizers:
            update_learning_rate(optimizer, metrics["learning_rate"])
            zero_subnormal_moments(optimizer)
        if ppo.final_ent_coef is not None:
            schedule = Schedule(ppo.ent_coef, ppo.final_ent_coef, ppo.ent_coef_schedule)
            self.ent_coef = metrics["ent_coef"] = schedule(self.progress_remaining)
        self._rng, self._minibatch_count = rng, minibatches
        self.policy.set_training_mode(True)
        with self._quickest_descent() as self._descent:
            metrics |= self.update(rollout) or {}
        self.policy.set_training_mode(False)
        return metrics

    def _refuse_ignored_changes(self) -> None:
        """A callback may have set what works in a stock PPO, but would do nothing or harm here."""
        if self.clip_range_vf is not None and type(self) is Learner:
            raise ValueError("the built-in learner has no clip_range_vf; add it in a loss of your own")
        if self.policy.optimizer is not self._first_optimizer:
            if self._soap:
                raise ValueError(
                    "policy.optimizer is unused under soap; to replace it, set ppo.optimizer=adam"
                )
            if self._workers.count > 1 and self.has_callbacks:
                raise ValueError("a callback's optimiser would reach only worker 0; set workers=1")

    @contextlib.contextmanager
    def _quickest_descent(self) -> Iterator[TorchDescent | CompiledDescent]:
        """A subclass always gets torch, since it may do anything with the network and its gradients."""
        network, optimizer, precision = self.network, self._optimizers[0], self.config.precision
        if type(self) is Learner and precision != "bfloat16" and CompiledDescent.suits(network, optimizer):
            self._compiled = self._compiled or CompiledDescent(
                cast(BuiltInNetwork, network), self._workers, self.config.threads
            )
            with torch_threads(1):  # Its idle threads would spin, and take the cores from ours.
                self._compiled.begin(optimizer)
                yield self._compiled
        else:
            # Emulated, bfloat16 is several times slower than float32.
            is_native = self.device.type == "cpu" and get_host_cpu_features().get("avx512bf16", False)
            bfloat16 = is_native if precision == "auto" else precision == "bfloat16"
            yield TorchDescent(network, optimizer, self._workers, bfloat16)

    @property
    def _optimizers(self) -> list[torch.optim.Optimizer]:
        return [self._soap or self.policy.optimizer, *self._extras_optimizers]

    def is_finite(self) -> bool:
        """Whether every weight and every moment of the optimisers is a finite number."""
        states = [state for optimizer in self._optimizers for state in optimizer.state.items()]
        tensors = [tensor for weights, moments in states for tensor in (weights, *moments.values())]
        return all(tensor.isfinite().all() for tensor in tensors)

    def state_dict(self) -> dict[str, Tensor]:
        """The weights, the extras, and the optimisers' moments."""
        state = prefixed(network=self.network.state_dict(), extras=self.extras.state_dict())
        for part, optimizer in zip(_OPTIMIZERS, self._optimizers, strict=False):
            for index, moments in optimizer.state_dict()["state"].items():
                state |= {f"{part}/{index}.{name}": moment for name, moment in moments.items()}
        return state

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """Go on from what `state_dict` gave."""
        self.network.load_state_dict(within("network", state))
        self.extras.load_state_dict(within("extras", state))
        for part, optimizer in zip(_OPTIMIZERS, self._optimizers, strict=False):
            moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
            for key, moment in within(part, state).items():
                index, _, name = key.partition(".")
                moments[int(index)][name] = moment
            optimizer.load_state_dict({**optimizer.state_dict(), "state": dict(moments)})

    def _has_moved_too_far(self, metrics: Mapping[str, Tensor]) -> bool:
        if self.target_kl is None:
            return False
        if "approx_kl" not in metrics:
            raise ValueError("ppo.target_kl needs a loss that gives approx_kl among its metrics")
        approx_kl = metrics["approx_kl"].detach().clone()
        self._workers.average(approx_kl)
        return bool(approx_kl > 1.5 * self.target_kl)

    def _clip_range(self) -> float:
        return self.clip_range(self.progress_remaining)  # type: ignore[operator]

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def _floats(self, array: Any) -> Tensor:
        return self._tensor(np.asarray(array, np.float32))


def _log_ratio(batch: Minibatch, outputs: Outputs) -> Tensor:
    """For each move that was played, the log of its probability now over its probability then."""
    return (outputs.log_probabilities - batch.old_log_probabilities).index_select(0, batch.chosen)


_OPTIMIZERS = ("optimizer", "extras_optimizer")
