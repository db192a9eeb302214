"""One game in progress."""

from __future__ import annotations

import numbers
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from cabriola.envs.checks import brief, whole_number
from cabriola.envs.drawing.picture import picture_of
from cabriola.envs.engine.returns import win_shares
from cabriola.envs.engine.single import REFUSED
from cabriola.envs.jit import Array, copied
from cabriola.envs.kernels import CHANCE, MAX_ACTIONS, TERMINAL
from cabriola.envs.rng import streams
from cabriola.envs.saved_state import save_state

if TYPE_CHECKING:
    from cabriola.envs.game import Game


class _Scratch(threading.local):
    """Room for a list of options and their probabilities, one for each thread."""

    def __init__(self) -> None:
        self.arrays = np.empty(MAX_ACTIONS, np.int32), np.empty(MAX_ACTIONS)


_SCRATCH = _Scratch()
_FLOAT32 = np.dtype(np.float32)
_NO_MASK = np.zeros(0, np.int8)


class State:
    """A position and its history, with OpenSpiel's names and meanings. It knows every hidden card."""

    __slots__ = ("_player", "events", "game", "record")

    def __init__(self, game: Game, record: Array, events: list[int]) -> None:
        self.game = game
        self.record = record
        self.events = events
        self._player: int = record["player"].item()

    # Flow

    def current_player(self) -> int:
        """The seat to move, -1 at a chance node, or -4 at the end."""
        return self._player

    def is_chance_node(self) -> bool:
        return self._player == CHANCE

    def is_terminal(self) -> bool:
        return self._player == TERMINAL

    def chance_outcomes(self) -> list[tuple[int, float]]:
        if self._player != CHANCE:
            raise ValueError("there are no chance outcomes: this is not a chance node")
        outcomes, probabilities = _SCRATCH.arrays
        count = self.game.write_options(self.record, outcomes, probabilities)
        return list(zip(outcomes[:count].tolist(), probabilities[:count].tolist()))  # noqa: B905

    def legal_actions(self) -> list[int]:
        """The mover's actions or the possible chance outcomes, sorted."""
        actions, probabilities = _SCRATCH.arrays
        return actions[: self.game.write_options(self.record, actions, probabilities)].tolist()

    def legal_actions_mask(self) -> Array:
        """An int8 mask over all actions, or over all outcomes at a chance node."""
        mask = np.zeros(self._option_count(), np.int8)
        mask[self.legal_actions()] = 1
        return mask

    def apply_action(self, action: int) -> None:
        game = self.game
        if type(action) is not int or not 0 <= action < game.scratch_size:
            action = self._checked(action)
        player = game.try_action(self.record, action)
        if player == REFUSED:
            raise self.refusal(action)
        self.events.append(~action if self._player == CHANCE else action)
        self._player = player

    def returns(self) -> list[float]:
        returns = np.zeros(self.game.num_players())
        if self._player == TERMINAL:
            self.game.engine.returns(self.record, returns)
        return returns.tolist()

    def winners(self) -> list[int]:
        """The seats with the highest return, which share the win. There are none before the end."""
        return np.flatnonzero(win_shares(np.array(self.returns()))).tolist() if self.is_terminal() else []

    def scores(self) -> list[int]:
        return self.record["score"][0, : self.game.num_players()].tolist()

    # Views

    def observation_tensor(self, player: int | None = None) -> Array:
        """What a seat sees now; by default, the mover."""
        game, seat = self.game, self._player
        if type(player) is not int or not player == seat >= 0:  # The usual case needs no more checks.
            seat = self._seat(player)
        observation = np.zeros(game.observation_layout.size, _FLOAT32)
        game.write_observation(self.record, seat, observation, _NO_MASK)
        return observation

    def information_state_string(self, player: int | None = None) -> str:
        """Everything that a seat has seen since the game began, with `?` for each card hidden from it."""
        seat = self._seat(player)
        texts = self.history_strings()
        for positions in self._secrets_from(seat).values():
            for position in positions:
                texts[position] = "?"
        return f"seat {seat}: {', '.join(texts)}"

    def observation_string(self, player: int | None = None) -> str:
        """The table as a seat sees it. `str(state)` shows every card."""
        return self.game.table_text(self.record[0], self._seat(player))

    def to_svg(self, player: int | None = None) -> str:
        """A picture of what a seat sees; by default, of the full table with every card shown."""
        return picture_of(self, player).to_svg()

    def action_to_string(self, action: int) -> str:
        action = whole_number("an action", action, 0, self._option_count() - 1)
        return self._event_text(~action if self._player == CHANCE else action, len(self.events))

    def string_to_action(self, text: str) -> int:
        """The legal action with this name, in any letter case and spacing."""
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

    # Copies

    def clone(self) -> State:
        return State(self.game, copied(self.record), self.events.copy())

    def serialize(self) -> str:
        return save_state(self)

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> State:
        """A state that `player` cannot tell from this one, with the cards hidden from it dealt afresh."""
        seat = self._seat(player)
        if self.game.rules.redeal is None:
            raise ValueError(f"{self.game.title} cannot deal hidden cards afresh: its Rules have no redeal")
        draw = sampler()
        if not isinstance(draw, numbers.Real) or not 0 <= float(draw) < 1:
            raise ValueError(f"sampler() must give floats in [0, 1), not {brief(draw)}")
        seed = int(float(draw) * 2**53)
        record, events = copied(self.record), self.events.copy()
        self.game.engine.redeal(record, seat, streams([seed]))
        shuffle = np.random.default_rng(seed).permutation
        for other, positions in self._secrets_from(seat).items():
            outcomes = shuffle(self.game.secret_outcomes(record[0], other))
            for position, outcome in zip(positions, outcomes, strict=True):
                events[position] = ~int(outcome)
        return State(self.game, record, events)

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

    def _option_count(self) -> int:
        return self.game.max_chance_outcomes() if self._player == CHANCE else self.game.num_distinct_actions()

    def _checked(self, action: Any) -> int:
        if self._player == TERMINAL:
            raise self.refusal(action)
        return whole_number("an action", action, 0, self._option_count() - 1)

    def _seat(self, player: int | None) -> int:
        if player is None and self._player >= 0:
            return self._player
        return whole_number("player", player, 0, self.game.num_players() - 1)

    def _secrets_from(self, seat: int) -> dict[int, list[int]]:
        others = (other for other in range(self.game.num_players()) if other != seat)
        return {other: self.game.secret_events(self.record[0], self.events, other) for other in others}

    def _event_text(self, event: int, position: int) -> str:
        return self.game.outcome_text(~event, position) if event < 0 else self.game.action_text(event)

    def __copy__(self) -> State:
        return self.clone()

    def __deepcopy__(self, memo: dict[int, Any]) -> State:
        return self.clone()

    def __reduce__(self) -> tuple[Any, ...]:
        return self.game.deserialize_state, (self.serialize(),)

    def __str__(self) -> str:
        return self.game.table_text(self.record[0], None)

    def _repr_svg_(self) -> str | None:
        return None if self.game.picture is None else self.to_svg()

    def __repr__(self) -> str:
        return f"<State of {self.game!r} after {len(self.events)} events>"
