"""What a small language model scores, and how many of its replies can be read, for docs/results.md.

.venv-integrations/language_models/bin/python benchmarks/language_model.py      after make test-integrations
"""

import runpy
from pathlib import Path

import tables
from tables import Row, percent
from timing import TITLES

from cabriola.agents import TextAgent
from cabriola.training import evaluate

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "language_model.py"
MODEL, GAMES, SEED = "HuggingFaceTB/SmolLM2-135M-Instruct", 4, 20_273
MATCHES = [("goat_n_goat", "random"), ("goat_n_goat", "greedy"), ("animouv", "greedy")]
"""A reply takes seconds on a CPU, so there are few games."""


def row(agent: TextAgent, name: str, opponent: str) -> Row:
    own, other = evaluate(name, [agent, opponent], GAMES, SEED).agents
    found = {
        "Game": TITLES[name],
        "Against": f"`{opponent}`",
        "Games": GAMES,
        "Win share, %": percent(own.win_share, own.ci95),
        "Mean scores": f"{own.mean_score:.1f} : {other.mean_score:.1f}",
        "Readable replies": f"{own.replies.readable_replies} of {own.replies.replies}",
    }
    print(found, flush=True)
    return found


if __name__ == "__main__":
    model = runpy.run_path(str(EXAMPLE))["load"](MODEL, retries=0)
    tables.write("language_model", [row(model, *match) for match in MATCHES])
