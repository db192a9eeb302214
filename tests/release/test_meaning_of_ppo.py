"""Resumed work meets the `ppo` that it began with. Unlike their neighbours, these tests look inside."""

import json
import shutil
from pathlib import Path

from cabriola.training import train
from cabriola.training.selfplay.lineup import Lineup
from release.probes import FIXTURES


def test_a_run_goes_on_against_the_ppo_that_it_began_with(monkeypatch):
    met, start_rollout = set(), Lineup.start_rollout

    def noting(lineup, rng):
        met.update(agent.shipped_as for agent in lineup.agents if agent.name == "ppo")
        start_rollout(lineup, rng)

    monkeypatch.setattr(Lineup, "start_rollout", noting)
    run = shutil.copytree(FIXTURES / "run-animouv", Path("run-animouv"))
    for folder, generation in (run, "ppo-v0"), (Path("new"), "ppo-v1"):
        met.clear()
        train(run / "config.yaml", folder, resume=True)
        assert met == {generation} == {json.loads((folder / "run.json").read_text())["ppo"]}
