"""Play the matches for docs/results.md. Finished ones are kept in build/ladder/.

python benchmarks/ladder.py                  every table
python benchmarks/ladder.py generations      only this one: ladder, generations or yardsticks
"""

import argparse
import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tables
from joblib import Parallel, delayed
from tables import Row, percent
from timing import TITLES, usable_cores

from cabriola.agents.shipped import GENERATIONS, shipped_checkpoint
from cabriola.envs import Game, load_game
from cabriola.storage.atomic import write_atomically
from cabriola.training import evaluate

ROOT = Path(__file__).resolve().parent.parent
SHIPPED = [("animouv", n) for n in (2, 3, 4)] + [("goat_n_goat", n) for n in (2, 3, 4, 5)]
SEEDS = {"animouv": 2053, "goat_n_goat": 2029}
"""No training or tuning used them."""
GAMES, SEARCH_GAMES = 2000, 200


class Match(NamedTuple):
    game: str
    players: int
    agent: str
    opponent: str
    lock: bool = False


def ladder() -> list[Match]:
    rungs = [("expert", "greedy"), ("ppo", "greedy"), ("ppo", "expert")]
    for_two = [("greedy", "random"), *rungs, ("ppo", "ismcts:simulations=2000")]
    return [Match(name, n, *pair) for name, n in SHIPPED for pair in (for_two if n == 2 else rungs)]


def generations() -> list[Match]:
    """Under Animouv's default rules, two careful players draw, so its matches have the lock."""
    newer = [Match(name, n, "ppo", "ppo-v0", name == "animouv") for name, n in SHIPPED]
    return newer + [Match(name, 2, "search", "ppo", name == "animouv") for name in TITLES]


def yardsticks() -> list[Match]:
    """With the lock no move can be taken back, so `undoer` is `blind`."""
    plain = [("ppo", "undoer"), ("ppo", "blind"), ("ppo", "ppo-v0"), ("ppo", "ppo"), ("greedy", "undoer")]
    locked = [("ppo", "blind"), ("ppo", "greedy"), ("ppo", "ppo"), ("greedy", "blind")]
    return [
        *(Match("animouv", 2, *pair) for pair in plain),
        *(Match("animouv", 2, *pair, lock=True) for pair in locked),
        *(Match("animouv", n, "ppo", "ppo", lock=True) for n in (3, 4)),
    ]


def game_of(name: str, players: int, lock: bool) -> Game:
    return load_game(name, players=players, **{"lock_last_moved": True} if lock else {})


def title_of(name: str, lock: bool) -> str:
    return TITLES[name] + ", lock" * lock


def checkpoint(name: str, players: int) -> Path:
    return shipped_checkpoint(GENERATIONS[-1], load_game(name, players=players))


def result_of(match: Match) -> dict[str, Any]:
    """A new checkpoint makes its matches be played again. After a change to an agent, delete the folder."""
    weights = checkpoint(match.game, match.players).read_bytes() if "ppo" in match else b""
    seed = SEEDS[match.game]
    key = hashlib.sha256(repr((*match, seed)).encode() + weights).hexdigest()[:16]
    stored = ROOT / "build" / "ladder" / f"{key}.json"
    if not stored.exists():
        games = SEARCH_GAMES if match.agent == "search" or "ismcts" in match.opponent else GAMES
        table = [match.agent, *[match.opponent] * (match.players - 1)]
        result = evaluate(game_of(match.game, match.players, match.lock), table, games, seed)
        stored.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(stored, json.dumps(result.to_dict()))
    return json.loads(stored.read_text())


def match_row(match: Match) -> Row:
    result = result_of(match)
    agent, *others = result["agents"]
    their_score = np.mean([other["mean_score"] for other in others])
    stalled = round(100 * result["endings"].get("stalled", 0) / result["games"])
    return {
        "Game": title_of(match.game, match.lock),
        "Players": match.players,
        "Agent": f"`{match.agent}`",
        "Against": f"`{match.opponent}`",
        "Games": result["games"],
        "Win share, %": percent(agent["win_share"], agent["ci95"]),
        "Mean scores": f"{agent['mean_score']:.1f} : {their_score:.1f}",
        "Stalled, %": stalled if match.game == "animouv" else None,
    }


def main() -> None:
    listings = {each.__name__: each for each in (ladder, generations, yardsticks)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("only", nargs="?", choices=listings)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else listings:
        tables.write(name, Parallel(usable_cores())(map(delayed(match_row), listings[name]())))


if __name__ == "__main__":
    main()
