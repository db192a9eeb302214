"""One recorded game, and its JSON."""

import dataclasses
import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cabriola.envs import Game, State, load_game
from cabriola.envs.checks import brief, whole_number
from cabriola.storage import legacy
from cabriola.storage.formats import check_format, format_name
from cabriola.training.records.lazy_state import lazy_copy

FORMAT = format_name("record")
VERSION = 1
MAX_NAME_LENGTH = 4096
HUMAN = "human"
"""The name of a seat that a person played."""


@dataclasses.dataclass(frozen=True)
class GameRecord:
    """A game, finished or not: its last `state`, and in `agents` the name of whoever sat in each seat."""

    state: State
    agents: Sequence[str]
    resigned: int | None = None
    """The seat that ended the game by resigning."""
    shipped: Mapping[str, str] = dataclasses.field(default_factory=dict, hash=False)
    """By name, the generation behind each of `agents` that uses a shipped checkpoint."""

    def __post_init__(self) -> None:
        if not isinstance(self.state, State):
            raise ValueError(f"a record needs a State, not {brief(self.state)}")
        players, names = self.state.game.num_players(), self.agents
        if not isinstance(names, list | tuple) or len(names) != players or not all(map(_is_name, names)):
            raise ValueError(
                f"agents must be {players} names of up to {MAX_NAME_LENGTH:,} characters, not {brief(names)}"
            )
        object.__setattr__(self, "agents", tuple(names))
        shipped = self.shipped
        if not isinstance(shipped, Mapping) or not all(map(_is_name, [*shipped, *shipped.values()])):
            raise ValueError(f"shipped must map agents' names to generations, not {brief(shipped)}")
        object.__setattr__(self, "shipped", {name: shipped[name] for name in shipped if name in names})
        if self.resigned is not None:
            object.__setattr__(self, "resigned", whole_number("resigned", self.resigned, 0, players - 1))
            if self.state.is_terminal():
                raise ValueError("nobody can resign a game that was played to its end")

    @property
    def moves(self) -> int:
        """How many decisions were made. Chance outcomes are not moves."""
        return sum(event >= 0 for event in self.state.events)

    @property
    def ppo(self) -> str:
        """The generation that `ppo` means in the names of `agents`."""
        unsaid = (generation for name, generation in self.shipped.items() if generation not in name)
        return next(unsaid, legacy.PPO_IN_RECORDS)

    def decisions(self) -> Iterator[tuple[State, int]]:
        """Each position in which a seat moved, with its action. Every state is a copy of its own."""
        state = self.state.game.new_initial_state()
        for action in self.state.history():
            if not state.is_chance_node():
                yield lazy_copy(state), action
            state.apply_action(action)

    def to_json(self) -> str:
        """The record's line, without the line break."""
        state = self.state
        return json.dumps(
            {
                "format": FORMAT,
                "version": VERSION,
                "game": state.game.name,
                "options": state.game.get_parameters(),
                "agents": self.agents,
                "shipped": self.shipped,
                "finished": state.is_terminal(),
                "resigned": self.resigned,
                "scores": state.scores(),
                "history": state.history_strings(),
            }
        )


def record_from_fields(fields: Any) -> GameRecord:
    """Replay the game that the parsed JSON of a record, or of a saved state, describes."""
    if isinstance(fields, dict) and fields.get("format") == format_name("state"):
        game = _game_of(fields)
        text = json.dumps(fields, separators=(",", ":"))
        return GameRecord(game.deserialize_state(text), ["unknown"] * game.num_players())

    check_format("it", fields, "record", VERSION)
    state = _replay(_game_of(fields), fields.get("history"))
    # These two are there for readers, and they show up a history that has lost its last moves.
    for key, actual in (("finished", state.is_terminal()), ("scores", state.scores())):
        if fields.get(key) != actual:
            raise ValueError(f"it gives {key} as {brief(fields.get(key))}, but its moves lead to {actual}")
    return GameRecord(state, fields.get("agents"), fields.get("resigned"), fields.get("shipped", {}))


def _is_name(name: Any) -> bool:
    return isinstance(name, str) and len(name) <= MAX_NAME_LENGTH


def _game_of(fields: dict[str, Any]) -> Game:
    name, options = fields.get("game"), fields.get("options")
    if not isinstance(name, str) or not isinstance(options, dict):
        raise ValueError("it needs a game's name and a mapping of options")
    return _shared_game(name, json.dumps(options))


@functools.lru_cache(maxsize=8)
def _shared_game(name: str, options: str) -> Game:
    """Records share a `Game`, which spares building its table of move names for every line."""
    return load_game(name, **json.loads(options))


def _replay(game: Game, history: Any) -> State:
    if not isinstance(history, list):
        raise ValueError(f"its history must be a list of moves, not {brief(history)}")
    state = game.new_initial_state()
    for position, text in enumerate(history, 1):
        try:
            state.apply_action(state.string_to_action(text))
        except ValueError as error:
            raise ValueError(f"entry {position:,} of its history is wrong: {error}") from None
    return state
