import math
import runpy

import pytest
import ray
from snippets import ROOT, run_snippets


@pytest.fixture(scope="module")
def rllib():
    example = runpy.run_path(str(ROOT / "examples/rllib_ppo.py"))
    with example["local_ray"]():
        yield example


def test_masked_ppo_trains_with_remote_runners(name, rllib):
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    steps = 3000  # For each runner to finish a game: random choices take up to about 1,000 steps in Animouv.
    (result,) = rllib["train"](name, iterations=1, steps_each=steps)  # An unmasked move would raise.
    assert result["fault_tolerance"]["num_healthy_workers"] == 2
    assert result["fault_tolerance"]["num_remote_worker_restarts"] == 0
    assert result["env_runners"]["num_env_steps_sampled"] >= steps
    assert result["env_runners"]["num_episodes"] > 0
    assert math.isfinite(result["learners"]["shared"]["total_loss"])


def test_its_adapter_can_render(name, example):
    env = example("rllib_ppo")["make_env"]({"game": name, "render_mode": "ansi"})
    env.reset(seed=0)
    assert env.render() == str(env.env.unwrapped.game_state)


def test_the_snippet(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    seen = run_snippets(ROOT / "docs/integrations.md", tmp_path, "rllib")["seen"]
    assert seen["player_0"].keys() == {"observations", "action_mask"}
