"""Agents that search ahead."""

from collections.abc import Callable
from time import perf_counter
from typing import Any, ClassVar

import numpy as np

from cabriola.agents.base import Agent
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.search.tree import ROUND, Forest, SearchKernels, build_search_kernels, new_forest
from cabriola.agents.specs import Readers, read_number
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.checks import brief, whole_number
from cabriola.envs.jit import Array, copied, unchecked

MAX_SIMULATIONS = 10_000_000
MAX_SECONDS = 3600

_INVERSE_TEMPERATURE = 4.0
"""The root's log-odds are multiplied by this. Near ties stay random, so that two agents can't loop."""
_SIMULATIONS_AT_ONCE = 1 << 14
_LEAF_KERNELS: dict[SearchKernels, tuple[Callable[..., int], Callable[..., None]]] = {}


def _read_simulations(text: str) -> int:
    count = read_number(text)
    return whole_number("simulations", int(count) if count.is_integer() else text, 1, MAX_SIMULATIONS)


def _read_seconds(text: str) -> float:
    if not 0 < read_number(text) <= MAX_SECONDS:
        raise ValueError(f"seconds must be above 0 and at most {MAX_SECONDS}, not {brief(text)}")
    return read_number(text)


class _Searcher(Agent):
    """It stops at whichever budget runs out first. With `seconds`, its moves depend on the machine."""

    game: Game
    settings: ClassVar[Readers] = {"simulations": _read_simulations, "seconds": _read_seconds}
    """What may follow the name in a spec. Each is a keyword of the constructor."""
    trees_at_once = 1
    default_simulations: int
    simulations_between_clock_checks: int

    def __init__(
        self, game: Game, simulations: int | None = None, seconds: float | None = None, seed: int | None = 0
    ) -> None:
        if game.pays_own_returns:
            raise ValueError(f"a search plays to win, so it cannot play for the payoffs of {game.title}")
        super().__init__(game, seed)
        self.simulations, self.seconds = self.budget(simulations, seconds)

    @classmethod
    def budget(cls, simulations: int | None = None, seconds: float | None = None) -> tuple[int, float | None]:
        """The most simulations and seconds for one move, where those settings are given."""
        return simulations or (MAX_SIMULATIONS if seconds else cls.default_simulations), seconds

    def action_probabilities(self, state: State) -> dict[int, float]:
        self.check_state(state)
        actions, probabilities = self._policies(*self._roots_of_state(state))[0]
        return dict(zip(actions.tolist(), probabilities.tolist(), strict=True))

    def act_batch(self, batch: BatchEnv, games: Array | None = None) -> Array:
        self.check_game(batch.game)
        games, size = batch.check_games(games), self.trees_at_once
        roots = (self._roots_of_batch(batch, games[i : i + size]) for i in range(0, len(games), size))
        policies = (policy for some in roots for policy in self._policies(*some))
        return np.array([self.rng.choice(actions, p=odds) for actions, odds in policies], np.int64)

    @property
    def _searched_game(self) -> Game:
        """The game with the observation that the search reads."""
        return self.game

    @property
    def _has_belief(self) -> bool:
        return False

    def _roots_of_state(self, state: State) -> tuple[Array, Array | None]:
        """The records to search from, and what their movers remember."""
        return state.record, None

    def _roots_of_batch(self, batch: BatchEnv, games: Array) -> tuple[Array, Array | None]:
        return batch.records[games], None

    def _policies(self, roots: Array, memory: Array | None) -> list[tuple[Array, Array]]:
        seeds = self.rng.integers(2**63, size=len(roots))
        forest = new_forest(self._searched_game, roots, seeds, self.simulations, self._has_belief)
        self._grow(forest, memory, 0)  # This may compile, which is not thinking time.
        if self.seconds is None:
            self._grow(forest, memory, self.simulations)
        else:
            deadline, step = perf_counter() + self.seconds, self.simulations_between_clock_checks
            for so_far in range(step, self.simulations + step, step):
                self._grow(forest, memory, min(so_far, self.simulations))
                if perf_counter() >= deadline:
                    break
        policies = []
        for actions, log_odds in map(forest.root_policy, range(len(roots))):
            odds = np.exp(_INVERSE_TEMPERATURE * (log_odds - log_odds.max()))
            policies.append((actions.copy(), odds / odds.sum()))
        return policies

    def _grow(self, forest: Forest, memory: Array | None, simulations: int) -> None:
        raise NotImplementedError


class IsmctsAgent(_Searcher):
    """A compiled search, guided by the game's rules of thumb."""

    default_simulations = 1000
    simulations_between_clock_checks = 32 * ROUND

    def _grow(self, forest: Forest, memory: Array | None, simulations: int) -> None:
        game = self.game
        kernels = build_search_kernels(game.name, game.rules, game.engine, game.foresight)
        kernels.search_with_heuristics(
            forest, simulations, copied(game.undealt), np.zeros(game.num_players())
        )


class GuidedSearchAgent(_Searcher):
    """The same search, guided by a checkpoint. The trees of many games share each call of its network.

    The checkpoint's own belief deals the hidden cards, if it has one. With a recurrent checkpoint, the
    searching seat's positions go on from its own memory. The other seats start with an empty one, since
    their true memories would give their cards away.
    """

    default_simulations = 64
    simulations_between_clock_checks = ROUND

    def __init__(self, guide: NetworkAgent, *budget: Any, **settings: Any) -> None:
        super().__init__(guide.game, *budget, **settings)
        self.guide = guide
        if self.seconds is None:
            self.trees_at_once = max(1, _SIMULATIONS_AT_ONCE // self.simulations)

    @property
    def network(self) -> Any:
        """The checkpoint's network, as a torch module."""
        return self.guide.network

    @network.setter
    def network(self, network: Any) -> None:
        self.guide.network = network

    @property
    def shipped_as(self) -> str | None:
        """The checkpoint's generation, if it is a shipped one."""
        return self.guide.shipped_as

    def value(self, state: State) -> float:
        """The checkpoint's own value of the position."""
        return self.guide.value(state)

    def learned_belief(self, state: State) -> Array | None:
        """The checkpoint's own belief."""
        return self.guide.learned_belief(state)

    @property
    def _searched_game(self) -> Game:
        return self.guide.model.game

    @property
    def _has_belief(self) -> bool:
        return self.guide.model.has_belief

    def _roots_of_state(self, state: State) -> tuple[Array, Array | None]:
        if not self.guide.reads_history:
            return copied(state.record), None
        records, _, memory = self.guide.recall_state(state)
        return records, memory

    def _roots_of_batch(self, batch: BatchEnv, games: Array) -> tuple[Array, Array | None]:
        if not self.guide.reads_history:
            return super()._roots_of_batch(batch, games)
        records, _, memory = self.guide.recall_batch(batch, games)
        return records, memory

    def _grow(self, forest: Forest, memory: Array | None, simulations: int) -> None:
        game, model, trees = self._searched_game, self.guide.model, len(forest.roots)
        kernels = build_search_kernels(game.name, game.rules, game.engine, game.foresight)
        waiting, masks = np.zeros(trees, np.int64), np.zeros((trees, game.num_distinct_actions()), np.int8)
        returns, in_points = np.zeros(game.num_players()), model.reward != "outcome"
        select, expand = _leaf_kernels(kernels, forest, waiting, masks, returns)
        while count := select(forest, simulations, waiting, masks, returns):
            leaves, remembered = waiting[:count], None
            moves = model.list_moves(forest.observation[leaves], masks[:count])
            if memory is not None and model.memory_size:
                own = forest.states["player"][leaves] == forest.roots["player"][leaves]
                remembered = model.next_memory(moves.position, memory[leaves] * own[:, None])
                at_root = forest.walks["depth"][leaves] == 0
                memory[leaves[at_root]] = remembered[at_root]
            if self._has_belief and not forest.walks["moves"][leaves[0]]:  # The roots come first, together.
                forest.beliefs[leaves] = model.card_odds(moves.position, remembered)
            log_odds, values = (
                np.ascontiguousarray(x, np.float32) for x in self.guide.infer(moves, remembered)
            )
            expand(forest, leaves, moves.starts, moves.action, log_odds, values, in_points, returns)


def _leaf_kernels(
    kernels: SearchKernels, forest: Forest, waiting: Array, masks: Array, returns: Array
) -> tuple[Callable[..., int], Callable[..., None]]:
    """`select_leaves` and `expand_leaves`. numba's look at a forest's types would take as long as a leaf."""
    if kernels not in _LEAF_KERNELS:
        floats = np.zeros(1, np.float32)
        _LEAF_KERNELS[kernels] = (
            unchecked(kernels.select_leaves, forest, 0, waiting, masks, returns),
            unchecked(
                kernels.expand_leaves, forest, waiting, waiting, waiting, floats, floats, True, returns
            ),
        )
    return _LEAF_KERNELS[kernels]
