"""The rules that checkpoints were trained under, and those that several of them agree on."""

import itertools
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple

from cabriola.agents.networks.checkpoint import checkpoint_header
from cabriola.envs import Game
from cabriola.envs.checks import brief
from cabriola.envs.game import Options
from cabriola.envs.registry import as_game


class TrainedRules(NamedTuple):
    """The sets of options that the agent called `name` is at home under. The first is its main one."""

    name: str
    choices: Sequence[Options]


def trained_rules(name: str, path: Path, game: Game) -> TrainedRules | None:
    """The options of the checkpoint at `path` and of its variants, or `None` if it is not for `game`.

    They leave out `observation`, since a checkpoint brings its own to any table.
    """
    header = checkpoint_header(path)
    if header["game"] != game.name:
        return None
    known = game.get_parameters().keys()
    try:
        variants = [
            {key: each[key] for key in each.keys() & known} for each in header["config"].get("variants", [])
        ]
        games = [as_game(game, **header["options"] | changes) for changes in ({}, *variants)]
    except (ValueError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} was trained with options that cannot be used here: {error}") from None
    return TrainedRules(name, [_without(each.get_parameters(), ["observation"]) for each in games])


def agreed_options(game: Game, agents: Sequence[TrainedRules], stated: Options) -> Options:
    """The `stated` options, and for the others the values that all `agents` are at home under.

    Of several such sets, it is the main one of the most agents, and then the nearest to those of `game`.
    """
    if not agents:
        return stated
    open_choices = [_open_choices(agent, stated) for agent in agents]
    agreed = [
        choice
        for choice in max(open_choices, key=lambda own: len(own[0]))  # Only some give the observation.
        if all(any(not _conflicts(choice, other) for other in own) for own in open_choices)
    ]
    if not agreed:
        raise _disagreement(agents, [own[0] for own in open_choices])

    def preference(choice: Options) -> tuple[int, int, str]:
        not_main = sum(bool(_conflicts(choice, own[0])) for own in open_choices)
        return not_main, len(_conflicts(choice, game.get_parameters())), repr(choice)

    return min(agreed, key=preference) | stated


def _open_choices(agent: TrainedRules, stated: Options) -> list[Options]:
    """Its choices less the stated keys. Those that it was trained under with the stated values come first."""
    ranked = sorted(agent.choices, key=lambda choice: bool(_conflicts(choice, stated)))
    return [_without(choice, stated) for choice in ranked]


def _without(options: Options, keys: Container[str]) -> Options:
    return {key: value for key, value in options.items() if key not in keys}


def _conflicts(one: Options, other: Options) -> list[str]:
    return [key for key in one if key in other and one[key] != other[key]]


def _disagreement(agents: Sequence[TrainedRules], mains: Sequence[Options]) -> ValueError:
    named = list(zip((agent.name for agent in agents), mains, strict=True))
    (name, own), (other_name, other) = next(
        pair for pair in itertools.combinations(named, 2) if _conflicts(pair[0][1], pair[1][1])
    )
    key = _conflicts(own, other)[0]
    return ValueError(
        f"{name} is for {key}={brief(own[key])} and {other_name} for {key}={brief(other[key])}. "
        f"Choose with --option {key}=VALUE, or in Python give a Game"
    )
