"""`tournament`: every pair of agents, on the same deals."""

import contextlib
import dataclasses
import functools
import hashlib
import itertools
import json
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cabriola.agents.fairness import seeing_hidden_cards
from cabriola.agents.loading import game_for
from cabriola.agents.refs import AgentRef
from cabriola.agents.shipped import generations_of
from cabriola.agents.text_agent import ReplyCounts
from cabriola.envs import Game
from cabriola.envs.checks import MAX_SEED, brief, unknown, whole_number
from cabriola.envs.game import Options
from cabriola.envs.jit import Array
from cabriola.envs.registry import as_game
from cabriola.envs.rng import spread_seed
from cabriola.storage import legacy
from cabriola.storage.atomic import open_draft
from cabriola.storage.folders import LOCK, FilePath, as_path
from cabriola.storage.overwriting import check_overwrite, other_work
from cabriola.training.compiling.helper import compile_for
from cabriola.training.compiling.rehearsals import for_match
from cabriola.training.evaluation.entrants import Entrant, list_entrants, load_entrants
from cabriola.training.evaluation.games import HELD_OUT, Deals, Roster, finished_before, seems_recorded
from cabriola.training.evaluation.labels import Agents, parse_agents
from cabriola.training.evaluation.pairing import lineups, play_block
from cabriola.training.evaluation.results import Standing
from cabriola.training.evaluation.standings import Outcomes, summarise
from cabriola.training.evaluation.tournament_result import REPORT_FILES, TournamentResult
from cabriola.training.jobs.job_store import JOBS, JobStore, job_store
from cabriola.training.jobs.runner import is_picklable, job_runner
from cabriola.training.jobs.work_folder import WorkFolder
from cabriola.training.records import GameRecord, read_records
from cabriola.training.records.files import open_records
from cabriola.training.records.starts import Starts, StartSource, game_of_starts, load_starts
from cabriola.training.reports.progress import progress_bar

VERSION = 2
MAX_TOURNAMENT_GAMES = 5_000_000
DEFAULT_ANCHOR = "greedy"

_GAMES_A_JOB = 64
_AGENT_SEEDS = 2


class _Block(NamedTuple):
    pair: tuple[Entrant, Entrant]
    deals: Deals
    agent_seeds: Array


def tournament(
    game: Game | str,
    agents: Agents,
    games: int = 400,
    seed: int = 0,
    *,
    starts: "StartSource | None" = None,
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
        game: A `Game`, or a game's name, which gets the options that the checkpoints were trained with.
        agents: A list of names, checkpoints, folders of checkpoints and `Agent` objects, or a dict of them
            by label.
        games: How many each pair plays, rounded up to whole deals.
        seed: Fixes the deals, the agents' choices and the bootstrap.
        starts: A file of records or saved states, or a list of states, to play from in place of new deals.
            Each is played from every seat, and equally often. A game's name gets their options.
        out: A folder for the reports and figures, which also keeps the finished games.
        resume: Play only the games that `out` lacks, and those of agents of your own classes.
        anchor: The label or name of the agent rated 0. By default it is `greedy`, or else the first agent.
        checkpoints: How many evenly spaced checkpoints a folder stands for. By default, all.
        record: A new file for every game's moves. After an error, the finished games are kept beside it.
        force: Let `record` replace a file that exists.
        workers: How many processes play. By default, one a core. The result does not depend on it.
        ray: The address of a Ray cluster to play on instead.
        progress: Show a progress bar on stderr.
    """
    seed = whole_number("seed", seed, 0, MAX_SEED)
    if resume and out is None:
        raise ValueError("resuming needs the tournament's folder: give --out")
    folder = tournament_folder(out, resume)
    positions = None if starts is None else load_starts(starts)
    game = game_of_starts(game, positions)
    listed = list_entrants(parse_agents(agents, game), checkpoints)
    game = tournament_game(game, listed, folder, {})
    entrants = load_entrants(game, [ref.under(folder.generation) if folder else ref for ref in listed])
    names, loaded = [entrant.name for entrant in entrants], [entrant.agent for entrant in entrants]
    shipped, originals = generations_of(names, loaded), [entrant.original for entrant in entrants]
    anchor = _anchor_name(entrants, anchor)
    stream = () if _has_first_rules(folder) else HELD_OUT
    blocks = _schedule(game, entrants, games, seed, stream, positions, record is not None)
    if ray is not None or workers != 1:
        workers = _workers_for(entrants, workers, ray)
    sizes = {key: len(block.deals.seeds) * len(lineups(game.num_players())) for key, block in blocks.items()}
    if folder is not None and record is not None:
        _check_record(as_path(record), force, folder.path, resume)

    with contextlib.ExitStack() as stack:
        run = stack.enter_context(job_runner(workers, ray))
        if folder is not None:
            settings = {"game": game.name, "options": game.get_parameters(), "seed": seed}
            stack.enter_context(folder.claim(settings | {"starts": positions and positions.digest}))
        store, write = stack.enter_context(job_store(folder.path if folder else None)), None
        if record is not None:
            path, objection = as_path(record), functools.partial(_why_not_stored, store)
            seated = [names[side] for side in lineups(game.num_players())[0]]
            first_deals = next(iter(blocks.values())).deals
            repeats = folder is None and seems_recorded(path, game, seated, first_deals, sum(sizes.values()))
            write = stack.enter_context(
                open_records(path, force, objection, keep_unfinished=True, repeats=repeats)
            )
        jobs = {
            key: functools.partial(
                play_block,
                game,
                [a.agent, b.agent],
                deals,
                seeds,
                write and Roster([a.name, b.name], shipped),
            )
            for key, ((a, b), deals, seeds) in blocks.items()
            if not (a.is_known and b.is_known and key in store)
        }
        done = blocks.keys() - jobs.keys()
        played = sum(sizes[key] for key in done)
        if jobs and ray is None:
            compile_for(for_match(game, loaded))
        try:
            with progress_bar(game.name, sum(sizes.values()), progress) as show:
                show(played)
                for key, block_result in run(jobs):
                    store[key] = block_result
                    done.add(key)
                    played += sizes[key]
                    show(played)
        except Exception as error:
            if write is not None:
                finished = {key: block for key, block in blocks.items() if key in done}
                for game_record in itertools.chain(
                    _records(game, finished, store, shipped), finished_before(error)
                ):
                    write(game_record)
            raise
        if write is not None:
            for game_record in _records(game, blocks, store, shipped):
                write(game_record)
        result = summarise(game, names, _outcomes(game, blocks, store, len(names)), anchor, seed, originals)
        result = dataclasses.replace(
            result,
            agents=_with_replies(result.agents, blocks, store),
            starts=len(positions or ()),
            shipped=shipped,
            saw_hidden_cards=seeing_hidden_cards(game, names, loaded),
        )
        if folder is not None:
            folder.write_files(result.files())
    return result


def tournament_folder(out: "FilePath | None", resume: bool) -> WorkFolder | None:
    """The checked folder of a tournament, if it has one."""
    if out is None:
        return None
    folder = WorkFolder(out, "tournament", resume, VERSION)
    folder.check()
    return folder


def tournament_game(
    game: Game | str, listed: list[AgentRef], folder: WorkFolder | None, stated: Options
) -> Game:
    """The game with the `stated` options. A name gets the others from the checkpoints that are `listed`."""
    return as_game(game, **stated) if _has_first_rules(folder) else game_for(game, listed, **stated)


def _has_first_rules(folder: WorkFolder | None) -> bool:
    return folder is not None and legacy.has_first_tournament_rules(folder.version)


def _anchor_name(entrants: list[Entrant], anchor: str | None) -> str:
    """An entrant's label comes before another's own name. Labels do not change the default."""
    by_own_name = {entrant.own_name: entrant.name for entrant in entrants}
    if anchor is None:
        return by_own_name.get(DEFAULT_ANCHOR, entrants[0].name)
    names = by_own_name | {entrant.name: entrant.name for entrant in entrants}
    if not isinstance(anchor, str):
        raise ValueError(f"anchor must be an agent's label or name, not {brief(anchor)}")
    if anchor not in names:
        raise unknown("anchor", anchor, [entrant.name for entrant in entrants])
    return names[anchor]


def _check_record(record: Path, force: bool, folder: Path, resume: bool) -> None:
    """Refuse a bad `record` before `folder` is made. It is opened only later, since it may lie in there."""
    path, inside = Path(os.path.realpath(record)), Path(os.path.realpath(folder))
    own_files = (WorkFolder.settings_file, JOBS, f"{JOBS}-journal", LOCK, *REPORT_FILES)
    if inside.is_relative_to(path) or (path.parent == inside and path.name.casefold() in own_files):
        raise ValueError(f"the tournament needs {record} for its own results; give the record another name")
    if not (resume and (folder / JOBS).exists()):  # The stored games tell whether it is this tournament's.
        check_overwrite(record, force)
    if record.parent.exists() or not inside.is_relative_to(path.parent):
        with open_draft(record, alone=True):
            pass


def _why_not_stored(store: JobStore, record: Path) -> str | None:
    """A record is the tournament's own if its folder holds every game in it."""
    stored = {
        hash(tuple(json.loads(text)["history"])) for block in store.values() for text in block["states"]
    }
    with contextlib.suppress(ValueError):
        if record.is_file() and all(
            hash(tuple(each.state.history())) in stored for each in read_records(record)
        ):
            return None
    return other_work(record)


def _schedule(
    game: Game,
    entrants: list[Entrant],
    games: int,
    seed: int,
    stream: tuple[int, ...],
    starts: Starts | None,
    record: bool,
) -> dict[str, _Block]:
    """Blocks by a key that covers all that they depend on, so a resume may add agents or games."""
    pairs, games_a_deal = list(itertools.combinations(entrants, 2)), len(lineups(game.num_players()))
    games = whole_number("games for each pair", games, 1, MAX_TOURNAMENT_GAMES // len(pairs))
    if starts is not None and len(starts) * games_a_deal * len(pairs) > MAX_TOURNAMENT_GAMES:
        raise ValueError(f"{len(starts):,} starts take more than the limit of {MAX_TOURNAMENT_GAMES:,} games")
    deals, step = (
        Deals.for_games(games, games_a_deal, seed, stream, starts),
        max(1, _GAMES_A_JOB // games_a_deal),
    )
    parts = {
        first: (deals.part(first, step), spread_seed(seed, 2, _AGENT_SEEDS, first))
        for first in range(0, len(deals.seeds), step)
    }
    blocks = {}
    for (a, b), (first, (some, seeds)) in itertools.product(pairs, parts.items()):
        identity = repr((a.fingerprint, b.fingerprint, first, len(some.seeds), record))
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


def _with_replies(agents: list[Standing], blocks: dict[str, _Block], store: JobStore) -> list[Standing]:
    totals: dict[str, ReplyCounts] = {}
    for key, block in blocks.items():
        for entrant, counts in zip(block.pair, store[key].get("replies", ()), strict=False):
            if counts is not None:
                totals[entrant.name] = totals.get(entrant.name, ReplyCounts()).plus(ReplyCounts(**counts))
    return [dataclasses.replace(agent, replies=totals.get(agent.name)) for agent in agents]


def _records(
    game: Game, blocks: dict[str, _Block], store: JobStore, shipped: dict[str, str]
) -> Iterator[GameRecord]:
    for key, block in blocks.items():
        roster = Roster([entrant.name for entrant in block.pair], shipped)
        for text, seats in zip(store[key]["states"], itertools.cycle(lineups(game.num_players()))):
            yield roster.record(game.deserialize_state(text), seats)
