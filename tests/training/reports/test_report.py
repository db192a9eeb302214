"""A result prints and saves itself from the tables that it describes."""

import dataclasses
import json
import pickle
from pathlib import Path
from types import SimpleNamespace

import pytest

from cabriola.agents import Agent
from cabriola.agents.registry import USER_AGENTS
from cabriola.training import evaluate, sweep
from cabriola.training.reports.columns import Column
from cabriola.training.reports.report import Report, Result
from cabriola.training.reports.tables import Table

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@dataclasses.dataclass(frozen=True)
class Timing(Result):
    seconds: dict[str, float]

    def report(self):
        rows = [SimpleNamespace(agent=name, seconds=each) for name, each in self.seconds.items()]
        columns = [Column("agent"), Column("moves_a_second", ".1f", value=lambda row: 1 / row.seconds)]
        return Report("Timing", [Table("Speed", columns, rows, csv_file="speed.csv")], conclusion=["<done>"])


def test_a_new_kind_of_result_prints_and_saves_each_of_its_columns():
    result = Timing({"=<b>": 0.8})
    assert str(result) == "Speed\nagent  moves a second\n=<b>              1.2\n\n<done>"
    result.save("out")
    assert json.loads(Path("out/results.json").read_text())["seconds"] == {"=<b>": 0.8}
    assert Path("out/speed.csv").read_text() == "format_version,agent,moves_a_second\n1,'=<b>,1.25\n"
    page = Path("out/report.html").read_text()
    assert '<td class="label">=&lt;b&gt;</td><td class="number">1.2</td>' in page and "&lt;done&gt;" in page


def test_a_new_column_comes_last_in_csv_wherever_it_is_shown():
    columns = [Column("new"), Column("a"), Column("b")]
    table = Table("", columns, [SimpleNamespace(new=0, a=2, b=3)], csv_order=["b", "format_version", "a"])
    assert table.csv() == "b,format_version,a,new\n3,1,2,0\n"


def test_a_match_saves_its_tables():
    result = evaluate("goat_n_goat", ["greedy", "random"], 4)
    result.save("out")
    saved = {path.name for path in Path("out").iterdir()}
    assert saved == {"results.json", "report.html", "agents.csv", "differences.csv"}
    assert f"\n1,greedy,{result.agents[0].win_share}," in Path("out/agents.csv").read_text()


def test_a_pickle_without_the_later_fields_prints():
    result = Timing({"a": 1})
    del vars(result)["saw_hidden_cards"]
    assert pickle.loads(pickle.dumps(result)).to_dict() == Timing({"a": 1}).to_dict()


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("evaluation.match", "AgentResult Difference MatchResult"),
        ("evaluation.results", "Share Standing Pairing"),
        ("evaluation.tournament_result", "TournamentResult"),
        ("experiments.exploit_results", "Response ExploitResult"),
        ("experiments.sweep_results", "Point Run Variant SweepResult"),
    ],
)
def test_the_classes_that_released_pickles_name_are_found(module, names):
    for name in names.split():
        assert pickle.loads(f"ccabriola.training.{module}\n{name}\n.".encode()).__name__ == name


@pytest.mark.slow
def test_a_sweep_marks_an_opponent_that_saw_the_hidden_cards(tiny, monkeypatch):
    class Oracle(Agent):
        sees_hidden_cards = True

        def act(self, state):
            return state.legal_actions()[0]

    monkeypatch.setitem(USER_AGENTS, "oracle", Oracle)
    overrides = {"total_steps": 256, "evaluation.opponents": ["random", "oracle"]}
    result = sweep(tiny, seeds=1, overrides=overrides, workers=1)
    assert result.to_dict()["saw_hidden_cards"] == ["oracle"]
    assert "(oracle saw the hidden cards)" in str(result)


@pytest.mark.parametrize(
    ("agents", "opening"),
    [
        (["random", "expert"], "expert is best, and its lead over the next, random, is clear: "),
        (["random", "greedy", "greedy"], "is rated highest, but its lead over the next, greedy"),
    ],
)
def test_a_tournament_opens_with_who_is_best_and_ends_with_its_page(cabriola, agents, opening):
    _, out, _ = cabriola("tournament", "goat_n_goat", *agents, "--games", 20, "--workers", 1, "--out", "t")
    first, *_, last = out.splitlines()
    assert opening in first and last == f"The report is in {Path('t', 'report.html')}"
    assert f'</h1>\n<p class="headline">{first}</p>' in Path("t/report.html").read_text()


@pytest.mark.parametrize(("games", "deals"), [(2, "on 1 deal from"), (4, "on 2 deals from")])
def test_a_tournament_counts_its_deals(cabriola, games, deals):
    _, out, _ = cabriola("tournament", "goat_n_goat", "random", "greedy", "--games", games, "--workers", 1)
    assert deals in out
