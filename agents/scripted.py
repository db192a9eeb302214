"""Agents that play by a compiled rule of thumb."""

import functools
from collections.abc import Callable

import numpy as np

from cabriola.agents.base import Agent
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.engine.single import Engine
from cabriola.envs.jit import Array, Record, copied, entry_kernel, kernel, read_only
from cabriola.envs.kernels import MoveRater
from cabriola.envs.memory import copy_record


@kernel
def _indifferent(s: Record, trial: Record, actions: Array, out: Array) -> None:
    for i in range(len(actions)):
        out[i] = 0


@functools.cache
def _build_chooser(owner: str, engine: Engine, rate: MoveRater) -> Callable[..., int]:
    legal_actions = engine.legal_actions

    @entry_kernel(owner)
    def choose(
        states: Array, games: Array, draws: Array, trial: Array, best: Array, ratings: Array, out: Array
    ) -> int:
        """Pick among each game's best-rated actions. The last game's stay in `best`; return their number."""
        ties = 0
        for row in range(len(games)):
            s = states[games[row]]
            copy_record(s, trial[0])
            count = legal_actions(s, best)
            rate(s, trial[0], best[:count], ratings)
            highest, ties = -np.inf, 0
            for i in range(count):
                if ratings[i] > highest:
                    highest, ties = ratings[i], 0
                if ratings[i] == highest:
                    best[ties] = best[i]
                    ties += 1
            out[row] = best[int(draws[row] * ties)]
        return ties

    return choose


class ScriptedAgent(Agent):
    """Plays one of the moves that its script rates highest, at random.

    `script` is `"random"` or a key of `game.scripted`, and `seed` seeds the choice among equal moves.
    """

    game: Game

    def __init__(self, game: Game, script: str, seed: int | None = 0) -> None:
        super().__init__(game, seed)
        self.name = self._script = script

    @property
    def script(self) -> str:
        """The script that it plays by, whatever its name is."""
        return self._script

    @property
    def rater(self) -> MoveRater:
        """The script's kernel."""
        return _indifferent if self._script == "random" else self.game.scripted[self._script]

    def action_probabilities(self, state: State) -> dict[int, float]:
        """Equal probabilities for the best-rated actions in `state`."""
        self.check_state(state)
        best = self._choose(state.record, np.zeros(1, np.int64), np.zeros(1))[1]
        return dict.fromkeys(best.tolist(), 1 / len(best))

    def act_batch(self, batch: BatchEnv, games: Array | None = None) -> Array:
        """One action for each of `games`, which are indices into `batch`; by default, for all."""
        self.check_game(batch.game)
        games = batch.check_games(games)
        return self._choose(batch.records, games, self.rng.random(len(games)))[0]

    def _choose(self, states: Array, games: Array, draws: Array) -> tuple[Array, Array]:
        game = self.game
        choose = _build_chooser(f"{game.name}.{self._script}", game.engine, self.rater)
        best, actions = game.new_scratch(), np.empty(len(games), np.int64)
        ties = choose(
            read_only(states), games, draws, copied(game.undealt), best, np.empty(len(best)), actions
        )
        return actions, best[:ties]
