"""`AgentRef`: which agent a user means. It is worked out once, where the user's words enter."""

import dataclasses
import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from cabriola.agents.base import Agent
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.networks.checkpoint import load_checkpoint
from cabriola.agents.networks.locations import checkpoint_file, holds_checkpoints
from cabriola.agents.registry import USER_AGENTS
from cabriola.agents.scripted import ScriptedAgent
from cabriola.agents.search import GuidedSearchAgent, IsmctsAgent
from cabriola.agents.shipped import GENERATIONS, NEWEST, PPO, shipped_checkpoint, with_subfolder
from cabriola.agents.specs import split_path, split_settings
from cabriola.envs import Game
from cabriola.envs.checks import brief, unknown

AgentSpec: TypeAlias = "str | os.PathLike[str] | Agent | AgentRef"

_SEARCHES: dict[str, Any] = {"ismcts": IsmctsAgent, "search": GuidedSearchAgent}
_GUIDE = "checkpoint"


class UnknownAgentError(ValueError):
    """A spec is neither an agent's name nor a path."""

    def __init__(self, spec: str, names: Iterable[str]) -> None:
        super().__init__(spec, list(names))

    def __str__(self) -> str:
        advice = "For your own, use --import FILE or register_agent"
        return f"{unknown('agent', *self.args)}, or a checkpoint's path. {advice}"


@dataclasses.dataclass(frozen=True)
class AgentRef:
    """An agent that is ready to be loaded: a name, a checkpoint or an object. `AgentRef(name)` is a name."""

    head: str
    """The name, or the path as it was written."""
    suffix: str = ""
    """The settings as they were written, from the colon on."""
    settings: Mapping[str, str] = dataclasses.field(default_factory=dict, hash=False)
    path: Path | None = None
    """A checkpoint or a run's folder, as an absolute path."""
    agent: Agent | None = dataclasses.field(default=None, compare=False)
    guide: "AgentRef | None" = None
    """The checkpoint of a `search`, where one was given."""
    generation: str = NEWEST
    """What `ppo` means."""
    label: str | None = None

    @classmethod
    def parse(cls, spec: AgentSpec, game: Game, folder: Path = Path()) -> "AgentRef":
        """What `spec` means in `game`. A path starts from `folder`, and need not exist yet."""
        if isinstance(spec, AgentRef):
            return spec
        if isinstance(spec, Agent):
            return cls(str(spec.name), agent=spec)
        if not isinstance(spec, str | os.PathLike):
            raise ValueError(f"an agent is a name, a path or an instance of Agent, not {brief(spec)}")
        if isinstance(spec, str):
            return _parse_text(spec, game, folder)
        return cls(os.fspath(spec), path=_absolute(os.fspath(spec), folder))

    def load(self, game: Game, seed: int | None = 0) -> Agent:
        """The agent for `game`, with its randomness started from `seed`. An object is returned as it is."""
        if self.agent is not None:
            self.agent.check_game(game)
            return self.agent
        agent = self._build(game, seed)
        object.__setattr__(agent, "name", str(self))  # It may be frozen.
        return agent

    # What it is

    @property
    def is_checkpoint(self) -> bool:
        """Whether it loads a checkpoint that plays by itself: the user's, or a shipped one."""
        return self.path is not None or (self.is_built_in and self.head in (PPO, *GENERATIONS))

    @property
    def is_built_in(self) -> bool:
        """Whether it plays without any code of the user's, but for their game and network."""
        return self.path is not None or (self.agent is None and self.head not in USER_AGENTS)

    @property
    def identity(self) -> object:
        """Equal for two refs to the same agent, whatever their labels."""
        return self.spelt(str, pinned=True) if self.agent is None else id(self.agent)

    @property
    def source(self) -> Path | None:
        """The `path` of the checkpoint that it plays or searches with."""
        return (self.guide or self).path

    def file(self) -> Path:
        """The checkpoint at `path`, which must exist."""
        assert self.path is not None
        if not os.path.isfile(file := checkpoint_file(self.path)):  # noqa: PTH113 - never raises
            as_written = Path(self.head, file.name) if file != self.path else Path(self.head)
            raise ValueError(f"there is no checkpoint at {as_written}")
        return file

    # How it is written

    def __str__(self) -> str:
        return self.head + self.suffix

    def spelt(self, write_path: Callable[[Path], str], pinned: bool = False) -> str:
        """Its spec, with `write_path(path)` for a checkpoint. `pinned` names the generation of `ppo`."""
        if self.path is not None:
            return write_path(self.path) + self.suffix
        if self.guide is not None or (pinned and self.is_built_in and self.head == "search"):
            settings = {**self.settings, _GUIDE: self._guide.spelt(write_path, pinned)}
            return f"{self.head}:{','.join(f'{key}={value}' for key, value in settings.items())}"
        return (
            self.generation + self.suffix if pinned and self.is_built_in and self.head == PPO else str(self)
        )

    def stored(self, pinned: bool = False) -> str:
        """Its spec as it holds on any machine: a checkpoint is its file's name and its `file_digest`."""
        return self.spelt(lambda path: f"{checkpoint_file(path).name}#{self.file_digest()}", pinned)

    def file_digest(self) -> str:
        """A digest of the checkpoint that it plays or searches with."""
        with (self.guide or self).file().open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]

    # Changed copies

    def under(self, generation: str) -> "AgentRef":
        """A copy for work in which `ppo` means `generation`."""
        return dataclasses.replace(self, generation=generation)

    def called(self, label: str | None) -> "AgentRef":
        """A copy that results call `label`."""
        return dataclasses.replace(self, label=label)

    def at(self, path: Path) -> "AgentRef":
        """A copy that plays or searches with the checkpoint at `path`, and is written with that path."""
        if self.guide is None:
            return dataclasses.replace(self, head=str(path), path=_absolute(str(path), Path()))
        moved = dataclasses.replace(self, guide=self.guide.at(path))
        return dataclasses.replace(moved, suffix=moved.spelt(lambda _: str(path)).removeprefix(self.head))

    def without_settings(self) -> "AgentRef":
        """A copy with the default of every setting."""
        return dataclasses.replace(self, suffix="", settings={}, guide=None)

    # Loading

    @property
    def _guide(self) -> "AgentRef":
        return (self.guide or AgentRef(PPO)).under(self.generation)

    def _build(self, game: Game, seed: int | None) -> Agent:
        if self.is_checkpoint:
            return self._network_agent(game, seed)
        if self.head in USER_AGENTS:
            agent = USER_AGENTS[self.head](game, seed)
            if not isinstance(agent, Agent):
                raise ValueError(f"the factory registered as {self.head!r} gave {brief(agent)}, not an Agent")
            agent.check_game(game)
            return agent
        if self.head not in agent_names(game):
            raise UnknownAgentError(self.head, agent_names(game))
        if kind := _SEARCHES.get(self.head):
            subject = self._guide._network_agent(game, seed) if kind is GuidedSearchAgent else game
            return kind(subject, seed=seed, **self._values(kind))
        return ScriptedAgent(game, self.head, seed)

    def _network_agent(self, game: Game, seed: int | None) -> NetworkAgent:
        if self.path is not None:
            return NetworkAgent(game, load_checkpoint(self.file(), game), seed, **self._values(NetworkAgent))
        generation = self.generation if self.head == PPO else self.head
        remedy = "To train one, put the game and its options in a config and run `cabriola train CONFIG`"
        if not (path := shipped_checkpoint(generation, game)).is_file():
            raise ValueError(f"no shipped checkpoint fits {game!r}. {remedy}")
        try:
            model = load_checkpoint(path, game)
        except ValueError as error:
            raise ValueError(f"no shipped checkpoint fits {game!r} ({error}). {remedy}") from None
        agent = NetworkAgent(game, model, seed, **self._values(NetworkAgent))
        agent.shipped_as = generation
        return agent

    def _values(self, kind: Any) -> dict[str, Any]:
        return {key: kind.settings[key](text) for key, text in self.settings.items() if key != _GUIDE}


def agent_names(game: Game) -> list[str]:
    """The names of the agents of `game`: the built-in ones, and then the user's."""
    others = [PPO] if game.foresight is None else ["ismcts", PPO, "search"]
    generations = [name for name in GENERATIONS if shipped_checkpoint(name, game).is_file()]
    return list(dict.fromkeys(["random", *game.scripted, *others, *generations, *USER_AGENTS]))


def _parse_text(spec: str, game: Game, folder: Path) -> AgentRef:
    name, colon, rest = spec.partition(":")
    if rest and name in _SEARCHES and name in agent_names(game):
        return _parse_search(name, colon + rest, game, folder)
    head, suffix = (spec, "") if _exists(spec, folder) else split_path(spec)
    if suffix and split_path(head)[1] and not _exists(head, folder):
        raise ValueError(f"{brief(head)} has a {_first_key(head)} already")
    ref = _parse_head(head, game, folder)
    if suffix and not ref.is_checkpoint:
        raise ValueError(f"the agent {brief(head)} takes no settings, and so no {_first_key(spec)}")
    return dataclasses.replace(
        ref, suffix=suffix, settings=split_settings(head, suffix, NetworkAgent.settings)
    )


def _parse_head(head: str, game: Game, folder: Path) -> AgentRef:
    names = agent_names(game)
    if (name := head.removesuffix(":")) in names:
        if name == head and holds_checkpoints(folder / name):
            raise ValueError(
                f"{name!r} is both an agent and a folder of checkpoints. "
                f"Write {name}: for the agent, with the colon, or ./{name} for the folder"
            )
        return AgentRef(name)
    if not head or not (_exists(head, folder) or Path(head).suffix or len(Path(head).parts) > 1):
        raise UnknownAgentError(head, names)
    return AgentRef(head, path=_absolute(head, folder))


def _parse_search(name: str, suffix: str, game: Game, folder: Path) -> AgentRef:
    kind = _SEARCHES[name]
    settings = split_settings(name, suffix, [*kind.settings, _GUIDE] if name == "search" else kind.settings)
    guide = _parse_text(settings[_GUIDE], game, folder) if _GUIDE in settings else None
    if guide is not None and not guide.is_checkpoint:
        raise ValueError(f"search needs a checkpoint to guide it, not the agent {brief(guide.head)}")
    if guide is not None and guide.settings:
        raise ValueError(f"the checkpoint that guides a search takes no {_first_key(str(guide))}")
    return AgentRef(name, suffix, settings, guide=guide)


def _first_key(spec: str) -> str:
    return split_path(spec)[1][1:].partition("=")[0].strip()


# pathlib raises for a name that is too long, and for the home of an unknown user.


def _absolute(text: str, folder: Path) -> Path:
    return with_subfolder(Path(os.path.realpath(folder / os.path.expanduser(text))))  # noqa: PTH111


def _exists(text: str, folder: Path) -> bool:
    return os.path.exists(folder / os.path.expanduser(text))  # noqa: PTH110, PTH111
