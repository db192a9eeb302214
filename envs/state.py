"""One game in progress."""

import numbers
import operator
import threading
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

import numpy as np

from cabriola.envs.checks import brief, whole_number
from cabriola.envs.definition import GameDefinition
from cabriola.envs.engine.returns import win_shares
from cabriola.envs.engine.single import REFUSED
from cabriola.envs.jit import Array, copied
from cabriola.envs.kernels import CHANCE, MAX_ACTIONS, TERMINAL
from cabriola.envs.openspiel_types import import_pyspiel, no_information_state_tensor, player_id
from cabriola.envs.rng import streams
from cabriola.envs.saved_state import write_history

GameT = TypeVar("GameT", bound=GameDefinition)


class PlayerAction(NamedTuple):
    """One entry of `State.full_history`. `player` is -1 for a chance outcome."""

    player: int
    action: int


class _Scratch(threading.local):
    """Room for a list of options and their probabilities, one for each thread."""

    def __init__(self) -> None:
        self.arrays = np.empty(MAX_ACTIONS, np.int32), np.empty(MAX_ACTIONS)


_SCRATCH = _Scratch()
_FLOAT32 = np.dtype(np.float32)
_NO_MASK = np.zeros(0, np.int8)
_OMITTED: Any = object()


class State(Generic[GameT]):
    """A position and its history, with OpenSpiel's names and meanings. It knows every hidden card.

    Get one from a game, a batch or an environment. Where `player` is optional, it defaults to the mover.
    """

    __slots__ = ("_player", "events", "game", "record")

    def __init__(self, game: GameT, record: Array, events: list[int]) -> None:
        self.game = game
        self.record = record
        self.events = events
        self._player: int = record["player"].item()

    # Flow

    def current_player(self) -> int:
        """The seat to move, -1 at a chance node, or -4 at the end."""
        return self._player

    def is_chance_node(self) -> bool:
        """Whether chance moves next."""
        return self._player == CHANCE

    def is_terminal(self) -> bool:
        """Whether the game is over."""
        return self._player == TERMINAL

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """The `(outcome, probability)` pairs of a chance node."""
        if self._player != CHANCE:
            raise ValueError("there are no chance outcomes: this is not a chance node")
        outcomes, probabilities = _SCRATCH.arrays
        count = self.game.write_options(self.record, outcomes, probabilities)
        return list(zip(outcomes[:count].tolist(), probabilities[:count].tolist()))  # noqa: B905

    def legal_actions(self, player: int | None = None) -> list[int]:
        """The mover's actions or the possible chance outcomes, sorted. Any other `player` has none."""
        if player is not None and player_id(self.game, player) != self._player:
            return []
        actions, probabilities = _SCRATCH.arrays
        return actions[: self.game.write_options(self.record, actions, probabilities)].tolist()

    def legal_actions_mask(self, player: int | None = None) -> Array:
        """`legal_actions(player)` as an int8 mask over all actions, or for chance over all outcomes."""
        owner = self._player if player is None else player_id(self.game, player)
        mask = np.zeros(self._option_count(owner), np.int8)
        mask[self.legal_actions(player)] = 1
        return mask

    def apply_action(self, action: int) -> None:
        """Play an action or a chance outcome. An illegal one raises `ValueError`, and changes nothing."""
        game = self.game
        if type(action) is not int or not 0 <= action < game.scratch_size:
            action = self._checked(action)
        player = game.try_action(self.record, action)
        if player == REFUSED:
            raise self.refusal(action)
        self.events.append(~action if self._player == CHANCE else action)
        self._player = player

    def undo_action(self, player: int, action: int) -> None:
        """Take back the history's last entry, which must be this `player`'s `action`.

        It replays the rest, so `child` is the faster way to search.
        """
        earlier = State(self.game, copied(self.game.undealt), [])
        self.game.engine.replay(earlier.record, np.array(self.events[:-1], np.int64))
        earlier.extend(self.events[:-1])
        if player_id(self.game, player) != earlier._player or earlier.child(action).events != self.events:
            raise ValueError(f"the history does not end with action {action} of player {int(player)}")
        self.record, self.events, self._player = earlier.record, earlier.events, earlier._player

    # Results

    def returns(self) -> list[float]:
        """Each seat's return, which is 0 until the end."""
        returns = np.zeros(self.game.num_players())
        if self._player == TERMINAL:
            self.game.engine.returns(self.record, returns)
        return returns.tolist()

    def winners(self) -> list[int]:
        """The seats with the highest return, which share the win. There are none before the end."""
        return np.flatnonzero(win_shares(np.array(self.returns()))).tolist() if self.is_terminal() else []

    def scores(self) -> list[int]:
        """Each seat's score so far."""
        return self.record["score"][0, : self.game.num_players()].tolist()

    # Views

    def observation_tensor(self, player: int | None = None) -> Array:
        """What the seat `player` sees now, as a flat float32 array."""
        game, seat = self.game, self._player
        if type(player) is not int or not player == seat >= 0:  # The usual case needs no more checks.
            seat = self._seat(player)
        observation = np.zeros(game.observation_layout.size, _FLOAT32)
        game.write_observation(self.record, seat, observation, _NO_MASK)
        return observation

    def information_state_tensor(self, player: int | None = None) -> NoReturn:
        """Raise `NotImplementedError`, which says what to use in place of this tensor."""
        raise no_information_state_tensor(self.game)

    def information_state_string(self, player: int | None = None) -> str:
        """Everything that the seat `player` has seen so far, with `?` for each card hidden from it."""
        seat = self._seat(player)
        texts = self.history_strings()
        for positions in self._secrets_from(seat).values():
            for position in positions:
                texts[position] = "?"
        return f"seat {seat}: {', '.join(texts)}"

    def observation_string(self, player: int | None = None) -> str:
        """The table as the seat `player` sees it. `str(state)` shows every card."""
        return self.game.table_text(self.record[0], self._seat(player))

    def to_svg(self, player: int | None = None) -> str:
        """A picture of what the seat `player` sees; by default, of the table with every card shown."""
        viewer = None if player is None else self._seat(player)
        return self.game.require_picture()(self, viewer).to_svg()

    # Notation

    def action_to_string(self, player: int = _OMITTED, action: int = _OMITTED) -> str:
        """The name of an action, or for `player` -1 of a chance outcome.

        `action_to_string(action)` names one of the mover's.
        """
        owner, action = self._split_player(player, action)
        action = whole_number("an action", action, 0, self._option_count(owner) - 1)
        return self._event_text(~action if owner == CHANCE else action, self.move_number())

    def string_to_action(self, player: int | str = _OMITTED, text: str = _OMITTED) -> int:
        """The legal action whose name is `text`, in any letter case and spacing.

        `player` must be the mover, and may be left out: `string_to_action(text)`.
        """
        owner, text = self._split_player(player, text)
        if owner != self._player:
            raise ValueError(f"player {owner} is not to move, so it has no legal action")
        if not isinstance(text, str):
            raise ValueError(f"a move must be text, not {brief(text)}")
        game = self.game
        if self._player == CHANCE:
            known = {game.normal_text(self.action_to_string(o)): o for o in self.legal_actions()}
        else:
            known = game.actions_by_text
        action = known.get(game.normal_text(text))
        if action is None and self._player != TERMINAL:
            kind = "possible chance outcome" if self._player == CHANCE else f"move of {game.title}"
            example = self.action_to_string(self.legal_actions()[0])
            raise ValueError(f"{brief(text)} is not a {kind}; one that is legal here is {example!r}")
        if action is None or action not in self.legal_actions():
            raise self.refusal(action)
        return action

    def history(self) -> list[int]:
        """Every action and chance outcome so far."""
        return [~event if event < 0 else event for event in self.events]

    def history_strings(self) -> list[str]:
        """The history in the game's notation, hidden cards included."""
        return [self._event_text(event, position) for position, event in enumerate(self.events)]

    def full_history(self) -> list[PlayerAction]:
        """Every action and chance outcome so far, each with the player that it belongs to."""
        replay, entries = State(self.game, copied(self.game.undealt), []), []
        for action in self.history():
            entries.append(PlayerAction(replay._player, action))
            replay.apply_action(action)
        return entries

    # Copies

    def clone(self) -> "State[GameT]":
        """An independent copy."""
        return State(self.game, copied(self.record), self.events.copy())

    def child(self, action: int) -> "State[GameT]":
        """A copy in which `action` has been played."""
        child = self.clone()
        child.apply_action(action)
        return child

    def serialize(self) -> str:
        """The game and its history as JSON text, which `Game.deserialize_state` opens."""
        return write_history(self.game, self.history())

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "State[GameT]":
        """A state that `player` cannot tell from this one, with the cards hidden from it dealt afresh.

        `sampler()` must return a random float in [0, 1).
        """
        seat = self._seat(player)
        if self.game.rules.redeal is None:
            raise ValueError(f"{self.game.title} cannot deal hidden cards afresh: its Rules have no redeal")
        draw = sampler()
        if not isinstance(draw, numbers.Real) or not (-1 < draw < 2 and 0 <= float(draw) < 1):
            raise ValueError(f"sampler() must give floats in [0, 1), not {brief(draw)}")
        seed = int(float(draw) * 2**53)
        record = copied(self.record)
        self.game.engine.redeal(record, seat, streams([seed]))
        return self._with_hidden_cards(record, seat, seed)

    def _with_hidden_cards(self, record: Array, seat: int, seed: int) -> "State[GameT]":
        """The state of `record`: our history, but with its cards in the places that `seat` cannot see."""
        events, shuffle = self.events.copy(), np.random.default_rng(seed).permutation
        for other, positions in self._secrets_from(seat).items():
            outcomes = shuffle(self.game.secret_outcomes(record[0], other))
            for position, outcome in zip(positions, outcomes, strict=True):
                events[position] = ~int(outcome)
        return State(self.game, record, events)

    # OpenSpiel's shorthands for the above

    apply_action_with_legality_check = apply_action
    rewards = returns  # OpenSpiel's rewards are the returns' steps, and ours have one, at the end.

    def player_return(self, player: int) -> float:
        """The return of the seat `player`."""
        return self.returns()[whole_number("player", player, 0, self.game.num_players() - 1)]

    player_reward = player_return

    def is_player_node(self) -> bool:
        """Whether a seat is to move."""
        return self._player >= 0

    def is_simultaneous_node(self) -> bool:
        """Never: seats move in turn."""
        return False

    is_mean_field_node = is_simultaneous_node

    def is_initial_state(self) -> bool:
        """Whether the history is empty."""
        return not self.events

    def is_initial_non_chance_state(self) -> bool:
        """Whether the first deal is over, and no seat has moved."""
        return self._player != CHANCE and all(event < 0 for event in self.events)

    def move_number(self) -> int:
        """The length of the history, chance outcomes included."""
        return len(self.events)

    def history_str(self) -> str:
        """The history's numbers, with commas between them."""
        return ", ".join(map(str, self.history()))

    def to_string(self) -> str:
        """The same as `str(state)`: the table, with every card shown."""
        return str(self)

    def get_game(self) -> GameT:
        """The same as `game`."""
        return self.game

    def num_players(self) -> int:
        """The game's number of seats."""
        return self.game.num_players()

    def num_distinct_actions(self) -> int:
        """The game's number of actions."""
        return self.game.num_distinct_actions()

    def get_type(self) -> Any:
        """The kind of node, as a `pyspiel.StateType`. It needs the `openspiel` extra."""
        kinds = import_pyspiel().StateType
        return {CHANCE: kinds.CHANCE, TERMINAL: kinds.TERMINAL}.get(self._player, kinds.DECISION)

    # For the rest of the library

    def refusal(self, action: Any) -> ValueError:
        """The error for an action that is not legal here."""
        if self._player == TERMINAL:
            return ValueError("the game is over: no action is legal")
        text = self.action_to_string(action)
        if self._player == CHANCE:
            return ValueError(f"chance outcome {action} ({text}) is not possible here")
        reason = self.game.why_illegal(self.record[0], action)
        return ValueError(f"illegal action {action} ({text}) for seat {self._player}: {reason}")

    def extend(self, events: list[int]) -> None:
        """Take note of events that a kernel has applied to the record."""
        self.events += events
        self._player = self.record["player"].item()

    def _option_count(self, player: int) -> int:
        return self.game.max_chance_outcomes() if player == CHANCE else self.game.num_distinct_actions()

    def _split_player(self, player: Any, value: Any) -> tuple[int, Any]:
        """The arguments of a method that takes `(player, value)` or `(value)`."""
        if player is not _OMITTED and value is not _OMITTED:
            return player_id(self.game, player), value
        if player is value:
            raise TypeError("the action or its name is missing")
        return self._player, player if value is _OMITTED else value

    def _checked(self, action: Any) -> int:
        if self._player == TERMINAL:
            raise self.refusal(action)
        return whole_number("an action", action, 0, self._option_count(self._player) - 1)

    def _seat(self, player: int | None) -> int:
        if player is None and self._player >= 0:
            return self._player
        return whole_number("player", player, 0, self.game.num_players() - 1)

    def _secrets_from(self, seat: int) -> dict[int, list[int]]:
        others = (other for other in range(self.game.num_players()) if other != seat)
        return {other: self.game.secret_events(self.record[0], self.events, other) for other in others}

    def _event_text(self, event: int, position: int) -> str:
        return self.game.outcome_text(~event, position) if event < 0 else self.game.action_text(event)

    def __copy__(self) -> "State[GameT]":
        return self.clone()

    def __deepcopy__(self, memo: dict[int, Any]) -> "State[GameT]":
        return self.clone()

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.methodcaller("deserialize_state", self.serialize()), (self.game,)

    def __str__(self) -> str:
        return self.game.table_text(self.record[0], None)

    def _repr_svg_(self) -> str | None:
        return None if self.game.picture is None else self.to_svg()

    def __repr__(self) -> str:
        return f"<State of {self.game!r} after {len(self.events)} events>"
