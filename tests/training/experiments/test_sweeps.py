import csv
import json
import shutil
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
import torch
from scipy import stats

from cabriola.agents.networks.registry import USER_NETWORKS
from cabriola.envs import load_game
from cabriola.scripts.commands.sweep import _parse_grid
from cabriola.training import sweep, train
from cabriola.training.config.loading import load_config
from cabriola.training.experiments.sweep_jobs import remote_job, write_remote_run
from cabriola.training.experiments.sweep_results import SweepResult
from cabriola.training.experiments.variants import summarise_variant, with_differences
from cabriola.training.run.curves import Evaluation, RunLog
from cabriola.training.run.folder import RunFolder

pytestmark = pytest.mark.usefixtures("in_empty_folder")

FIXTURES = Path(__file__).parents[2] / "fixtures"


def rows_of(path):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_a_sweep_is_its_plain_runs_and_can_grow(tiny, cabriola):
    Path("tiny.json").write_text(json.dumps(tiny))
    arguments = ["sweep", "tiny.json", "--grid", "network.hidden=[4],[8,4]", "--workers", 1, "--json"]
    assert cabriola(*arguments, "--seeds", 1)[0] == 0
    first = {path: path.stat().st_mtime_ns for path in Path("runs").glob("*/*/seed_0/*")}
    assert "add --resume" in cabriola(*arguments, "--seeds", 2)[2]
    assert "ppo.gamma was" in cabriola(*arguments, "--resume", "--set", "ppo.gamma=0.5")[2]
    result = json.loads(cabriola(*arguments, "--seeds", 2, "--resume", "--label", "=narrow")[1])
    assert first and first == {path: path.stat().st_mtime_ns for path in first}

    variant = result["variants"][1]
    plain = train(tiny, "plain", overrides={"network.hidden": [8, 4], "seed": 1})
    assert Path(variant["runs"][1]["folder"], "final.safetensors").read_bytes() == plain.read_bytes()
    logs = [rows_of(Path(run["folder"], "progress.csv")) for run in variant["runs"]]
    scores = [float(log[-1]["eval/mean_score/random"]) for log in logs]
    row = rows_of("runs/sweep-tiny/results.csv")[1]
    assert (row["network.hidden"], row["seeds"], row["steps"]) == ("[8,4]", "2", "1024")
    expected = [np.mean(scores), *stats.ttest_1samp(scores, 0).confidence_interval()]
    assert [float(row[f"mean_score{end}"]) for end in ("", "_low", "_high")] == pytest.approx(expected)
    assert [row["steps"] for row in rows_of("runs/sweep-tiny/curves.csv")] == ["512", "1024"] * 2
    figure = Path("runs/sweep-tiny/curves.svg").read_text()
    assert "network.hidden=[8,4]" in figure and "=narrow" in figure and "network.hidden=[4]" not in figure
    assert [row["label"] for row in rows_of("runs/sweep-tiny/results.csv")] == ["'=narrow", ""]
    gap = np.mean(scores) - result["variants"][0]["final"]["random"]["mean_score"]
    assert float(rows_of("runs/sweep-tiny/differences.csv")[0]["mean_score"]) == pytest.approx(gap)

    stored = json.loads((FIXTURES / "sweep-v1" / "results.json").read_text())
    assert result.keys() >= stored.keys() and variant.keys() >= stored["variants"][0].keys()
    for name in ("results.csv", "curves.csv"):
        old, new = (
            list(rows_of(path / name)[0]) for path in (FIXTURES / "sweep-v1", Path("runs/sweep-tiny"))
        )
        assert new == [*old, "mean_return", "mean_return_low", "mean_return_high", "label"]


@pytest.mark.slow
def test_workers_get_a_registered_network_and_a_diverged_run_stops_nothing(tiny, monkeypatch):
    class Linear(torch.nn.Module):
        def __init__(self, game):
            super().__init__()
            self.layer = torch.nn.Linear(game.observation_tensor_shape()[0], game.num_distinct_actions() + 1)

        def forward(self, observation):
            output = self.layer(observation)
            return output[:, 1:], output[:, 0]

    monkeypatch.setitem(USER_NETWORKS, "linear", Linear)
    result = sweep(tiny | {"network": "linear"}, {"ppo.learning_rate": [1e30, 1e-3]}, 1, out="s", workers=2)
    assert [variant.runs[0].diverged for variant in result.variants] == [True, False]
    assert "0 (1 diverged)" in str(result)
    assert [row["opponent"] for row in rows_of("s/results.csv")] == ["", "random"]


def test_a_remote_job_needs_none_of_this_machines_files(tiny, untrained):
    rival, start = (
        untrained("inputs/rival/final.safetensors").parent,
        untrained("inputs/start.safetensors", 1),
    )
    changes = {"opponents": [str(rival), "self"], "init_from": start, "evaluation.opponents": [str(rival)]}
    config = load_config(tiny, changes)[0]
    here = train(config.model_dump(), "here").parent
    there = RunFolder("there", config, resume=True)
    there.check()
    sent = cloudpickle.dumps(remote_job(there))
    shutil.rmtree("inputs")
    write_remote_run(cloudpickle.loads(sent)().files, there)
    for name in ("final.safetensors", "config.yaml", "run.json"):
        assert Path("there", name).read_bytes() == (here / name).read_bytes()
    assert rows_of("there/progress.csv")[0].keys() == rows_of(here / "progress.csv")[0].keys()


def test_runs_that_join_a_sweep_get_the_defaults_that_it_began_with(tiny):
    config = tiny | {"total_steps": 1, "evaluation": {"games": 2}}
    earlier = {"evaluation.opponents": ["random", "greedy"]}  # The default of the first two releases.
    sweep(config, {"ppo.gamma": [0.9]}, 1, overrides=earlier, out="out", workers=1)
    result = sweep(config, {"ppo.gamma": [0.9, 0.8]}, 1, out="out", resume=True, workers=1)
    assert [set(variant.curves) for variant in result.variants] == [{"random", "greedy"}] * 2


def test_curves_that_were_measured_at_different_steps_are_lined_up():
    curves = [Evaluation(10, 0.1, 1), Evaluation(20, 0.2, 2)], [Evaluation(5, 0.1, 0), Evaluation(25, 0.5, 4)]
    logs = {seed: ("run", RunLog(20, 1, {"x": curve})) for seed, curve in enumerate(curves)}
    points = summarise_variant({}, load_game("goat_n_goat"), 200, logs).curves["x"]
    assert [(point.steps, point.mean_score) for point in points] == [(10, 1), (20, 3)]


def variant_with(shares):
    logs = {
        seed: (
            Path(),
            None if share is None else RunLog(10, 1.0, {"greedy": [Evaluation(10, share, 9 * share)]}),
        )
        for seed, share in enumerate(shares)
    }
    return summarise_variant({"reward": str(shares[0])}, load_game("goat_n_goat"), 10**6, logs)


def test_a_difference_pairs_the_seeds_that_both_variants_finished():
    first, game = variant_with([0.2, 0.5, None, 0.8]), load_game("goat_n_goat")
    second = with_differences(variant_with([0.3, 0.62, 0.9, 0.88]), first, game, 10**6)
    gap, paired = second.differences["greedy"], stats.ttest_rel([0.3, 0.62, 0.88], [0.2, 0.5, 0.8])
    assert (gap.win_share, gap.mean_score, gap.mean_return) == pytest.approx((0.1, 0.9, 0.2))
    assert gap.ci95 == pytest.approx(tuple(paired.confidence_interval()))
    assert "Differences from reward=0.2" in str(SweepResult("tiny", {}, [first, second]))

    lost = with_differences(variant_with([0.3, 0.6]), variant_with([None, None]), game, 10)
    assert lost.differences == {} and "Differences" not in str(SweepResult("tiny", {}, [first, lost]))


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("ab", "a list"),
        (["a", "b", "c"], "3 labels for 2"),
        (["a", "a"], "two variants"),
        ([1], "a label is text"),
    ],
)
def test_bad_labels_are_refused(tiny, labels, cause):
    with pytest.raises(ValueError, match=cause):
        sweep(tiny, {"reward": ["score", "outcome"]}, labels=labels)


def test_grid_values_may_hold_colons_and_commas():
    axes = ["opponents=self,ismcts:simulations=20,'search:checkpoint=a,simulations=4'", "opponents=pool"]
    assert _parse_grid(axes) == {
        "opponents": ["self", "ismcts:simulations=20", "search:checkpoint=a,simulations=4", "pool"]
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--grid", "reward"], "KEY=A,B"),
        (["--grid", "reward="], "a list of values"),
        (["--grid", "seed=1,2"], "--seeds"),
        (["--grid", "ppo.gamma=0.9,2"], "ppo.gamma"),
        (["--grid", "ppo.gamma=0.9,9e-1"], "same config"),
        (["--grid", "network.hidden=[8],[0]"], "as overridden: network: "),
        (["--grid", "reward=score,outcome", "--seeds", 501], "past the limit of 1,000"),
        (["--set", "evaluation.opponents=[]"], "nothing to compare"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(cabriola, arguments, cause):
    status, output, error = cabriola("sweep", "goat_n_goat-quick", *arguments)
    assert (status, output, error.count("\n")) == (2, "", 1)
    assert cause in error
    assert not list(Path().iterdir())
