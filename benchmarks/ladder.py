"""Play the ladder's matches for docs/agents.md.

python benchmarks/ladder.py [GAME-Np ...]    # finished matches are kept in build/ladder/
python benchmarks/ladder.py yardsticks       # only that table
python benchmarks/ladder.py --runs runs      # also redraw the checkpoints' table and curves
"""

import argparse
import csv
import hashlib
import json
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tables
from joblib import Parallel, delayed
from tables import Row, percent
from timing import TITLES, case, usable_cores

from cabriola.agents import load_agent
from cabriola.envs import load_game
from cabriola.envs.files.atomic import write_atomically
from cabriola.envs.rng import spread_seed
from cabriola.training import evaluate
from cabriola.training.evaluation.games import play_games, rotations

ROOT = Path(__file__).resolve().parent.parent
SHIPPED = [("animouv", n) for n in (2, 3, 4)] + [("goat_n_goat", n) for n in (2, 3, 4, 5)]
YARDSTICKS = [("undoer", False), ("blind", False), ("blind", True)]
"""With and without the lock. Under it no move can be taken back, so `undoer` is `blind`."""
SEED = 2027
"""Used for nothing else: not in training, tuning or the choice of checkpoints."""
GAMES, SEARCH_GAMES, STALL_GAMES, YARDSTICK_GAMES = 2000, 400, 600, 1000


class Match(NamedTuple):
    game: str
    players: int
    agent: str
    opponent: str
    games: int


def matches(name: str, players: int) -> list[Match]:
    if players > 2:
        listed = [
            ("expert", "greedy", GAMES),
            ("ppo", "greedy", GAMES),
            ("ppo", "expert", GAMES),
            ("search", "ppo", SEARCH_GAMES),
        ]
    else:
        listed = [
            ("greedy", "random", GAMES),
            ("expert", "greedy", GAMES),
            ("ismcts:simulations=200", "ismcts:simulations=20", SEARCH_GAMES),
            ("ppo", "greedy", GAMES),
            ("ppo", "expert", GAMES),
            ("ppo", "ismcts:simulations=2000", SEARCH_GAMES),
            ("search", "ppo", SEARCH_GAMES),
        ]
    return [Match(name, players, *each) for each in listed]


def checkpoint(name: str, players: int) -> Path:
    return Path(str(resources.files("cabriola.checkpoints")), f"{name}-{players}p.safetensors")


def stored_at(match: Match) -> Path:
    """A new checkpoint makes its matches be played again. After a change to an agent, delete the folder."""
    key = hashlib.sha256(repr(tuple(match)).encode() + checkpoint(match.game, match.players).read_bytes())
    return ROOT / "build" / "ladder" / f"{key.hexdigest()[:16]}.json"


def play(match: Match) -> None:
    if not stored_at(match).exists():
        table = [match.agent, *[match.opponent] * (match.players - 1)]
        result = evaluate(match.game, table, match.games, SEED)
        stored_at(match).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(stored_at(match), json.dumps(result.to_dict()))
    print(*result_row(match).values(), flush=True)


def result_row(match: Match) -> Row:
    result = json.loads(stored_at(match).read_text())
    agent, *others = result["agents"]
    their_score = np.mean([other["mean_score"] for other in others])
    return case(match.game, match.players) | {
        "Agent": f"`{match.agent}`",
        "Against": f"`{match.opponent}`",
        "Games": result["games"],
        "Win share, %": percent(agent["win_share"], agent["ci95"]),
        "Mean scores": f"{agent['mean_score']:.1f} : {their_score:.1f}",
    }


def stall_row(players: int, opponent: str) -> Row:
    game = load_game("animouv", players=players)
    agents = [load_agent(spec, game, seed) for seed, spec in enumerate(["ppo", *[opponent] * (players - 1)])]
    seats = np.tile(rotations(players), (STALL_GAMES // players, 1))
    finals = play_games(game, agents, np.repeat(spread_seed(SEED, STALL_GAMES // players), players), seats)
    stalled = np.array([game.ending(state.record[0]) == "stalled" for state in finals])
    scores, own = np.array([state.scores() for state in finals])[stalled], seats[stalled] == 0
    return {
        "Players": players,
        "`ppo` against": f"`{opponent}`",
        "Stalled, %": round(100 * stalled.mean()),
        "Mean scores when stalled": f"{scores[own].mean():.1f} : {scores[~own].mean():.1f}",
    }


def yardstick_row(agent: str, lock: bool, opponent: str) -> Row:
    game = load_game("animouv", lock_last_moved=lock)
    result = evaluate(game, [agent, opponent], YARDSTICK_GAMES, SEED)
    own, other = result.agents
    return {
        "Rules": "with the lock" if lock else "default",
        "Agent": f"`{agent}`",
        "Against": f"`{opponent}`",
        "Games": result.games,
        "Win share, %": percent(own.win_share, own.ci95),
        "Mean scores": f"{own.mean_score:.1f} : {other.mean_score:.1f}",
        "Stalled, %": round(100 * result.endings.get("stalled", 0) / result.games),
    }


def read_progress(run: Path, name: str, players: int) -> list[dict[str, str]]:
    if (run / "final.safetensors").read_bytes() != checkpoint(name, players).read_bytes():
        raise SystemExit(f"{run} is not the run of the shipped checkpoint")
    with (run / "progress.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def training_row(name: str, players: int, progress: list[dict[str, str]]) -> Row:
    recipe = f"{name}-{players}p"
    return {
        "Recipe": f"[{recipe}](../configs/{recipe}.yaml)",
        "Steps": int(progress[-1]["time/total_timesteps"]),
        "Minutes": f"{float(progress[-1]['time/training_seconds']) / 60:.1f}",
        "Size, kB": checkpoint(name, players).stat().st_size // 1000,
    }


def draw_curves(path: Path, runs: dict[tuple[str, int], list[dict[str, str]]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 5.5), layout="constrained")
    grid: Any = figure.subplots(2, 4, sharey=True)
    grid[0, 3].axis("off")
    for (name, players), progress in runs.items():
        axes = grid[list(TITLES).index(name), players - 2]
        rows = [row for row in progress if row["eval/win_share/expert"]]
        steps = [int(row["time/total_timesteps"]) / 1e6 for row in rows]
        for opponent, style in ("greedy", "o-"), ("expert", "s-"):
            shares = [100 * float(row[f"eval/win_share/{opponent}"]) for row in rows]
            axes.plot(steps, shares, style, markersize=3, label=f"against {opponent}")
        axes.axhline(100 / players, color="grey", linestyle=":", label="a fair share")
        axes.set(title=f"{TITLES[name]}, {players} players", xlim=0, ylim=(0, 102))
        axes.spines[["top", "right"]].set_visible(False)
    grid[0, 3].legend(*grid[0, 0].get_legend_handles_labels(), loc="center", frameon=False)
    figure.supxlabel("Millions of steps")
    figure.supylabel("Win share, %")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "only", nargs="*", help="recipes, whose matches are played but not stored, or yardsticks"
    )
    parser.add_argument("--runs", type=Path, help="a folder with a run for each recipe, under its name")
    arguments, parallel = parser.parse_args(), Parallel(usable_cores())
    if unknown := set(arguments.only) - {"yardsticks", *("{}-{}p".format(*each) for each in SHIPPED)}:
        parser.error(f"there are no rows for {min(unknown)!r}")
    if not arguments.only or "yardsticks" in arguments.only:
        rows = (
            delayed(yardstick_row)(*each, opponent) for each in YARDSTICKS for opponent in ("greedy", "ppo")
        )
        tables.write("yardsticks", parallel(rows))
    wanted = [each for each in SHIPPED if not arguments.only or "{}-{}p".format(*each) in arguments.only]
    listed = [match for each in wanted for match in matches(*each)]
    parallel(delayed(play)(match) for match in sorted(listed, key=lambda match: "2000" not in match.opponent))
    if arguments.only:
        return
    stalls = parallel(delayed(stall_row)(n, spec) for n in (2, 3, 4) for spec in ("greedy", "expert", "ppo"))
    measured = {"ladder": [result_row(match) for match in listed], "stalls": stalls}
    if arguments.runs:
        runs = {each: read_progress(arguments.runs / "{}-{}p".format(*each), *each) for each in SHIPPED}
        measured["checkpoints"] = [training_row(*each, progress) for each, progress in runs.items()]
        draw_curves(ROOT / "docs" / "images" / "learning_curves.png", runs)
    for name, rows in measured.items():
        tables.write(name, rows)


if __name__ == "__main__":
    main()
