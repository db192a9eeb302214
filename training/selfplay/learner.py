"""Self-play PPO: sb3-contrib's update, on rollouts of turn-based games."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule

from cabriola.agents import load_agent
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.sb3.base import BatchVecEnv
from cabriola.agents.sb3.policy import LegalMovePolicy
from cabriola.agents.seating import ask_agents
from cabriola.envs import BatchEnv
from cabriola.envs.jit import Array
from cabriola.envs.rng import spread_seed
from cabriola.training.config import TrainConfig
from cabriola.training.selfplay.lead import lead_rewards
from cabriola.training.selfplay.lineup import LEARNER, Lineup
from cabriola.training.selfplay.rollout import SeatRolloutBuffer

# What a run's seed is spread into. Plain `evaluate` seeds use none of these streams.
DEALS, WEIGHTS, ITERATION, EVALUATION = range(101, 105)


class MoverView(BatchVecEnv):
    """The training games as SB3 sees them: each row shows whoever is to move, and pays whoever moved."""

    def __init__(self, batch: BatchEnv) -> None:
        super().__init__(batch.game, batch.num_envs)
        self.batch = batch
        self._infos: list[dict[str, Any]] = [{} for _ in range(batch.num_envs)]

    def reset(self) -> Array:
        return self.batch.reset().observation

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        movers = np.arange(self.num_envs), self.batch.current.player.copy()
        step = self.batch.step(self._actions)
        return step.observation, step.reward[movers], step.done, self._infos

    def action_masks(self) -> Array:
        return self.batch.current.action_mask


class SelfPlayPPO(MaskablePPO):
    """Each iteration draws its randomness afresh from the seed and its own number, so resuming is exact."""

    policy: LegalMovePolicy
    env: MoverView
    rollout_buffer: SeatRolloutBuffer  # type: ignore[assignment]

    def __init__(self, config: TrainConfig) -> None:
        game, ppo = config.load_game(), config.ppo
        start = load_agent(config.init_from, game) if config.init_from else None
        if start is not None and not isinstance(start, NetworkAgent):
            raise ValueError(f"init_from must be a checkpoint, not the agent {config.init_from!r}")
        self.config, self.iteration = config, 0
        reward = "score" if config.reward == "lead" else config.reward
        self.batch = BatchEnv(game, ppo.num_envs, self.seed_for(DEALS), reward)
        super().__init__(
            LegalMovePolicy,
            MoverView(self.batch),
            learning_rate=LinearSchedule(ppo.learning_rate, ppo.final_learning_rate, 1.0),
            policy_kwargs={
                "game": game,
                "network": start.network.spec if start else config.network.model_dump(),
            },
            device=_available(config.device),
            seed=self.seed_for(WEIGHTS) % 2**32,
            rollout_buffer_class=_NoBuffer,  # type: ignore[arg-type]
            **ppo.model_dump(exclude={"num_envs", "learning_rate", "final_learning_rate", "move_cutoff"}),
        )
        self.network = self.policy.network
        self.rollout_buffer = SeatRolloutBuffer(self.network, self.n_steps, self.n_envs)
        if start is not None:
            self.network.load_state_dict(start.network.state_dict())
        self.lineup = Lineup(self.network, config)
        self.lineup.start_rollout(np.random.default_rng(self.seed_for(DEALS)))
        self.lineup.seat(np.arange(ppo.num_envs))

    def seed_for(self, *purpose: int) -> int:
        return int(spread_seed(self.config.seed, 1, *purpose)[0])

    def begin(self, callback: Any) -> BaseCallback:
        """Deal the first games, and get the callbacks ready."""
        return self._setup_learn(self.config.total_steps, callback)[1]

    def iterate(self, callback: BaseCallback) -> bool:
        """One rollout and one update. Return whether the callbacks want more."""
        self._update_current_progress_remaining(self.num_timesteps, self.config.total_steps)
        seed = self.seed_for(ITERATION, self.iteration)
        torch.manual_seed(seed)
        # Autocast's cache would keep the first copies of the weights through every update.
        with torch.autocast(self.device.type, torch.bfloat16, self._in_bfloat16(), cache_enabled=False):
            carry_on = self._collect(callback, np.random.default_rng(seed))
            if len(self.rollout_buffer) > 1:
                self.train()
        self.policy.set_training_mode(False)
        self.iteration += 1
        return carry_on

    def _in_bfloat16(self) -> bool:
        if self.config.precision == "auto":  # Emulated, it is several times slower than float32.
            return self.device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        return self.config.precision == "bfloat16"

    def _collect(self, callback: BaseCallback, rng: np.random.Generator) -> bool:
        batch, lineup, carry_on = self.batch, self.lineup, True
        buffer = self.rollout_buffer
        buffer.start(rng)
        self.policy.set_training_mode(False)
        lineup.start_rollout(rng)
        callback.on_rollout_start()
        returns, scores = [], []
        for step in range(self.n_steps):
            player = batch.current.player.copy()
            movers = lineup.movers(player)
            actions = ask_agents(batch, lineup.agents, movers)
            learning = np.flatnonzero(movers == LEARNER)
            if len(learning):
                actions[learning] = self._decide(buffer, step, learning, rng)
            scores_before = batch.records["score"][:, : batch.game.num_players()].copy()
            new_obs, rewards, dones, infos = self.env.step(actions)
            result = batch.current
            paid = lead_rewards(batch, scores_before) if self.config.reward == "lead" else result.reward
            buffer.add_results(step, player, paid, result.done)
            self.num_timesteps += len(learning)

            if len(finished := np.flatnonzero(dones)):
                own = lineup.seats[finished] == LEARNER
                returns += result.returns[finished][own].tolist()
                scores += result.scores[finished][own].tolist()
                lineup.finish(finished, result.scores[finished])
            if carry_on:
                callback.update_locals(
                    {
                        "actions": actions,
                        "new_obs": new_obs,
                        "rewards": rewards,
                        "dones": dones,
                        "infos": infos,
                    }
                )
                carry_on = callback.on_step()
        buffer.finish(self.gamma, self.gae_lambda)
        if returns:
            self.logger.record("rollout/mean_return", np.mean(returns))
            self.logger.record("rollout/mean_score", np.mean(scores))
        callback.on_rollout_end()
        return carry_on

    def _decide(self, buffer: SeatRolloutBuffer, step: int, games: Array, rng: np.random.Generator) -> Array:
        seen = self.batch.current
        moves = self.network.list_moves(seen.observation[games], seen.action_mask[games], self.config.threads)
        log_probabilities, values = self.network.judge(moves)
        probabilities = np.exp(log_probabilities)
        chosen = moves.sample(probabilities, rng)
        actions, log_probability = moves.action[chosen], log_probabilities[chosen]
        if self.config.ppo.move_cutoff:
            kept = probabilities >= self.config.ppo.move_cutoff
            kept[chosen] = True
            log_probability -= np.log(np.add.reduceat(probabilities * kept, moves.starts[:-1]))
            moves = moves.keep(kept)
        buffer.add_decisions(step, games, moves, actions, log_probability, values)
        return actions

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "batch", "lineup", "network"]


class _NoBuffer:
    """Stands in for SB3's dense buffer, which we replace."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass


def _available(device: str) -> str:
    """SB3 would fall back to the CPU without a word."""
    kind, _, index = device.partition(":")
    present = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}.get(kind, 1)
    if int(index or 0) >= present:
        raise ValueError(f"device: {device} is not available here; use cpu, or auto to take what there is")
    return device
