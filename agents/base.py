"""The base class of every agent."""

import copy
import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from cabriola.agents.history_cache import HistoryCache
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.checks import brief, whole_number
from cabriola.envs.jit import Array
from cabriola.envs.rng import spread_seed


class Agent:
    """Picks moves. A subclass overrides `act`, `action_probabilities` or both, and `act_batch` for speed.

    One agent plays many games at once, so it keeps what it knows of a game through `remember`, not in its
    attributes. In the states that it gets, the cards that its seat cannot see have been dealt afresh.

    `game` is the game that it is for, or `None` for any. `seed` starts `rng`; `None` takes one at random.
    """

    game: Game | None = None
    sees_hidden_cards = False
    """Set it to get the true cards. Results then say so."""

    def __init__(self, game: Game | None = None, seed: int | None = 0) -> None:
        self.game = game
        self.reseed(seed)

    @functools.cached_property
    def name(self) -> str:
        """What results call the agent."""
        return type(self).__name__

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        """The source of all of the agent's randomness."""
        return np.random.default_rng(0)

    @functools.cached_property
    def _history_cache(self) -> HistoryCache:
        return HistoryCache()

    @functools.cached_property
    def _true_history_cache(self) -> HistoryCache:
        return HistoryCache()

    def reseed(self, seed: int | None) -> None:
        """Restart the agent's randomness from `seed`, and drop the memories that it has cached."""
        object.__setattr__(self, "rng", np.random.default_rng(spread_seed(seed, 1)))  # It may be frozen.
        self._history_cache.clear()
        self._true_history_cache.clear()

    def remember(self, memory: Any, state: State) -> Any:
        """The mover's memory once it has seen `state`. Override this to give an agent a memory.

        `memory` is the result for the same seat's previous decision in the game, or `None` at its first.
        """
        raise NotImplementedError(f"{type(self).__name__} must override remember to have a memory")

    def memory(self, state: State) -> Any:
        """What `remember` makes of the mover's decisions in the history of `state`, this one included.

        It is cached until `reseed`, which a run calls for each rollout. Read the result, but don't change it.
        """
        self.check_state(state)
        return self._follow(self._history_cache, state, State.clone)

    def carry_memory(self, state: State, guess: State, redeal: Callable[[State], State]) -> None:
        """For the library: cache the memory for `guess`, which the mover cannot tell from `state`.

        Guesses differ from one decision to the next, so only the true history finds the previous memory.
        """
        memory = self._follow(self._true_history_cache, state, redeal)
        self._history_cache.put(guess.current_player(), guess.events, (guess.clone(), memory))

    def reserve_memories(self, batch: BatchEnv) -> None:
        """For the library: make room to cache a memory for every seat of `batch`."""
        for cache in (self._history_cache, self._true_history_cache):
            cache.reserve(batch.num_envs * batch.game.num_players())

    def _follow(self, cache: HistoryCache, state: State, shown: Callable[[State], State]) -> Any:
        """Call `remember` on `shown(past)` for each decision of the mover that `cache` does not cover."""
        seat = state.current_player()
        length, cached = cache.take(seat, state.events)
        if cached is not None and cached[0].game == state.game:
            past, memory = cached
        else:
            past, length = state.game.new_initial_state(), 0
            memory = self.remember(None, shown(past)) if past.current_player() == seat else None
        for event in state.events[length:]:
            past.apply_action(~event if event < 0 else event)
            if past.current_player() == seat:  # A copy, since the caller may still hold the earlier memory.
                memory = self.remember(copy.deepcopy(memory), shown(past))
        cache.put(seat, state.events, (past, memory))
        return memory

    def act(self, state: State) -> int:
        """The mover's action, drawn from `action_probabilities`."""
        if type(self).action_probabilities is Agent.action_probabilities:
            raise NotImplementedError(f"{type(self).__name__} must override act or action_probabilities")
        policy = self.action_probabilities(state)
        odds = np.array(list(policy.values()), np.float64)
        if not (0 < odds.sum() < np.inf and odds.min() >= 0):
            raise ValueError(f"the agent {self.name} gave {brief(policy)}, which are not probabilities")
        edges = odds.cumsum()
        action = list(policy)[np.searchsorted(edges, self.rng.random() * edges[-1], side="right")]
        return whole_number(
            f"the action of the agent {self.name}", action, 0, state.game.num_distinct_actions() - 1
        )

    def action_probabilities(self, state: State) -> dict[int, float]:
        """The mover's policy. For an agent that only has `act`, it is one draw from it."""
        return {self.act(state): 1.0}

    def act_batch(self, batch: BatchEnv, games: Array | None = None) -> Array:
        """An action for the mover of each game of a batch, or of those whose indices `games` lists."""
        self.reserve_memories(batch)
        return np.array([self.act(batch.state(index)) for index in batch.check_games(games)])

    def check_game(self, game: Game) -> None:
        """Raise `ValueError` if the agent is for another game, or for other options."""
        if self.game is not None and game is not self.game and game != self.game:
            raise ValueError(f"the agent {self.name} was loaded for {self.game!r}, not for {game!r}")

    def check_state(self, state: State) -> None:
        """Raise `ValueError` unless a seat is to move in a game that the agent is for."""
        self.check_game(state.game)
        if state.current_player() < 0:
            raise ValueError(
                f"nobody is to move: {'the game is over' if state.is_terminal() else 'it is a chance node'}"
            )

    def __copy__(self) -> Self:
        """An agent that plays on from here by itself. It shares only the models that it wraps."""
        twin = object.__new__(type(self))
        for name, value in vars(self).items():
            if isinstance(value, np.random.Generator | HistoryCache):
                value = copy.deepcopy(value)
            elif isinstance(value, Agent | list | dict | set | np.ndarray):
                value = copy.copy(value)
            vars(twin)[name] = value
        return twin
