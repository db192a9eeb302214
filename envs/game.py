"""The base class of every game."""

from typing import Any, NoReturn, Self

from cabriola.envs import openspiel_types
from cabriola.envs.checks import whole_number
from cabriola.envs.definition import GameDefinition, Options
from cabriola.envs.jit import copied
from cabriola.envs.kernels import CHANCE, MAX_CHANCE_RUN
from cabriola.envs.saved_state import read_history
from cabriola.envs.state import State


class Game(GameDefinition):
    """A game with its options fixed. The methods that users call have OpenSpiel's names and meanings.

    The keywords are the options. `GameDefinition` lists what a subclass supplies.
    """

    # States

    def new_initial_state(self) -> State[Self]:
        """The state at the first chance node."""
        return State(self, copied(self.undealt), [])

    def new_initial_states(self) -> list[State[Self]]:
        """A list of the one initial state."""
        return [self.new_initial_state()]

    def deserialize_state(self, text: str) -> State[Self]:
        """The state that `State.serialize` saved as `text`. It is replayed, so it is always a legal one."""
        state = self.new_initial_state()
        for position, action in enumerate(read_history(self, text)):
            try:
                state.apply_action(action)
            except ValueError as error:
                raise ValueError(f"entry {position} of the saved state's history is wrong: {error}") from None
        return state

    # Sizes

    def observation_tensor_shape(self) -> list[int]:
        """The shape of an observation, which is flat."""
        return [self.observation_layout.size]

    def observation_tensor_size(self) -> int:
        """The number of values in an observation."""
        return self.observation_layout.size

    def information_state_tensor_shape(self) -> NoReturn:
        """Raise `NotImplementedError`, which says what to use in place of this tensor."""
        raise openspiel_types.no_information_state_tensor(self)

    information_state_tensor_size = information_state_tensor_layout = information_state_tensor_shape

    def policy_tensor_shape(self) -> list[int]:
        """The shape of an array with one value for each action."""
        return [self.num_distinct_actions()]

    def max_chance_nodes_in_history(self) -> int:
        """An upper bound, usually a loose one, on the number of chance outcomes in a game."""
        return MAX_CHANCE_RUN * (self.max_game_length() + 1)

    def max_history_length(self) -> int:
        """An upper bound on the number of decisions and chance outcomes together."""
        return self.max_game_length() + self.max_chance_nodes_in_history()

    max_move_number = max_history_length

    # Text

    def action_to_string(self, player: int, action: int) -> str:
        """The name of a seat's action. For `player` -1 it only numbers the outcome: a state names it."""
        if openspiel_types.player_id(self, player) == CHANCE:
            return f"chance outcome {whole_number('an outcome', action, 0, self.max_chance_outcomes() - 1)}"
        return self.action_text(whole_number("an action", action, 0, self.num_distinct_actions() - 1))

    def to_string(self) -> str:
        """The same as `str(game)`: its name, its number of players, and the options that were changed."""
        return str(self)

    def serialize(self) -> str:
        """Text that `pyspiel.load_game` opens as this game, once `cabriola.envs.openspiel` is imported."""
        return openspiel_types.game_string(self)

    # OpenSpiel's own objects, which need the `openspiel` extra

    def get_type(self) -> Any:
        """The game's `pyspiel.GameType`."""
        return openspiel_types.game_type(self)

    def observation_tensor_layout(self) -> Any:
        """OpenSpiel's default `TensorLayout`, which means nothing for a flat observation."""
        return openspiel_types.import_pyspiel().TensorLayout.CHW

    def make_py_observer(
        self, iig_obs_type: Any = None, params: Options | None = None
    ) -> openspiel_types.Observer | None:
        """What OpenSpiel's `make_observation` returns for an `IIGObservationType`. `params` must be empty.

        It is `None` unless the type asks for the public information with one seat's own cards.
        """
        return openspiel_types.make_observer(self, iig_obs_type, params)
