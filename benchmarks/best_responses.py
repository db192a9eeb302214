"""Train a best response to each two-player `ppo`, for docs/results.md.

python benchmarks/best_responses.py      30 minutes. Finished responses are kept in build/responses/
"""

from pathlib import Path

import tables
from ladder import ROOT, game_of, title_of
from tables import Row, percent

from cabriola.agents import load_agent
from cabriola.training import exploit

FOLDER = ROOT / "build" / "responses"
RULES = [("animouv", True), ("animouv", False), ("goat_n_goat", False)]
MINUTES, SEED = 10, 31


def row(name: str, lock: bool, folder: Path) -> Row:
    """`ppo` is given as an object, and so gets only a response from scratch."""
    out, agent = folder / f"{name}-{lock}-default", load_agent("ppo", game_of(name, 2, lock))
    result = exploit(agent, overrides={"threads": 1}, minutes=MINUTES, seed=SEED, out=out, resume=True)
    (response,) = result.responses
    return {
        "Game": title_of(name, lock),
        "Steps": response.steps,
        "The response's win share, %": percent(response.win_share, response.ci95),
        "Mean scores": f"{response.mean_score:.1f} : {response.agent_mean_score:.1f}",
    }


if __name__ == "__main__":
    tables.write("responses_to_ppo", [row(*each, FOLDER) for each in RULES])
