"""What a game's class supplies, and what follows from that. `Game` adds the making of states."""

import copy
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Protocol

import numpy as np

from cabriola.envs.checks import brief, one_of, unknown, whole_number
from cabriola.envs.engine.single import build_engine
from cabriola.envs.jit import Array, Record, unchecked
from cabriola.envs.kernels import (
    CHANCE,
    FIRST_FEATURES,
    MAX_ACTIONS,
    Choices,
    MoveFeatures,
    MoveRater,
    Rules,
    SearchHeuristics,
)
from cabriola.envs.layout import ObservationLayout

Options = dict[str, Any]


class Drawing(Protocol):
    """As much of a `drawing.picture.Picture` as a state needs."""

    def __init__(self, state: Any, viewer: int | None) -> None: ...

    def to_svg(self) -> str: ...


class GameDefinition(ABC):
    """A game's rules and notation, with its options fixed. The keywords are the options.

    In the methods, `s` is one record of `state_type`, and a seat is a number from 0.
    """

    name: ClassVar[str]
    """What `load_game` takes: small letters, digits and `_`."""
    title: ClassVar[str]
    """The name for people."""
    defaults: ClassVar[Options] = {"players": 2}
    """Every option but `observation`. One of them is `players`."""
    state_type: ClassVar[np.dtype]
    """The fields of a state, from `record_type`."""
    rules: ClassVar[Rules]
    """The kernels that play the game."""
    scripted: ClassVar[Mapping[str, MoveRater]] = {}
    """The scripted agents by name, each a kernel that rates the legal moves."""
    move_features: ClassVar[MoveFeatures | None] = None
    """The feature set `v0`, for the move scorer and for `encoding="choices"`."""
    choices: ClassVar[Choices] = Choices()
    """The slots and order of `encoding="choices"`. Networks learn far sooner with likely moves first."""
    foresight: ClassVar[SearchHeuristics | None] = None
    """The heuristics that `ismcts` and `search` need."""
    picture: ClassVar[type[Drawing] | None] = None
    """A subclass of `drawing.picture.Picture`. Its viewer is a seat, `None` for all cards, or `ONLOOKER`."""
    wording: ClassVar[type | None] = None
    """A subclass of `text.wording.Wording`, for the rules in words and for prompts."""
    env_version: ClassVar[int] = 0
    """The number in the environments' ids. It stands for the rules, actions and observations."""
    encoding_version: ClassVar[int] = 0
    """Goes up when actions, observations, move features or choices change meaning."""
    encoding_options: ClassVar[tuple[str, ...]] = ()
    """The options, besides `players` and `observation`, that a checkpoint must share with the game."""
    portable_options: ClassVar[tuple[str, ...]] = ()
    """Those of `encoding_options` that a network need not share if it reads only move features."""

    def __init__(self, /, **options: Any) -> None:
        defaults = self.with_defaults({})
        for key in options.keys() - defaults.keys():
            raise unknown(f"{self.name} option", key, defaults)
        options = self.with_defaults(options)
        one_of("observation", options["observation"], ("full", "basic"))
        self._options = {**options, **self.check_options(options)}
        self.observation_layout = self.lay_out_observation(self._options)
        """The named parts of an observation."""
        self.undealt = np.zeros(1, self.state_type)
        self.set_up(self.undealt[0], self._options)
        if not self.num_distinct_actions() <= self.rules.max_actions <= MAX_ACTIONS:
            raise ValueError(
                f"{self.name} has {self.num_distinct_actions():,} actions, so its Rules.max_actions must be "
                f"from that to {MAX_ACTIONS:,}, not {self.rules.max_actions:,}"
            )
        whole_number("max_chance_outcomes()", self.max_chance_outcomes(), 1, MAX_ACTIONS)
        if not self.min_utility() <= self.max_utility():
            raise ValueError(f"the min_utility() of {self.name} must not be above its max_utility()")
        self.engine = build_engine(self.name, self.rules, self.max_chance_outcomes())
        self.scratch_size = max(self.num_distinct_actions(), self.max_chance_outcomes())

    # What every game must supply.

    @abstractmethod
    def max_chance_outcomes(self) -> int:
        """The number of distinct chance outcomes."""

    @abstractmethod
    def max_game_length(self) -> int:
        """An upper bound on the number of decisions."""

    @abstractmethod
    def lay_out_observation(self, options: Options) -> ObservationLayout:
        """The named parts of an observation under these checked options."""

    @abstractmethod
    def worst_total_reward(self, shaped: bool) -> float:
        """A lower bound on a seat's total `score` or `shaped` reward, which is what a forfeit pays."""

    @abstractmethod
    def action_text(self, action: int) -> str:
        """The name of an action. No two may share one."""

    @abstractmethod
    def outcome_text(self, outcome: int, position: int) -> str:
        """The name of a chance outcome that comes at `position` in the history."""

    @abstractmethod
    def secret_events(self, s: Record, events: list[int], seat: int) -> list[int]:
        """The positions in the history `events` of the chance outcomes that only `seat` knows."""

    @abstractmethod
    def secret_outcomes(self, s: Record, seat: int) -> list[int]:
        """The outcomes at those positions according to the state, in any order."""

    @abstractmethod
    def table_text(self, s: Record, seat: int | None) -> str:
        """The table as one seat sees it, or with every card shown for `None`."""

    # What a game may override.

    def num_distinct_actions(self) -> int:
        """The number of actions under these options. By default it is `Rules.max_actions`."""
        return self.rules.max_actions

    def min_utility(self) -> float:
        """The lowest return that a seat can get. A game with its own payoffs must override it."""
        self._require_default_returns("min_utility")
        return -1 / (self.num_players() - 1)

    def max_utility(self) -> float:
        """The highest return that a seat can get. A game with its own payoffs must override it."""
        self._require_default_returns("max_utility")
        return 1.0

    def utility_sum(self) -> float | None:
        """What the returns of every game add up to, or `None` if that varies.

        A game with its own payoffs overrides it to promise a constant sum.
        """
        return None if self.pays_own_returns else 0.0

    def check_options(self, options: Options) -> Options:
        """Return the game's own options as plain JSON values, or raise `ValueError` for a bad one.

        By default, every option must keep its default value.
        """
        for key, default in self.defaults.items():
            if not np.array_equal(options[key], default):
                raise ValueError(f"{key} must be {default!r} in {self.name}, not {brief(options[key])}")
        return copy.deepcopy(self.defaults)

    def set_up(self, s: Record, options: Options) -> None:
        """Turn `s`, a record of zeros, into the first state. By default it is a chance node."""
        s.players, s.player = options["players"], CHANCE

    @functools.cached_property
    def feature_sets(self) -> Mapping[str, MoveFeatures]:
        """The sets of move features, by the name in a network's spec. A published set never changes."""
        return {} if self.move_features is None else {FIRST_FEATURES: self.move_features}

    def training_defaults(self) -> dict[str, Any]:
        """The keys of a training config, nested as in a file, that work best under this game's options."""
        return {}

    def hidden_cards(self, records: Array) -> Array:
        """How many of each chance outcome every seat holds in secret, by record, seat and outcome.

        Training reads it for a critic or a head that sees hidden cards. Array code makes it faster.
        """
        counts = np.zeros((len(records), self.num_players(), self.max_chance_outcomes()), np.int8)
        for row, s in enumerate(records):
            for seat in range(self.num_players()):
                for outcome in self.secret_outcomes(s, seat):
                    counts[row, seat, outcome] += 1
        return counts

    def normal_text(self, text: str) -> str:
        """One spelling for all the ways to type the move `text`."""
        return " ".join(text.casefold().split())

    def why_illegal(self, s: Record, action: int) -> str:
        """Why the mover may not take an action, from what it sees."""
        return "the rules do not allow it here"

    def ending(self, s: Record) -> str:
        """One word for how a finished game ended."""
        return "completed"

    # What follows from the above.

    @classmethod
    def with_defaults(cls, options: Mapping[str, Any]) -> Options:
        """The options, and the default of each one that they lack.

        Stored options pass through this before any comparison, so a game can gain an option.
        """
        return {**cls.defaults, "observation": "full", **options}

    def get_parameters(self) -> Options:
        """A copy of every option, defaults included."""
        return copy.deepcopy(self._options)

    def num_players(self) -> int:
        """The number of seats."""
        return self._options["players"]

    @property
    def pays_own_returns(self) -> bool:
        """Whether the returns are the game's own payoffs, such as chips, and not shares of a win."""
        return self.rules.payoffs is not None

    def require_picture(self) -> type[Drawing]:
        """Return `picture`, or raise `ValueError` if the game has none."""
        if self.picture is None:
            raise ValueError(f"{self.title} has no picture, so it can only be shown as text")
        return self.picture

    @functools.cached_property
    def actions_by_text(self) -> dict[str, int]:
        """Every action, by the `normal_text` of its name."""
        actions = range(self.num_distinct_actions())
        return {self.normal_text(self.action_text(action)): action for action in actions}

    def new_scratch(self) -> Array:
        """Room for a list of all actions, or of all chance outcomes."""
        return np.empty(self.scratch_size, np.int32)

    # The kernels that a `State` calls at every step, without numba's check of the arguments' types.

    @functools.cached_property
    def write_options(self) -> Callable[[Array, Array, Array], int]:
        """`Engine.options`."""
        return unchecked(self.engine.options, self.undealt, self.new_scratch(), np.zeros(1))

    @functools.cached_property
    def try_action(self) -> Callable[[Array, int], int]:
        """`Engine.apply`."""
        return unchecked(self.engine.apply, self.undealt, 0)

    @functools.cached_property
    def write_observation(self) -> Callable[[Array, int, Array, Array], None]:
        """`Engine.observe`."""
        return unchecked(self.engine.observe, self.undealt, 0, np.zeros(1, np.float32), np.zeros(1, np.int8))

    def _require_default_returns(self, method: str) -> None:
        if self.pays_own_returns:
            raise ValueError(f"{self.name} has payoffs in its Rules, so its class must define {method}()")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GameDefinition) and (self.name, self._options) == (
            other.name,
            other._options,
        )

    def __hash__(self) -> int:
        return hash(repr(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self._options), ()

    def __repr__(self) -> str:
        defaults = self.with_defaults({})
        changed = {
            key: value
            for key, value in self._options.items()
            if key == "players" or value != defaults.get(key)
        }
        return f"{self.name}({', '.join(f'{key}={value!r}' for key, value in changed.items())})"
