"""A budget in training time."""

import pytest
from tiny_runs import TINY, files, rows, train_tiny

from cabriola.envs.jit import cache
from cabriola.training import sweep, train
from cabriola.training.config.loading import load_config
from cabriola.training.run.curves import read_log

RATES = {"ppo.learning_rate": 0.006, "ppo.final_learning_rate": 0}


def test_an_override_of_either_budget_replaces_the_files():
    timed = {"game": "animouv", "minutes": 2}
    assert load_config(timed)[0].budget == load_config(TINY, {"minutes": 2})[0].budget == (120, "seconds")
    assert load_config(timed, {"total_steps": 5})[0].budget == (5, "steps")
    assert load_config(timed, {"minutes": None})[0].budget == load_config({"game": "animouv"})[0].budget
    with pytest.raises(ValueError, match="minutes: is a budget in place of total_steps"):
        load_config(timed | {"total_steps": 5})


def test_the_schedules_follow_the_clock_across_a_resume(iterations, tmp_path):
    iterations.stop_at = 4
    with pytest.raises(KeyboardInterrupt):
        train_tiny(tmp_path, RATES | {"minutes": 0.1})
    train(tmp_path / "config.yaml", resume=True)
    used = [float(row["train/learning_rate"]) for row in rows(tmp_path)]
    assert used == pytest.approx([0.006, 0.005, 0.004, 0.003, 0.002, 0.001])
    finished = files(tmp_path)
    train_tiny(tmp_path, RATES | {"minutes": 0.1}, resume=True)
    assert files(tmp_path) == finished


@pytest.mark.usefixtures("iterations")
@pytest.mark.parametrize("first", [{"minutes": 0.05}, {"total_steps": 400}])
def test_a_finished_run_can_be_given_more_minutes_but_not_fewer_than_it_has_had(first, tmp_path):
    train_tiny(tmp_path, first)
    with pytest.raises(ValueError, match=r"minutes is 0.01, but the run in .* has done 0.05 minutes"):
        train_tiny(tmp_path, {"minutes": 0.01}, resume=True)
    train_tiny(tmp_path, {"minutes": 0.1}, resume=True)
    assert read_log(tmp_path).seconds == 6 and (tmp_path / "final.safetensors").exists()


def test_compiling_takes_none_of_the_minutes(iterations, tmp_path, monkeypatch):
    monkeypatch.setattr("cabriola.training.run.loop.seconds_compiling", lambda: 0.5 * min(len(iterations), 2))
    train_tiny(tmp_path, {"minutes": 0.05})
    assert (len(iterations), read_log(tmp_path).seconds) == (4, 3)


def test_the_time_in_a_claim_counts_as_compiling(monkeypatch):
    moments = iter([10, 17])
    monkeypatch.setattr(cache, "time", type("Clock", (), {"perf_counter": lambda: next(moments)}))
    before = cache.seconds_compiling()
    with cache.KernelFile(len, (), ()).claim():
        pass
    assert cache.seconds_compiling() == pytest.approx(before + 7)


def test_a_sweep_compares_methods_at_equal_time(iterations, tmp_path):
    arguments = {"overrides": {"minutes": 0.05}, "out": tmp_path, "workers": 1, "resume": True}
    result = sweep(TINY, {"ppo.num_envs": [4, 12]}, 1, **arguments)
    few, many = (variant.final["random"].steps for variant in result.variants)
    assert [variant.runs[0].seconds for variant in result.variants] == [3, 3] and 2 * few < many
    iterations.clear()
    assert sweep(TINY, {"ppo.num_envs": [4, 12]}, 1, **arguments) == result and not iterations
