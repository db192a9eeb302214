"""`tournament`: every pair of agents, on the same deals."""

import contextlib
import dataclasses
import functools
import hashlib
import itertools
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cabriola.agents.shipped import PPO, generations_of, ppo_meaning
from cabriola.envs import Game
from cabriola.envs.checks import MAX_SEED, unknown, whole_number
from cabriola.envs.files.folders import as_path
from cabriola.envs.jit import Array
from cabriola.envs.registry import as_game
from cabriola.envs.rng import spread_seed
from cabriola.training.evaluation.entrants import Entrant, load_entrants
from cabriola.training.evaluation.labels import Agents
from cabriola.training.evaluation.pairing import lineups, play_block
from cabriola.training.evaluation.standings import Outcomes, summarise
from cabriola.training.evaluation.tournament_result import TournamentResult
from cabriola.training.jobs.output_folder import JobStore, claim_output, generation_in, job_store
from cabriola.training.jobs.runner import is_picklable, job_runner
from cabriola.training.records import GameRecord, match_recorder
from cabriola.training.reports.progress import progress_bar

MAX_TOURNAMENT_GAMES = 5_000_000
DEFAULT_ANCHOR = "greedy"

_GAMES_A_JOB = 64
_AGENT_SEEDS = 2


class _DryRunError(Exception):
    """Leaves an atomic write before it replaces anything."""


class _Block(NamedTuple):
    pair: tuple[Entrant, Entrant]
    deals: Array
    agent_seeds: Array


def tournament(
    game: Game | str,
    agents: Agents,
    games: int = 400,
    seed: int = 0,
    *,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    anchor: str | None = None,
    checkpoints: int | None = None,
    record: str | os.PathLike[str] | None = None,
    force: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
) -> TournamentResult:
    """Play every two agents against each other on the same deals, and rate them.

    Args:
        game: A `Game`, or a game's name.
        agents: A list of names, checkpoints, folders of checkpoints and `Agent` objects, or a dict of them
            by label.
        games: How many each pair plays, rounded up to whole deals.
        seed: Fixes the deals, the agents' choices and the bootstrap. The deals are the first ones of
            `BatchEnv(seed=seed)`, so test with a seed that your own training loop did not use.
        out: A folder for the reports and figures, which also keeps the finished games.
        resume: Play only the games that `out` lacks.
        anchor: The label or name of the agent rated 0. By default it is `greedy`, or else the first agent.
        checkpoints: How many evenly spaced checkpoints a folder stands for. By default, all.
        record: A file for every game's moves. It may replace earlier matches, but nothing else.
        force: Let `record` replace any file.
        workers: How many processes play. By default, one a core. The result does not depend on it.
        ray: The address of a Ray cluster to play on instead.
        progress: Show a progress bar on stderr.
    """
    game, seed = as_game(game), whole_number("seed", seed, 0, MAX_SEED)
    if resume and out is None:
        raise ValueError("resuming needs the tournament's folder: give --out")
    folder = None if out is None else as_path(out)
    generation = generation_in(folder, "tournament", resume)
    with ppo_meaning(generation):
        entrants = load_entrants(game, agents, checkpoints)
    names = [entrant.name for entrant in entrants]
    anchor = _anchor_name(entrants, anchor)
    blocks = _schedule(game, entrants, games, seed, record is not None)
    if ray is not None or workers != 1:
        workers = _workers_for(entrants, workers, ray)
    if folder is not None and record is not None:
        _check_record(as_path(record), force, folder)

    with contextlib.ExitStack() as stack:
        run = stack.enter_context(job_runner(workers, ray))
        if folder is not None:
            settings = {"game": game.name, "options": game.get_parameters(), "seed": seed}
            stack.enter_context(claim_output(folder, "tournament", settings | {PPO: generation}, resume))
        write = None if record is None else stack.enter_context(match_recorder(record, force))
        store = stack.enter_context(job_store(folder))
        jobs = {
            key: functools.partial(play_block, game, [a.agent, b.agent], deals, seeds, record is not None)
            for key, ((a, b), deals, seeds) in blocks.items()
            if key not in store
        }
        sizes = {key: len(block.deals) * len(lineups(game.num_players())) for key, block in blocks.items()}
        played = sum(size for key, size in sizes.items() if key not in jobs)
        with progress_bar(game.name, sum(sizes.values()), progress) as show:
            show(played)
            for key, block_result in run(jobs):
                store[key] = block_result
                played += sizes[key]
                show(played)
        result = summarise(game, names, _outcomes(game, blocks, store, len(names)), anchor, seed)
        result = dataclasses.replace(result, shipped=generations_of(names, (each.agent for each in entrants)))
        if folder is not None:
            result.save(folder)
        if write is not None:
            for game_record in _records(game, blocks, store):
                write(game_record)
    return result


def _anchor_name(entrants: list[Entrant], anchor: str | None) -> str:
    """An entrant's label comes before another's own name. Labels do not change the default."""
    by_own_name = {entrant.own_name: entrant.name for entrant in entrants}
    if anchor is None:
        return by_own_name.get(DEFAULT_ANCHOR, entrants[0].name)
    names = by_own_name | {entrant.name: entrant.name for entrant in entrants}
    if not isinstance(anchor, str) or anchor not in names:
        raise unknown("anchor", anchor, [entrant.name for entrant in entrants])
    return names[anchor]


def _check_record(record: Path, force: bool, folder: Path) -> None:
    """Refuse a bad `record` before `folder` is made. It is opened only later, since it may lie in there."""
    if not record.parent.exists() and folder.resolve().is_relative_to(record.parent.resolve()):
        return
    with contextlib.suppress(_DryRunError), match_recorder(record, force):
        raise _DryRunError


def _schedule(game: Game, entrants: list[Entrant], games: int, seed: int, record: bool) -> dict[str, _Block]:
    """Blocks by a key that covers all that they depend on, so a resume may add agents or games."""
    pairs, games_a_deal = list(itertools.combinations(entrants, 2)), len(lineups(game.num_players()))
    games = whole_number("games for each pair", games, 1, MAX_TOURNAMENT_GAMES // len(pairs))
    deals, step = spread_seed(seed, -(-games // games_a_deal)), max(1, _GAMES_A_JOB // games_a_deal)
    parts = {
        first: (deals[first : first + step], spread_seed(seed, 2, _AGENT_SEEDS, first))
        for first in range(0, len(deals), step)
    }
    blocks = {}
    for (a, b), (first, (some, seeds)) in itertools.product(pairs, parts.items()):
        identity = repr((a.fingerprint, b.fingerprint, first, len(some), record))
        blocks[hashlib.sha256(identity.encode()).hexdigest()] = _Block((a, b), some, seeds)
    return blocks


def _workers_for(entrants: list[Entrant], workers: int | None, ray: str | None) -> int | None:
    for entrant in entrants:
        if not is_picklable(entrant.agent):
            problem = f"the agent {entrant.name} cannot be pickled"
            if ray is not None:
                raise ValueError(f"{problem}, so it cannot be sent to a Ray cluster")
            warnings.warn(f"{problem}, so the tournament runs in this process alone", stacklevel=3)
            return 1
    return workers


def _outcomes(game: Game, blocks: dict[str, _Block], store: JobStore, agents: int) -> Outcomes:
    columns: dict[str, list[Any]] = {"returns": [], "scores": [], "endings": []}
    for key in blocks:
        stored = store[key]
        for name, parts in columns.items():
            parts.append(np.array(stored[name]))
    returns, scores, endings = map(np.concatenate, columns.values())
    shape = (agents * (agents - 1) // 2, -1, *lineups(game.num_players()).shape)
    return Outcomes(returns.reshape(shape), scores.reshape(shape), endings.reshape(shape[:-1]))


def _records(game: Game, blocks: dict[str, _Block], store: JobStore) -> Iterator[GameRecord]:
    for key, block in blocks.items():
        for text, seats in zip(store[key]["states"], itertools.cycle(lineups(game.num_players()))):
            yield GameRecord(game.deserialize_state(text), [block.pair[side].name for side in seats])
