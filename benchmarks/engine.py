"""The sections that time random legal play."""

import os
import tracemalloc
from typing import Any

from loops import OPENSPIEL_PEERS, aec_loop, batch_loop, openspiel_loop, openspiel_peer, pgx_loop, state_loop
from tables import Row, Tables
from timing import CASES, Work, case, comparison, race, scaled

from cabriola.envs import BatchEnv, aec_env, load_game

GAMES_AT_ONCE = 1024
THREADED_SIZES = (1024, 10_240)
SCALING_SIZES = (1024, 10_240, 102_400)

_SETTLING_ROUNDS = 200
_SCALING_ROUNDS = 24


def batch(effort: float) -> Tables:
    """`BatchEnv` against OpenSpiel and Pgx."""
    contenders: dict[Any, Work] = {"pgx": pgx_loop(GAMES_AT_ONCE)}
    batches = {each: _settled_batch(*each, GAMES_AT_ONCE, 1, effort) for each in CASES}
    for each, games in batches.items():
        contenders["ours", each] = batch_loop(games, 8)
        contenders["peer", each] = openspiel_loop(openspiel_peer(*each), in_place=True)
    rates = race(contenders, effort)

    rows = []
    for each in CASES:
        name, ours = each[0], rates["ours", each]
        peer = f"OpenSpiel `{OPENSPIEL_PEERS[name]}`"
        rows.append(case(*each) | comparison(ours, peer, rates["peer", each]))
        if name == "goat_n_goat":
            rows.append(case(*each) | comparison(ours, "Pgx `connect_four`", rates["pgx"]))
    return {"batch": rows}


def threads(effort: float) -> Tables:
    """`BatchEnv` on two threads against one."""
    rows = []
    for each in CASES:
        for size in THREADED_SIZES:
            loops = {count: batch_loop(_settled_batch(*each, size, count, effort), 4) for count in (1, 2)}
            rates = race(loops, effort)
            rows.append(case(*each) | {"Games": size} | comparison(rates[2], "one thread", rates[1]))
    return {"threads": rows}


def aec(effort: float) -> Tables:
    """The AEC loop against PettingZoo's Connect Four."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    from pettingzoo.classic.connect_four import connect_four

    contenders: dict[Any, Work] = {each: aec_loop(aec_env(each[0], players=each[1])) for each in CASES}
    contenders |= {"wrapped": aec_loop(connect_four.env()), "raw": aec_loop(connect_four.raw_env())}
    rates = race(contenders, effort)
    peers = (("PettingZoo `connect_four`", "wrapped"), ("the same without its wrappers", "raw"))
    return {
        "aec": [
            case(*each) | comparison(rates[each], peer, rates[key]) for each in CASES for peer, key in peers
        ]
    }


def state(effort: float) -> Tables:
    """`State` against OpenSpiel's list API."""
    rows = []
    for name, players in CASES:
        ours = state_loop(load_game(name, players=players))
        theirs = openspiel_loop(openspiel_peer(name, players), in_place=False)
        rates = race({"ours": ours, "peer": theirs}, effort)
        peer = f"OpenSpiel `{OPENSPIEL_PEERS[name]}`"
        rows.append(case(name, players) | comparison(rates["ours"], peer, rates["peer"]))
    return {"state": rows}


def scaling(effort: float) -> Tables:
    """Time and memory as the batch grows."""
    return {"scaling": [row for each in CASES for row in _scaling_rows(*each, effort)]}


def _scaling_rows(name: str, players: int, effort: float) -> list[Row]:
    rounds, game = scaled(_SCALING_ROUNDS, effort), load_game(name, players=players)
    _opening_loop(BatchEnv(game, 1, copy=False), 1)()  # Loading kernels is no part of a batch's memory.
    loops, peaks = {}, {}
    for size in SCALING_SIZES:
        tracemalloc.start()
        loops[size] = _opening_loop(BatchEnv(game, size, copy=False), rounds)
        loops[size]()
        peaks[size] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    rates = race(loops, effort, turns=3)
    return [
        case(name, players)
        | {
            "Games": size,
            "Step, ns": 1e9 / rates[size],
            "Memory, MB": peak / 1e6,
            "Bytes a game": peak // size,
        }
        for size, peak in peaks.items()
    ]


def _opening_loop(games: BatchEnv, rounds: int) -> Work:
    """Every size plays the same stretch of its games, however few calls it gets through."""
    play = batch_loop(games, rounds)

    def deal_and_play() -> int:
        games.reset()
        return play()

    return deal_and_play


def _settled_batch(name: str, players: int, size: int, threads: int, effort: float) -> BatchEnv:
    """A batch whose games have left their openings."""
    games = BatchEnv(load_game(name, players=players), size, threads=threads, copy=False)
    games.reset()
    batch_loop(games, scaled(_SETTLING_ROUNDS, effort))()
    return games
