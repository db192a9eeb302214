import importlib
import json
import math
from pathlib import Path

import pytest

from cabriola.agents import load_agent
from cabriola.envs import aec_env, load_game
from cabriola.training import exploit, train

ROOT = Path(__file__).parents[2]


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


def test_publishing_stores_every_table_and_draws_the_plot(harness, tmp_path, monkeypatch):
    run, tables, timing = map(harness, ("run", "tables", "timing"))
    monkeypatch.setattr(run, "ROOT", tmp_path)
    monkeypatch.setattr(tables, "DATA", tmp_path)
    (tmp_path / "docs").mkdir()
    row = timing.case("animouv", 2) | timing.comparison(1_234_567.0, "peer", 1e6)
    for section in run.SECTIONS:
        harness("results").save(tmp_path / "results", section, 1, {section: [row], "train": [row]})
    run.publish(tmp_path / "results")
    assert tables.read("machine") == harness("results").describe_machine()
    assert tables.read("aec") == [row | {"Ours, a second": 1_230_000, "Ratio": 1.23}]
    assert (tmp_path / "docs" / "images" / "speed.png").is_file()


def test_cells_keep_counts_exact_and_round_measurements(harness):
    cells = map(harness("tables").cell, [1_234_567, 1_234_567.0, -0.012345, 99.96, 0.0, None, "text"])
    assert list(cells) == ["1,234,567", "1,230,000", "-0.0123", "100", "0", "", "text"]


@pytest.mark.slow
def test_the_scripts_that_train_fill_the_stored_tables_columns(harness, tmp_path, monkeypatch):
    """Each has its real calls, with a budget of one update."""
    learning, responses, tables = map(harness, ("learning", "best_responses", "tables"))
    short = {"total_steps": 1, "ppo.num_envs": 4, "ppo.n_steps": 16, "evaluation.games": 2, "threads": 1}
    monkeypatch.setattr(
        responses,
        "exploit",
        lambda *words, minutes=None, **keys: exploit(*words, **keys | {"overrides": short}, games=2),
    )
    ladder, belief, stock = map(harness, ("ladder", "belief", "stock_learners"))
    for module in ladder, belief, stock:
        monkeypatch.setattr(module, "GAMES", 4)
    monkeypatch.setattr(ladder, "ROOT", tmp_path)
    measured = {
        "responses_to_ppo": [responses.row("goat_n_goat", False, tmp_path)],
        "yardsticks": [ladder.match_row(ladder.yardsticks()[0])],
        "belief": [belief.row("blind", lock=True)],
        "encodings_ppo": [stock.ppo("goat_n_goat", "choices", minutes=0)],
    }
    for name, rows in measured.items():
        assert list(rows[0]) == list(tables.read(name)[0]), name

    watch = learning.Stopwatch(tmp_path, limit=math.inf)
    final = train("goat_n_goat-quick", tmp_path / "run", overrides=short, callback=watch)
    kept, trained = (
        load_agent(path, "goat_n_goat").network for path in (watch.moments[-1].checkpoint, final)
    )
    assert all(a.equal(b) for a, b in zip(kept.parameters(), trained.parameters(), strict=True))
