import importlib
import json
import re
import shutil
from pathlib import Path

import pytest

from cabriola.envs import aec_env, load_game

ROOT = Path(__file__).parents[1]


@pytest.fixture
def harness(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module


def test_contenders_take_turns_and_get_their_median(harness, monkeypatch):
    timing, calls = harness("timing"), []
    seconds = {"a": iter([99, 1, 50, 2]), "b": iter([99, 5, 5, 5])}
    monkeypatch.setattr(timing, "time", type("Clock", (), {"perf_counter": lambda: sum(s for _, s in calls)}))
    contenders = {key: lambda key=key: calls.append((key, next(seconds[key]))) or 10 for key in seconds}
    assert timing.race(contenders, 1, turns=3) == {"a": 5, "b": 2}
    assert "".join(key for key, _ in calls) == "abababab"


def test_a_step_is_a_decision(harness, monkeypatch):
    env = aec_env("goat_n_goat")
    assert harness("loops").aec_loop(env)() == sum(event >= 0 for event in env.game_state.events)
    game = load_game("goat_n_goat")
    state = game.new_initial_state()
    monkeypatch.setattr(type(game), "new_initial_state", lambda self: state)
    assert harness("loops").state_loop(game)() == sum(event >= 0 for event in state.events)
    assert state.is_terminal()


def test_only_full_runs_on_one_machine_are_merged(harness, tmp_path):
    results = harness("results")
    results.save(tmp_path, "a", 1, {"first": []})
    with pytest.raises(ValueError, match="no results yet for: b"):
        results.merge(tmp_path, ["a", "b"])
    results.save(tmp_path, "b", 0.5, {"second": []})
    with pytest.raises(ValueError, match="not the result of a full run"):
        results.merge(tmp_path, ["a", "b"])
    results.save(tmp_path, "b", 1, {"second": []})
    assert results.merge(tmp_path, ["a", "b"])[1] == {"first": [], "second": []}
    path = tmp_path / "b.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"machine": "another"}))
    with pytest.raises(ValueError, match="different machines"):
        results.merge(tmp_path, ["a", "b"])


def test_publishing_replaces_the_figures_and_keeps_the_prose(harness, tmp_path):
    timing, page = harness("timing"), Path(shutil.copy(ROOT / "docs" / "speed.md", tmp_path))
    blocks, before = re.compile(r"<!-- generated: (\w+) -->.*?<!-- end", re.DOTALL), page.read_text()
    row = timing.case("animouv", 2) | timing.comparison(1_234_567.0, "peer", 1e6, 2)
    tables = {name: [row] for name in blocks.findall(before) if name != "machine"}
    harness("page").publish(tmp_path, "A machine.", tables)
    after = page.read_text()
    assert after.count("| Animouv | 2 | 1,230,000 | peer | 1,000,000 | 1.23 | 2 | **no** |") == len(tables)
    assert blocks.sub("", after) == blocks.sub("", before)
    assert (tmp_path / "images" / "speed.png").is_file()
