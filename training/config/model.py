"""What a training config holds. The defaults here are plain PPO's, and best_method.py improves on them."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from cabriola.agents.refs import AgentRef
from cabriola.envs import Game, load_game
from cabriola.envs.batch import MAX_GAMES
from cabriola.envs.checks import MAX_SEED, brief
from cabriola.envs.jit.threads import MAX_THREADS
from cabriola.storage.formats import check_version
from cabriola.training.config.learners import BUILT_IN_LEARNER
from cabriola.training.config.spelling import as_type_of

SELF = "self"
POOL = "pool"
VERSION = 2
SAFE_LEAD = 3.0
START_SHARE = 0.5

MAX_WORKERS = 1024
MAX_STEPS = 10**15
MAX_MINUTES = 1_000_000

Shape: TypeAlias = Literal["linear", "cosine", "exponential", "power"]

_MAX_FACTOR = 1_000_000
_MAX_STEP_SIZE = 1e30  # The optimisers hold it in a float32.


class Budget(NamedTuple):
    """How long a run trains."""

    amount: float
    unit: Literal["steps", "seconds"]

    def spent(self, steps: int, seconds: float) -> float:
        """Whichever of the two it counts."""
        return steps if self.unit == "steps" else seconds


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _allow_empty(cls, values: Any) -> Any:
        """A section whose keys are all commented out reads as null."""
        return {} if values is None else values

    @field_validator("*", mode="before")
    @classmethod
    def _read_numbers(cls, value: Any, info: ValidationInfo) -> Any:
        """Left to itself, pydantic takes `true` for a number, and `"1e6"` for no whole one."""
        if not _holds_numbers(cls.model_fields[str(info.field_name)].annotation):
            return value
        return {key: _number(v) for key, v in value.items()} if isinstance(value, dict) else _number(value)


class NetworkConfig(Section):
    """The network's name. Any other key is an option of that network."""

    model_config = ConfigDict(extra="allow")

    name: str = "move_scorer"
    """`move_scorer`, `mlp`, `recurrent`, or a name from `register_network`. Other keys are its options."""


class LearnerConfig(Section):
    """The learner's name. Any other key is an option of that learner."""

    model_config = ConfigDict(extra="allow")

    name: str = BUILT_IN_LEARNER
    """`ppo`, or a name from `register_learner`. Other keys are its options."""


class PpoConfig(Section):
    num_envs: int = Field(default=256, ge=1, le=MAX_GAMES)
    """Games played at once."""
    n_steps: int = Field(default=64, ge=8, le=65_536)
    """Decisions in each game between updates."""
    batch_size: int = Field(default=1024, ge=2, le=2**63 - 1)
    """The largest minibatch. A rollout is split into equal ones."""
    n_epochs: int = Field(default=2, ge=1, le=100)
    """Passes over each rollout."""
    optimizer: Literal["adam", "soap"] = "adam"
    """`soap` learns more from each step than `adam`."""
    learning_rate: float = Field(default=2e-3, gt=0, le=_MAX_STEP_SIZE)
    """The learning rate at the start of the run."""
    final_learning_rate: float = Field(default=1e-4, ge=0, le=_MAX_STEP_SIZE)
    """The learning rate at the end of the run."""
    learning_rate_schedule: Shape = "linear"
    """The shape of the learning rate's decay. `power` falls fast at first, and slowly later."""
    gamma: float = Field(default=0.99, gt=0, le=1)
    """The discount from one decision of a seat to its next."""
    gae_lambda: float = Field(default=0.9, ge=0, le=1)
    """GAE's lambda: 0 trusts the value estimates, and 1 the rewards."""
    clip_range: float = Field(default=0.2, gt=0, le=_MAX_FACTOR)
    """PPO's clipping range for the probability ratio."""
    ent_coef: float = Field(default=0.01, ge=0, le=_MAX_FACTOR)
    """The weight of the entropy bonus."""
    final_ent_coef: float | None = Field(default=None, ge=0, le=_MAX_FACTOR)
    """The entropy weight at the end of the run. With null it does not change."""
    ent_coef_schedule: Shape = "linear"
    """The shape of the entropy weight's decay."""
    kl_coef: float = Field(default=0.0, ge=0, le=_MAX_FACTOR)
    """The weight of the KL divergence to the rollout's policy, as in magnetic mirror descent."""
    vf_coef: float = Field(default=0.5, ge=0, le=_MAX_FACTOR)
    """The weight of the value loss."""
    max_grad_norm: float = Field(default=0.5, gt=0, le=_MAX_FACTOR)
    """The norm to which gradients are clipped."""
    target_kl: float | None = Field(default=None, gt=0)
    """Stop an update early once its KL divergence passes this."""
    move_cutoff: float = Field(default=0.0, ge=0, le=0.01)
    """Updates leave out the unplayed moves that were less likely than this, and get faster."""
    advantage_filter: float = Field(default=0.0, ge=0, le=0.99)
    """Updates leave out this share of the decisions, those whose advantages are closest to 0."""
    average_steps: int = Field(default=0, ge=0)
    """Save and evaluate a running average of the weights, over about this many steps. 0 is off."""
    privileged_critic: bool = False
    """Estimate advantages with a critic that sees the rivals' hidden cards. It exists in training alone."""
    hidden_cards_coef: float = Field(default=0.0, ge=0, le=_MAX_FACTOR)
    """The weight of an auxiliary loss for predicting the rivals' hidden cards."""

    @field_validator("learning_rate_schedule", "ent_coef_schedule")
    @classmethod
    def _need_two_ends(cls, shape: str, info: ValidationInfo) -> str:
        key = str(info.field_name).removesuffix("_schedule")
        ends = info.data.get(key, 1), info.data.get(f"final_{key}", 1)
        if shape != "linear" and ends[1] is None:
            raise ValueError(f"needs final_{key} too")
        if shape in ("exponential", "power") and not all(ends):
            raise ValueError(f"{shape} never reaches 0, so {key} and final_{key} must be above it")
        return shape


class PoolConfig(Section):
    size: int = Field(default=8, ge=1, le=64)
    """Past snapshots kept. A new one replaces the one that the learner beats most."""
    every: int = Field(default=250_000, ge=1)
    """Steps between snapshots."""


class EvaluationConfig(Section):
    opponents: list[str] | None = Field(default=None, max_length=64)
    """Fixed agents to measure against. By default `random`, `greedy`, and `ppo` or else `expert`."""
    best_by: Literal["mean", "last"] = "mean"
    """Which opponents pick `best`: the `mean` of all, or the `last`, as with the default opponents."""
    games: int = Field(default=200, ge=1, le=1_000_000)
    """Games against each evaluation opponent."""
    every: int = Field(default=250_000, ge=1)
    """Steps between evaluations. There is also one at the end."""

    @field_validator("opponents", mode="before")
    @classmethod
    def _allow_one(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value


class TrainConfig(Section):
    version: int = Field(default=VERSION, ge=1, le=VERSION)
    """The config format's version. `1` has the defaults of plain PPO, as in release 0.2."""
    game: str
    """`animouv`, `goat_n_goat`, or a name given to `register_game`."""
    players: int | None = None
    """The number of seats. By default the game's own, which is 2 for ours."""
    options: dict[str, Any] = {}
    """The game's other options, such as `observation`."""
    variants: list[dict[str, Any]] = Field(default=[], max_length=8)
    """Changes to `options` and `safe_lead`, for an agent that plays several rules. Rollouts take turns."""
    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    """The same seed and `total_steps` give the same weights, with the same kind of CPU and `workers`."""
    total_steps: int | None = Field(default=1_000_000, ge=1, le=MAX_STEPS)
    """Decisions of the learner to train on. A run finishes its last rollout, so it may go past this."""
    minutes: float | None = Field(default=None, gt=0, le=MAX_MINUTES)
    """A budget of training time, in place of `total_steps`. The schedules then follow the clock."""
    reward: Literal["outcome", "score", "shaped", "lead"] = "score"
    """An environment's reward, or `lead`. In a game that pays its own returns, the default is `outcome`."""
    safe_lead: float = Field(default=SAFE_LEAD, ge=0.01, le=_MAX_FACTOR)
    """With `reward: lead`, the gap beyond which a point counts for less. A small one plays to keep a lead."""
    device: str = Field(default="cpu", pattern=r"^(auto|cpu|mps|cuda(:\d{1,4})?)$")
    """`cpu`, `cuda`, `cuda:N`, `mps` or `auto`."""
    threads: int = Field(default=2, ge=1, le=MAX_THREADS)
    """Each worker's CPU threads."""
    workers: int = Field(default=1, ge=1, le=MAX_WORKERS)
    """Processes that each play a share of the games, and average their gradients."""
    precision: Literal["float32", "bfloat16", "auto"] = "float32"
    """The update's number format. `auto` takes `bfloat16` if the CPU has it and torch does the update."""
    init_from: str | None = None
    """A checkpoint to take the first weights from. `network` must be left out, or agree with it."""
    opponents: dict[str, Annotated[float, Field(ge=0, le=_MAX_FACTOR)]] = Field(
        default={SELF: 1.0}, min_length=1, max_length=64
    )
    """Who fills the other seats, with weights: `self`, `pool`, or anything that `load_agent` takes."""
    same_opponents: float = Field(default=0.0, ge=0, le=1)
    """The share of games in which one draw from `opponents` fills all the other seats."""
    starts: str | None = Field(default=None, min_length=1)
    """A file of records or saved states, in whose positions some training games begin."""
    start_share: float = Field(default=START_SHARE, ge=0, le=1)
    """The share of games that begin in one of `starts`. Those of a variant begin with a deal."""
    checkpoint_every: int = Field(default=250_000, ge=1)
    """Steps between checkpoints. A killed run resumes from the latest."""
    network: NetworkConfig = NetworkConfig()
    learner: LearnerConfig = LearnerConfig()
    ppo: PpoConfig = PpoConfig()
    pool: PoolConfig = PoolConfig()
    evaluation: EvaluationConfig = EvaluationConfig()

    _unstated: frozenset[str] = frozenset()
    _agents: dict[str, AgentRef] = PrivateAttr(default_factory=dict)

    @field_validator("network", "learner", "opponents", "options", mode="before")
    @classmethod
    def _allow_short_forms(cls, value: Any, info: ValidationInfo) -> Any:
        return expand_short_form(str(info.field_name), value)

    @model_validator(mode="before")
    @classmethod
    def _check_version_first(cls, values: Any) -> Any:
        """A newer format's keys would otherwise be reported as unknown."""
        if isinstance(values, dict):
            check_version("the config", as_type_of(VERSION, values.get("version", VERSION)), VERSION)
        return values

    @model_validator(mode="before")
    @classmethod
    def _let_minutes_replace_steps(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        if values.get("minutes") is not None:
            return {"total_steps": None} | values
        return {key: value for key, value in values.items() if (key, value) != ("total_steps", None)}

    @field_validator("minutes")
    @classmethod
    def _need_one_budget(cls, minutes: float | None, info: ValidationInfo) -> float | None:
        if minutes is not None and info.data.get("total_steps") is not None:
            raise ValueError("is a budget in place of total_steps; keep one of the two")
        return minutes

    @field_validator("opponents")
    @classmethod
    def _need_an_opponent(cls, weights: dict[str, float]) -> dict[str, float]:
        if not any(weights.values()):
            raise ValueError("at least one weight must be above 0")
        return weights

    @property
    def budget(self) -> Budget:
        """Its `total_steps` or its `minutes`."""
        if self.minutes is None:
            return Budget(self.total_steps or 0, "steps")
        return Budget(60 * self.minutes, "seconds")

    @property
    def unstated(self) -> frozenset[str]:
        """The dotted keys that were left to a default which the run in a folder may overrule."""
        return self._unstated

    def leaving_open(self, keys: Iterable[str]) -> Self:
        """A copy in which these keys, and no others, are `unstated`."""
        twin = self.model_copy()
        twin._unstated = frozenset(keys)
        return twin

    def filled_in(self) -> dict[str, Any]:
        """Every key with its value."""
        return super().model_dump()

    def model_dump(self, **options: Any) -> dict[str, Any]:
        """Values that load as this same config, so without the `unstated` keys."""
        values = super().model_dump(**options)
        for dotted in self._unstated:
            section, _, key = dotted.rpartition(".")
            (values.get(section, {}) if section else values).pop(key, None)
        return values

    @property
    def agents(self) -> Mapping[str, AgentRef]:
        """What `opponents`, `evaluation.opponents` and `init_from` mean, by their text."""
        return self._agents

    def with_agents(self, find: Callable[[str, str], AgentRef]) -> Self:
        """A copy in which `find(key, spec)` is what each spec means. Its paths are written in full."""
        agents: dict[str, AgentRef] = {}

        def resolved(key: str, spec: str) -> str:
            ref = find(key, spec)
            agents[ref.spelt(str)] = ref
            return ref.spelt(str)

        twin = self._respelt(resolved)
        twin._agents = agents
        return twin

    def under(self, generation: str) -> Self:
        """A copy for a run in which `ppo` means `generation`."""
        return self.with_agents(lambda key, spec: self._agents[spec].under(generation))

    def stored(self, pinned: bool = False) -> dict[str, Any]:
        """Every key with a value that holds on any machine; see `AgentRef.stored`."""
        values = self._respelt(lambda key, spec: self._agents[spec].stored(pinned)).filled_in()
        if self.starts is not None:
            with (path := Path(self.starts)).open("rb") as file:
                values["starts"] = f"{path.name}#{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"
        return values

    def _respelt(self, change: Callable[[str, str], str]) -> Self:
        opponents: Counter[str] = Counter()
        for spec, weight in self.opponents.items():  # Two spellings of one file add up.
            opponents.update({spec if spec in (SELF, POOL) else change("opponents", spec): weight})
        evaluated_against = [change("evaluation.opponents", spec) for spec in self.evaluation.opponents or ()]
        return self.model_copy(
            update={
                "opponents": dict(opponents),
                "init_from": None if self.init_from is None else change("init_from", self.init_from),
                "evaluation": self.evaluation.model_copy(update={"opponents": evaluated_against}),
            }
        )

    def load_game(self, **changes: Any) -> Game:
        """The game with its options, or with some of them changed."""
        players = {} if self.players is None else {"players": self.players}
        return load_game(self.game, **{**self.options, **players, **changes})

    def load_games(self) -> list[Game]:
        """The game, and then each of its `variants`."""
        return [self.load_game(**options_in(changes)) for changes in ({}, *self.variants)]


def options_in(variant: dict[str, Any]) -> dict[str, Any]:
    """A variant's changes to the game. Its `safe_lead` belongs to the reward."""
    return {key: value for key, value in variant.items() if key != "safe_lead"}


SECTIONS: dict[str, type[Section]] = {
    name: type(field.default)
    for name, field in TrainConfig.model_fields.items()
    if isinstance(field.default, Section)
}


def expand_short_form(key: str, value: Any) -> Any:
    """`network: mlp` names the network, and one opponent or a list of them gives each the same weight."""
    if key in ("network", "learner") and isinstance(value, str):
        return {"name": value}
    if key == "opponents" and isinstance(value, str | list):
        specs = [value] if isinstance(value, str) else value
        if not all(isinstance(spec, str) for spec in specs):
            raise ValueError(
                "a list holds only names and paths; for weights, write `NAME: WEIGHT` without dashes"
            )
        return {spec: specs.count(spec) for spec in specs}
    return {} if key == "options" and value is None else value


def _holds_numbers(annotation: Any) -> bool:
    return annotation in (int, float) or any(map(_holds_numbers, get_args(annotation)))


def _number(value: Any) -> Any:
    number = as_type_of(0, value)
    if isinstance(number, bool | str):
        raise ValueError(f"should be a number, such as 0.25, 3e-4 or 1_000_000, not {brief(value)}")
    return number
