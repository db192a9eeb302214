"""Train best responses to the shipped checkpoints and to weak agents, for docs/agents.md.

python benchmarks/best_responses.py            every table; finished responses are kept in build/responses/
python benchmarks/best_responses.py ppo        only this one: ppo, v0 or weak
"""

import argparse
from pathlib import Path

import tables
from ladder import ROOT, from_scratch, game_of, title_of
from tables import Row, percent
from timing import TITLES

from cabriola.agents import load_agent
from cabriola.training import exploit, train
from cabriola.training.experiments.exploit_results import ExploitResult, Response

FOLDER = ROOT / "build" / "responses"
RULES = [("animouv", True), ("animouv", False), ("goat_n_goat", False)]
KINDS = "scratch, with the `-v1` recipe", "`ppo`'s weights, with that recipe"
MINUTES, SEED = 10, 31
V0_MINUTES = {"animouv": 9.5, "goat_n_goat": 8.3}
"""Half of what each checkpoint took to train."""


def with_v1_recipe(name: str, lock: bool, folder: Path) -> list[Response]:
    """One from scratch, and one from the agent's own weights. Like every response here, it gets one core."""
    out, game = folder / f"{name}-{lock}-new", game_of(name, 2, lock)
    config, keys = from_scratch(name, 2), {"workers": 1}
    return exploit(
        "ppo", game, config=config, overrides=keys, minutes=MINUTES, seed=SEED, out=out, resume=True
    ).responses


def by_default(lock: bool, folder: Path) -> Row:
    """Animouv's `ppo` is given as an object, and so gets a response from scratch alone."""
    out, agent = folder / f"animouv-{lock}-default", load_agent("ppo", game_of("animouv", 2, lock))
    result = exploit(agent, overrides={"threads": 1}, minutes=MINUTES, seed=SEED, out=out, resume=True)
    return response_row("animouv", lock, "scratch, with the defaults", *result.responses)


def response_row(name: str, lock: bool, kind: str, response: Response) -> Row:
    return {
        "Game": title_of(name, lock),
        "The response starts from": kind,
        "Steps": response.steps,
        "Its win share, %": percent(response.win_share, response.ci95),
        "Mean scores": _scores(response),
    }


def to_ppo(name: str, folder: Path) -> list[Row]:
    rows = []
    for lock in (lock for each, lock in RULES if each == name):
        rows += [by_default(lock, folder)] if name == "animouv" else []
        responses = with_v1_recipe(name, lock, folder)
        rows += [response_row(name, lock, *each) for each in zip(KINDS, responses, strict=True)]
    return rows


def to_v0(name: str, folder: Path) -> list[Row]:
    minutes = V0_MINUTES[name]
    result = exploit(
        "ppo-v0", name, config=f"{name}-2p", minutes=minutes, out=folder / f"{name}-v0", resume=True
    )
    best = max(result.responses, key=lambda response: response.win_share)
    row = {"Game": TITLES[name], "Minutes each": minutes, **_win_shares(result)}
    return [row | {"Mean scores of the better one": _scores(best)}]


def to_weak(name: str, folder: Path) -> list[Row]:
    """Each response gets the steps of its recipe."""
    quick = train(f"{name}-quick-v0", folder / f"{name}-quick", resume=True)
    agents = {"`greedy`": "greedy", f"the checkpoint of `{name}-quick-v0`": quick}
    return [
        {"Game": TITLES[name], "Agent": title}
        | _win_shares(
            exploit(
                agent, config=f"{name}-quick-v0", start="ppo-v0", out=folder / f"{name}-{number}", resume=True
            )
        )
        for number, (title, agent) in enumerate(agents.items())
    ]


def _scores(response: Response) -> str:
    return f"{response.mean_score:.1f} : {response.agent_mean_score:.1f}"


def _win_shares(result: ExploitResult) -> Row:
    scratch, from_ppo = (percent(response.win_share, response.ci95) for response in result.responses)
    return {"Win share from scratch, %": scratch, "Win share from `ppo-v0`'s weights, %": from_ppo}


def main() -> None:
    measures = {"ppo": to_ppo, "v0": to_v0, "weak": to_weak}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("only", nargs="?", choices=measures)
    only = parser.parse_args().only
    for kind in [only] if only else measures:
        tables.write(f"responses_to_{kind}", [row for name in TITLES for row in measures[kind](name, FOLDER)])


if __name__ == "__main__":
    main()
