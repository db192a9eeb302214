"""Train best responses to the shipped checkpoints and to weak agents, for docs/agents.md.

python benchmarks/best_responses.py            both tables
python benchmarks/best_responses.py shipped    or only this one, or only `weak`
"""

import argparse
import tempfile
from pathlib import Path

import tables
from tables import Row, percent
from timing import TITLES

from cabriola.training import exploit, train
from cabriola.training.experiments.exploits import ExploitResult


def shipped(name: str, folder: Path) -> list[Row]:
    """Each response gets half of the checkpoint's training time."""
    recipe = f"{name}-2p"
    (trained,) = (row for row in tables.read("checkpoints") if row["Recipe"].startswith(f"[{recipe}]"))
    minutes = float(trained["Minutes"]) / 2
    result = exploit("ppo", name, config=recipe, minutes=minutes, out=folder, progress=True)
    best = max(result.responses, key=lambda response: response.win_share)
    scores = f"{best.mean_score:.1f} : {best.agent_mean_score:.1f}"
    row = {"Game": TITLES[name], "Minutes each": minutes, **_win_shares(result)}
    return [row | {"Mean scores of the better one": scores}]


def weak(name: str, folder: Path) -> list[Row]:
    """Each response gets the quick recipe's steps."""
    quick = train(f"{name}-quick", folder / "quick", progress=True)
    agents = {"`greedy`": "greedy", f"the checkpoint of `{name}-quick`": quick}
    return [
        {"Game": TITLES[name], "Agent": title}
        | _win_shares(exploit(agent, name, start="ppo", out=folder / str(number), progress=True))
        for number, (title, agent) in enumerate(agents.items())
    ]


def _win_shares(result: ExploitResult) -> Row:
    scratch, from_ppo = (percent(response.win_share, response.ci95) for response in result.responses)
    return {"Win share from scratch, %": scratch, "Win share from `ppo`'s weights, %": from_ppo}


def main() -> None:
    measures = {"shipped": shipped, "weak": weak}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("only", nargs="?", choices=measures)
    only = parser.parse_args().only
    for kind in [only] if only else measures:
        with tempfile.TemporaryDirectory() as folder:
            rows = [row for name in TITLES for row in measures[kind](name, Path(folder, name))]
        tables.write(f"responses_to_{kind}", rows)


if __name__ == "__main__":
    main()
