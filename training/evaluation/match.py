"""One agent a seat, over many deals."""

import contextlib
import itertools
import os
from collections import Counter
from collections.abc import Callable

import numpy as np

from cabriola.agents.fairness import seeing_hidden_cards
from cabriola.agents.loading import game_for
from cabriola.agents.shipped import generations_of
from cabriola.envs import Game
from cabriola.envs.checks import MAX_SEED, whole_number
from cabriola.envs.engine.returns import win_shares
from cabriola.envs.rng import spread_seed
from cabriola.storage.folders import as_path
from cabriola.training.compiling.helper import compile_for
from cabriola.training.compiling.rehearsals import for_match
from cabriola.training.evaluation.games import (
    HELD_OUT,
    Deals,
    Roster,
    finished_before,
    play_games,
    rotations,
    seems_recorded,
)
from cabriola.training.evaluation.intervals import (
    SHARE_BOUNDS,
    difference_interval,
    return_bounds,
)
from cabriola.training.evaluation.labels import Agents, parse_agents, shown_names
from cabriola.training.evaluation.match_result import AgentResult, Difference, MatchResult
from cabriola.training.evaluation.measures import measure
from cabriola.training.evaluation.seeding import SeededAgent
from cabriola.training.evaluation.turns import sole_use_of
from cabriola.training.records import GameRecord
from cabriola.training.records.files import open_records
from cabriola.training.records.starts import StartSource, game_of_starts, load_starts
from cabriola.training.reports.progress import progress_bar

MAX_MATCH_GAMES = 10_000_000

_DEALS_AT_ONCE = 256
_AGENT_SEEDS = 1


def evaluate(
    game: Game | str,
    agents: Agents,
    games: int = 1000,
    seed: int = 0,
    *,
    starts: "StartSource | None" = None,
    record: str | os.PathLike[str] | None = None,
    force: bool = False,
    progress: bool = False,
) -> MatchResult:
    """Play agents against each other, and measure their win shares and mean returns with 95% intervals.

    Args:
        game: A `Game`, or a game's name, which then gets as many players as there are agents, and
            the options that the checkpoints among them were trained with.
        agents: One a seat: a list of names, checkpoints and `Agent` objects, or a dict of them by label.
        games: How many to play. It is rounded up, since each deal is played in every rotation of the seats.
        seed: Fixes the deals and the agents' choices, those of `Agent` objects too.
        starts: A file of records or saved states, or a list of states, to play from in place of new deals.
            Each is played from every seat, and equally often. A game's name gets their options.
        record: A new file for every game's moves. After an error, the finished games are kept beside it.
        force: Let `record` replace a file that exists.
        progress: Show a progress bar on stderr.
    """
    return play_match(
        game, agents, games, seed, HELD_OUT, starts=starts, record=record, force=force, progress=progress
    )


def play_match(
    game: Game | str,
    agents: Agents,
    games: int,
    seed: int,
    stream: tuple[int, ...] = (),
    *,
    starts: "StartSource | None" = None,
    record: str | os.PathLike[str] | None = None,
    force: bool = False,
    progress: bool = False,
) -> MatchResult:
    """`evaluate` on one `stream` of the seed's deals.

    Runs and exploit searches derive a seed that nothing trains on. Their folders need the default stream.
    """
    positions = None if starts is None else load_starts(starts)
    game = game_of_starts(game, positions)
    listed = parse_agents(agents, game)
    if not isinstance(game, Game):
        game = game_for(game, listed, players=len(listed))
    players = game.num_players()
    if len(listed) != players:
        raise ValueError(f"{game!r} needs {players} agents, one a seat, not {len(listed)}")
    seed = whole_number("seed", seed, 0, MAX_SEED)
    deals = Deals.for_games(
        whole_number("games", games, 1, MAX_MATCH_GAMES), players, seed, stream, positions
    )
    count = len(deals.seeds)
    seeds = spread_seed(seed, players, _AGENT_SEEDS).tolist()
    loaded = [ref.load(game, own_seed) for ref, own_seed in zip(listed, seeds, strict=True)]
    names = shown_names((ref.label for ref in listed), (agent.name for agent in loaded))
    roster = Roster(names, generations_of(names, loaded))
    compile_for(for_match(game, loaded))

    shares, returns, scores = np.zeros((3, count, players))
    endings: Counter[str] = Counter()
    recorder: contextlib.AbstractContextManager[Callable[[GameRecord], None] | None] = (
        contextlib.nullcontext()
    )
    if record is not None:
        repeats = seems_recorded(as_path(record), game, names, deals, count * players)
        recorder = open_records(as_path(record), force, keep_unfinished=True, repeats=repeats)
    with (
        recorder as write,
        sole_use_of(loaded),
        progress_bar(game.name, count * players, progress) as show,
    ):
        seeded = list(map(SeededAgent, loaded, seeds))
        for first in range(0, count, _DEALS_AT_ONCE):
            some, part = slice(first, first + _DEALS_AT_ONCE), deals.part(first, _DEALS_AT_ONCE)
            seats = np.tile(rotations(players), (len(part.seeds), 1))
            try:
                finals = play_games(game, seeded, part, seats, write and roster)
            except Exception as error:
                if write is not None:
                    for game_record in finished_before(error):
                        write(game_record)
                raise
            paid = np.array([state.returns() for state in finals])
            shares[some], returns[some] = _mean_by_agent(win_shares(paid), seats), _mean_by_agent(paid, seats)
            scores[some] = _mean_by_agent(np.array([state.scores() for state in finals]), seats)
            endings.update(game.ending(state.record[0]) for state in finals)
            if write is not None:
                for state, seated in zip(finals, seats, strict=True):
                    write(roster.record(state, seated))
            show(endings.total())

    def agent_result(i: int) -> AgentResult:
        measures = measure(shares[:, i], returns[:, i], return_bounds(game))
        return AgentResult(names[i], float(scores[:, i].mean()), seeded[i].reply_counts, **vars(measures))

    def difference(i: int, j: int) -> Difference:
        return Difference(
            agents=(names[i], names[j]),
            win_share=float(np.mean(shares[:, i] - shares[:, j])),
            ci95=difference_interval(shares[:, i], shares[:, j], SHARE_BOUNDS),
            mean_return=float(np.mean(returns[:, i] - returns[:, j])),
            return_ci95=difference_interval(returns[:, i], returns[:, j], return_bounds(game)),
        )

    return MatchResult(
        game=game.name,
        options=game.get_parameters(),
        games=endings.total(),
        seed=seed,
        agents=[agent_result(i) for i in range(players)],
        endings=dict(sorted(endings.items())),
        differences=[difference(i, j) for i, j in itertools.combinations(range(players), 2)],
        pays_own_returns=game.pays_own_returns,
        starts=len(positions or ()),
        shipped=dict(roster.shipped),
        saw_hidden_cards=seeing_hidden_cards(game, names, loaded),
    )


def _mean_by_agent(by_seat: np.ndarray, seats: np.ndarray) -> np.ndarray:
    """From one row a game and one column a seat, to one row a deal and one column an agent."""
    players = seats.shape[1]
    return (
        np.take_along_axis(by_seat, seats.argsort(axis=1), axis=1).reshape(-1, players, players).mean(axis=1)
    )
