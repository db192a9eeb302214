"""Exact exploitability over training time in Kuhn and Leduc poker, for docs/results.md.

python benchmarks/poker.py kuhn_poker leduc_poker

Every run has one thread, and its clock is its own CPU time, so two games can be measured side by side.
"""

import argparse
import importlib
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyspiel
import tables
import torch
from cpu_clock import Clock
from open_spiel.python import policy, rl_environment
from open_spiel.python.algorithms.exploitability import exploitability
from open_spiel.python.pytorch import nfsp

from cabriola.agents.networks.checkpoint import checkpoint_header
from cabriola.agents.networks.locations import checkpoints_in
from cabriola.agents.openspiel import as_policy
from cabriola.training import train

ROOT = Path(__file__).resolve().parents[1]
TITLES = {"kuhn_poker": "Kuhn poker", "leduc_poker": "Leduc poker"}
SEEDS = (1, 2, 3)
"""The recipes were tuned on their own seed, 0."""
POINTS = 20

Curve: TypeAlias = list[tuple[float, float]]
"""Seconds and exploitability."""

# Those of OpenSpiel's own examples for these games.
_NFSP: dict[str, Any] = {
    "hidden_layers_sizes": [128],
    "reservoir_buffer_capacity": 2_000_000,
    "anticipatory_param": 0.1,
    "replay_buffer_capacity": 200_000,
    "epsilon_start": 0.06,
    "epsilon_end": 0.001,
}
_NFSP_BY_GAME: dict[str, dict[str, Any]] = {
    "kuhn_poker": {"epsilon_decay_duration": 3_000_000},
    "leduc_poker": {"epsilon_decay_duration": 20_000_000, "update_target_network_every": 19_200},
}


def trained(name: str, config: Any, seed: int, budget: float | None = None) -> Curve:
    clock, game = Clock(budget), pyspiel.load_game(name)
    with tempfile.TemporaryDirectory() as folder:
        train(config, folder, overrides={"seed": seed}, callback=clock)
        saved = checkpoints_in(Path(folder))
        return [
            (clock.seconds[checkpoint_header(path)["steps"]], exploitability(game, as_policy(path, game)))
            for path in saved[:: -max(1, len(saved) // POINTS)][::-1]
        ]


def fictitious_self_play(name: str, budget: float) -> Curve:
    np.random.seed(SEEDS[0])
    env = rl_environment.Environment(name)
    env.seed(SEEDS[0])
    sizes = env.observation_spec()["info_state"][0], env.action_spec()["num_actions"]
    agents = [nfsp.NFSP(seat, *sizes, **_NFSP, **_NFSP_BY_GAME[name]) for seat in range(2)]
    curve, spent = [], 0.0
    for point in range(1, POINTS + 1):
        zero = time.process_time() - spent
        while (spent := time.process_time() - zero) < budget * point / POINTS:
            step = env.reset()
            while not step.last():
                step = env.step([agents[step.observations["current_player"]].step(step).action])
            for agent in agents:
                agent.step(step)
        curve.append((spent, exploitability(env.game, _average_policy(env.game, agents))))
    return curve


def _average_policy(game: Any, agents: list[Any]) -> Any:
    table = policy.TabularPolicy(game)
    for state, row in zip(table.states, table.action_probability_array, strict=True):
        seat = state.current_player()
        seen = {
            "info_state": {seat: state.information_state_tensor()},
            "legal_actions": {seat: state.legal_actions()},
        }
        with agents[seat].temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
            step = rl_environment.TimeStep(seen | {"current_player": seat}, None, None, None)
            row[:] = agents[seat].step(step, is_evaluation=True).probs
    return table


def measure(name: str) -> dict[str, Curve]:
    importlib.import_module(name)
    torch.set_num_threads(1)
    recipe = ROOT / "examples" / f"{name}.yaml"
    curves = {f"the recipe, seed {seed}": trained(name, recipe, seed) for seed in SEEDS}
    budget = max(curve[-1][0] for curve in curves.values())
    plain = {"version": 1, "game": name, "threads": 1, "total_steps": 10**15, "evaluation": {"opponents": []}}
    curves["plain PPO"] = trained(name, plain | {"checkpoint_every": 50_000}, SEEDS[0], budget)
    curves["OpenSpiel's NFSP"] = fictitious_self_play(name, budget)
    return curves


def publish() -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator

    figure, rows = Figure(figsize=(10, 3.8), layout="constrained"), []
    for axes, (name, title) in zip(figure.subplots(1, 2), TITLES.items(), strict=True):
        curves = tables.read(f"{name}_curves")
        for index, row in enumerate(curves):
            method, (seconds, values) = row["Method"], np.transpose(row["Curve"])
            label = method.partition(",")[0] if index >= len(SEEDS) - 1 else None
            axes.plot(seconds, values, color=f"C{max(index - len(SEEDS) + 1, 0)}", label=label)
            rows.append(
                {"Game": title, "Method": method, "Seconds": seconds[-1], "Exploitability": values[-1]}
            )
        axes.set(title=title, xlabel="Seconds of training on one core", yscale="log", xlim=0)
        axes.set_ylabel("Exploitability, in chips")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
        axes.grid(which="both", alpha=0.25)
        axes.legend(frameon=False)
    figure.savefig(ROOT / "docs" / "images" / "poker.png", dpi=100)
    tables.write("poker", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("games", nargs="+", choices=TITLES)
    sys.path.insert(0, str(ROOT / "examples"))
    for name in parser.parse_args().games:
        rows = [
            {"Method": method, "Curve": np.round(curve, 4).tolist()}
            for method, curve in measure(name).items()
        ]
        tables.write(f"{name}_curves", rows)
    if all((tables.DATA / f"{name}_curves.json").exists() for name in TITLES):
        publish()


if __name__ == "__main__":
    main()
