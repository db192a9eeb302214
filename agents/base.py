"""The base class of every agent."""

import functools

import numpy as np

from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.checks import brief, whole_number
from cabriola.envs.jit import Array
from cabriola.envs.rng import spread_seed


class Agent:
    """Picks moves. A subclass overrides `act`, `action_probabilities` or both, and `act_batch` for speed.

    One agent plays many games at once, so it should keep nothing between calls. The state that it gets
    knows every card: a fair agent reads only the mover's observation, information state or resampled copies.
    """

    game: Game | None = None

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

    def reseed(self, seed: int | None) -> None:
        self.rng = np.random.default_rng(spread_seed(seed, 1))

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
        """An action for the mover of each game of a batch, or of the listed ones."""
        return np.array([self.act(batch.state(index)) for index in batch.check_games(games)])

    def check_game(self, game: Game) -> None:
        if self.game is not None and game is not self.game and game != self.game:
            raise ValueError(f"the agent {self.name} was loaded for {self.game!r}, not for {game!r}")

    def check_state(self, state: State) -> None:
        self.check_game(state.game)
        if state.current_player() < 0:
            raise ValueError(
                f"nobody is to move: {'the game is over' if state.is_terminal() else 'it is a chance node'}"
            )
