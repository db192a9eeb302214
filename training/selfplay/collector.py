"""The half of training that plays the games. It knows no loss."""

import functools
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from cabriola.agents.networks.model import Model
from cabriola.agents.sb3.base import BatchVecEnv
from cabriola.agents.seating import ask_agents
from cabriola.envs import BatchEnv, State
from cabriola.envs.jit import Array
from cabriola.envs.moves import Moves
from cabriola.storage import legacy
from cabriola.training.config import TrainConfig
from cabriola.training.records.starts import Starts
from cabriola.training.selfplay.advantages import seat_transitions
from cabriola.training.selfplay.lead import lead_rewards
from cabriola.training.selfplay.lineup import LEARNER, Lineup
from cabriola.training.selfplay.move_store import MoveStore
from cabriola.training.selfplay.rollout import Rollout
from cabriola.training.selfplay.state_dicts import prefixed, within

StepLocals: TypeAlias = Callable[[], dict[str, Any]]


class MoverView(BatchVecEnv):
    """The training games as SB3 sees them: each row shows whoever is to move, and pays whoever moved."""

    def __init__(self, batch: BatchEnv) -> None:
        super().__init__(batch.game, batch.num_envs)
        self.batch = batch
        self._rows = np.arange(batch.num_envs)

    def reset(self) -> Array:
        return self.batch.reset().observation.copy()

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        movers = self.batch.current.player.copy()
        self.batch.step(self._actions)
        return self.latest_step(movers)

    def latest_step(self, movers: Array) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        """Copies of the observations, the rewards of the seats in `movers` and the dones, and new infos."""
        step, infos = self.batch.current, [dict[str, Any]() for _ in self._rows]
        return step.observation.copy(), step.reward[self._rows, movers], step.done.copy(), infos

    def action_masks(self) -> Array:
        return self.batch.current.action_mask.copy()


class Collector:
    """Plays the games of `env`, with the learner and its opponents in the seats of `lineup`.

    It owns each seat's memory, of `memory_size` values. With `hidden_cards`, rollouts hold the rivals' cards.
    The config's share of games begins in one of `starts`, if there are any.
    """

    def __init__(
        self,
        config: TrainConfig,
        env: MoverView,
        lineup: Lineup,
        memory_size: int,
        hidden_cards: bool,
        starts: Starts | None,
    ) -> None:
        self.env, self.batch, self.lineup = env, env.batch, lineup
        self._config, self._wants_hidden_cards, self._starts = config, hidden_cards, starts
        steps, games, players = config.ppo.n_steps, env.num_envs, env.game.num_players()
        self._moves = MoveStore(config.ppo.move_cutoff, steps * games)
        self._player, self._reward = (
            np.zeros((steps, games), np.int64),
            np.zeros((steps, games, players), np.float32),
        )
        self._learner_moved, self._done = np.zeros((2, steps, games), np.bool_)
        self._memory = np.zeros((games, players, memory_size), np.float32)
        self._has_moved = np.zeros((games, players), np.bool_)
        self._lengths, self._started = np.zeros(games, np.int64), time.monotonic()

    def collect(
        self, policy: Model, rng: np.random.Generator, on_step: Callable[[int, StepLocals], None]
    ) -> Rollout | None:
        """Play `n_steps` decisions in every game, and return the learner's, or `None` if it had none.

        All randomness but the deals comes from `rng`. After each step, `on_step` gets the number of the
        learner's decisions in it, and a function that gives what SB3's callbacks know as `locals`.
        """
        batch, lineup, decisions = self.batch, self.lineup, []
        self._moves.clear()
        lineup.start_rollout(rng)
        for step in range(len(self._player)):
            self._player[step] = player = batch.current.player
            movers = lineup.movers(player)
            actions = ask_agents(batch, lineup.agents, movers)
            games = np.flatnonzero(np.equal(movers, LEARNER, out=self._learner_moved[step]))
            if len(games):
                actions[games], columns = self._decide(policy, games, player[games], rng)
                decisions.append(columns)

            scores = batch.records["score"].copy() if self._config.reward == "lead" else None
            result = batch.step(actions)
            self._reward[step] = (
                result.reward if scores is None else lead_rewards(batch, scores, self._config.safe_lead)
            )
            self._done[step] = result.done
            self._lengths += 1
            on_step(len(games), functools.partial(self._locals, actions, self._player[step]))
            if len(ended := np.flatnonzero(result.done)):
                self._memory[ended] = self._has_moved[ended] = self._lengths[ended] = False
                lineup.finish(ended, result.returns[ended], result.scores[ended])
                self.move_to_starts(ended, rng)

        if not decisions:
            return None
        reward, done, following = seat_transitions(
            self._player, self._learner_moved, self._reward, self._done
        )
        joined: dict[str, Any] = {
            name: np.concatenate([step[name] for step in decisions]) for name in columns
        }
        return Rollout(*self._moves.contents(), reward=reward, done=done, following=following, **joined)

    def move_to_starts(self, games: Array, rng: np.random.Generator) -> None:
        """Put a start in place of some of these new games, with what its mover cannot see dealt afresh."""
        if self._starts is None:
            return
        states: list[State | None] = [None] * self.batch.num_envs
        moved = np.zeros(self.batch.num_envs, np.bool_)
        for row in games[rng.random(len(games)) < self._config.start_share]:
            state = self._starts.position(int(rng.integers(len(self._starts))), int(rng.integers(2**62)))
            if state.game.rules.redeal is not None:
                state = state.resample_from_infostate(state.current_player(), rng.random)
            states[row], moved[row] = state, True
        if moved.any():
            self.batch.reset(where=moved, states=states)

    def _locals(self, actions: Array, movers: Array) -> dict[str, Any]:
        """The latest step, with an `episode` like that of SB3's `Monitor` for each game that it ended."""
        new_obs, rewards, dones, infos = self.env.latest_step(movers)
        for game in np.flatnonzero(dones):
            own = self.lineup.seats[game] == LEARNER
            infos[game]["episode"] = {
                "r": float(self.batch.current.returns[game, own].mean()),
                "l": int(self._lengths[game]),
                "t": round(time.monotonic() - self._started, 6),
            }
        return {"actions": actions, "new_obs": new_obs, "rewards": rewards, "dones": dones, "infos": infos}

    def _decide(
        self, policy: Model, games: Array, seats: Array, rng: np.random.Generator
    ) -> tuple[Array, dict[str, Array]]:
        """The learner's actions in the listed games, and their rows of the rollout's columns."""
        seen, movers, draws = self.batch.current, (games, seats), rng.random(len(games))
        actions, values = np.empty(len(games), np.int64), np.empty(len(games), np.float32)
        columns = {"game": games, "seat": seats, "memory": self._memory[movers], "value": values}

        def choose(share: slice, threads: int) -> tuple[Moves, Array, Array, Array]:
            moves, memory = policy.list_moves(seen.observation, seen.action_mask, games[share], threads), None
            if policy.memory_size:
                memory = policy.next_memory(moves.position, columns["memory"][share])
                self._memory[games[share], seats[share]] = memory
            log_probabilities, values[share] = policy.infer(moves, memory)
            probabilities = np.exp(log_probabilities)
            chosen = moves.sample(probabilities, draws[share])
            actions[share] = moves.action[chosen]
            return moves, log_probabilities, probabilities, chosen

        for choices in policy.in_shares(choose, len(games), self._config.threads):
            self._moves.add(*choices)

        columns["episode_start"], self._has_moved[movers] = ~self._has_moved[movers], True
        if self._wants_hidden_cards:
            game = self.batch.game
            in_turn = (seats[:, None] + np.arange(game.num_players())) % game.num_players()
            cards = game.hidden_cards(self.batch.records)[games[:, None], in_turn]
            columns["own_cards"], columns["hidden_cards"] = cards[:, 0], cards[:, 1:]
        return actions, columns

    def state_dict(self) -> dict[str, Array]:
        """The games in progress, who sits in them, and what the learner's seats remember."""
        seats = {"memory": self._memory, "has_moved": self._has_moved}
        lineup = {"seats": self.lineup.seats, "lengths": self._lengths}
        return prefixed(batch=self.batch.snapshot(), lineup=lineup, seats=seats)

    def load_state_dict(self, state: Mapping[str, Array]) -> None:
        self.batch.restore(within("batch", state))
        state = legacy.collector_state(state)
        self.lineup.seats[:], self._lengths[:] = state["lineup/seats"], state["lineup/lengths"]
        self._memory[:], self._has_moved[:] = state["seats/memory"], state["seats/has_moved"]
