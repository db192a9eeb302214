"""Copies of a state that put off copying its history, so that a copy at every move takes linear time."""

import functools
from collections.abc import Callable

from cabriola.envs import Game, State
from cabriola.envs.jit import Array, copied


def lazy_copy(state: State) -> State:
    """An independent copy of `state`, whose history may from now on only grow."""
    events, length = state.events, len(state.events)
    return _LazyState(state.game, copied(state.record), length, lambda: events[:length])


class _LazyState(State):
    """It gets a list of events of its own when something first reads or extends them."""

    def __init__(self, game: Game, record: Array, length: int, make_events: Callable[[], list[int]]) -> None:
        super().__init__(game, record, [])
        del self.events
        self._length, self._make_events = length, make_events

    @functools.cached_property
    def events(self) -> list[int]:  # type: ignore[override]
        return self._make_events()

    def move_number(self) -> int:
        return len(self.events) if "events" in vars(self) else self._length

    def clone(self) -> State:
        if "events" in vars(self):
            return super().clone()
        return _LazyState(self.game, copied(self.record), self._length, self._make_events)

    def _with_hidden_cards(self, record: Array, seat: int, seed: int) -> State:
        original, dealt = self.clone(), copied(record)  # Either state may move before the events are made.

        def make_events() -> list[int]:
            return State._with_hidden_cards(original, dealt, seat, seed).events

        return _LazyState(self.game, record, self.move_number(), make_events)
