"""Agents that search ahead."""

from __future__ import annotations

from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from cabriola.agents.base import Agent
from cabriola.agents.search.tree import ROUND, Forest, build_search_kernels, new_forest
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.jit import Array, copied

if TYPE_CHECKING:
    from cabriola.agents.networks.agent import NetworkAgent

_INVERSE_TEMPERATURE = 4.0
"""The root's log-odds are multiplied by this. Near ties stay random, so that two agents can't loop."""
_SIMULATIONS_AT_ONCE = 1 << 14


class _Searcher(Agent):
    """It stops at whichever budget runs out first. With `seconds`, its moves depend on the machine."""

    game: Game
    trees_at_once = 1
    simulations_between_clock_checks: int

    def __init__(self, game: Game, simulations: int, seconds: float | None, seed: int | None) -> None:
        super().__init__(game, seed)
        self.simulations, self.seconds = simulations, seconds

    def action_probabilities(self, state: State) -> dict[int, float]:
        self.check_state(state)
        actions, probabilities = self._policies(state.record)[0]
        return dict(zip(actions.tolist(), probabilities.tolist(), strict=True))

    def act_batch(self, batch: BatchEnv, games: Array | None = None) -> Array:
        self.check_game(batch.game)
        roots, size = batch.records[batch.check_games(games)], self.trees_at_once
        policies = (
            policy for i in range(0, len(roots), size) for policy in self._policies(roots[i : i + size])
        )
        return np.array([self.rng.choice(actions, p=odds) for actions, odds in policies], np.int64)

    def _policies(self, roots: Array) -> list[tuple[Array, Array]]:
        forest = new_forest(self.game, roots, self.rng.integers(2**63, size=len(roots)), self.simulations)
        self._grow(forest, 0)  # This may compile, which is not thinking time.
        if self.seconds is None:
            self._grow(forest, self.simulations)
        else:
            deadline, step = perf_counter() + self.seconds, self.simulations_between_clock_checks
            for so_far in range(step, self.simulations + step, step):
                self._grow(forest, min(so_far, self.simulations))
                if perf_counter() >= deadline:
                    break
        policies = []
        for actions, log_odds in map(forest.root_policy, range(len(roots))):
            odds = np.exp(_INVERSE_TEMPERATURE * (log_odds - log_odds.max()))
            policies.append((actions.copy(), odds / odds.sum()))
        return policies

    def _grow(self, forest: Forest, simulations: int) -> None:
        raise NotImplementedError


class IsmctsAgent(_Searcher):
    """A compiled search, guided by the game's rules of thumb."""

    default_simulations = 1000
    simulations_between_clock_checks = 32 * ROUND

    def _grow(self, forest: Forest, simulations: int) -> None:
        game = self.game
        kernels = build_search_kernels(game.name, game.rules, game.engine, game.foresight)
        kernels.search_with_heuristics(
            forest, simulations, copied(game.undealt), np.zeros(game.num_players())
        )


class GuidedSearchAgent(_Searcher):
    """The same search, guided by a checkpoint. The trees of many games share each call of its network."""

    default_simulations = 64
    simulations_between_clock_checks = ROUND

    def __init__(
        self, guide: NetworkAgent, simulations: int, seconds: float | None, seed: int | None
    ) -> None:
        super().__init__(guide.game, simulations, seconds, seed)
        self.guide, self.network = guide, guide.network
        if seconds is None:
            self.trees_at_once = max(1, _SIMULATIONS_AT_ONCE // simulations)

    def value(self, state: State) -> float:
        """The checkpoint's own value of the position."""
        return self.guide.value(state)

    def _grow(self, forest: Forest, simulations: int) -> None:
        game, network, trees = self.game, self.network, len(forest.roots)
        kernels = build_search_kernels(game.name, game.rules, game.engine, game.foresight)
        waiting, masks = np.zeros(trees, np.int64), np.zeros((trees, game.num_distinct_actions()), np.int8)
        returns, in_points = np.zeros(game.num_players()), network.reward != "outcome"
        while count := kernels.select_leaves(forest, simulations, waiting, masks, returns):
            moves = network.list_moves(forest.observation[waiting[:count]], masks[:count])
            log_odds, values = map(np.ascontiguousarray, self.guide.judge(moves))
            kernels.expand_leaves(
                forest, waiting[:count], moves.starts, moves.action, log_odds, values, in_points, returns
            )
