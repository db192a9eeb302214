import base64
import csv
import json
import re
import shutil
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from cabriola.agents import Agent
from cabriola.envs import load_game
from cabriola.training import evaluate, tournament
from cabriola.training.evaluation import round_robin
from cabriola.training.records import GameRecord, read_records, write_records

pytestmark = pytest.mark.usefixtures("in_empty_folder")

GOATS = "goat_n_goat"
FIXTURES = Path(__file__).parents[2] / "fixtures"


class Lowest(Agent):
    def act_batch(self, batch, games=None):
        return batch.current.action_mask[games].argmax(axis=1)


@pytest.fixture
def blocks(monkeypatch):
    """The pairs that play, block by block. The block whose number is `stop_at` meets Ctrl-C."""

    class Blocks(list):
        stop_at = None

    played, play = Blocks(), round_robin.play_block

    def spy(game, pair, *rest):
        if len(played) == played.stop_at:
            played.stop_at = None
            raise KeyboardInterrupt
        played.append([agent.name for agent in pair])
        return play(game, pair, *rest)

    monkeypatch.setattr(round_robin, "play_block", spy)
    return played


def shares_in(record):
    returns = np.array(record.state.returns())
    return (returns == returns.max()) / np.sum(returns == returns.max())


@pytest.mark.parametrize(("name", "players"), [(GOATS, 2), (GOATS, 4), ("animouv", 3)])
def test_the_numbers_are_those_of_the_recorded_games(name, players):
    game = load_game(name, players=players)
    result = tournament(game, ["random", "greedy", "greedy"], 12, record="games.jsonl", workers=1)
    records = list(read_records("games.jsonl"))
    assert result.games == len(records)
    assert result.endings == Counter(game.ending(record.state.record[0]) for record in records)
    by_seat = np.mean([shares_in(record) for record in records], axis=0)
    assert [seat.win_share for seat in result.seats] == pytest.approx(by_seat)

    def won(agent, some):
        return np.mean([shares_in(record)[np.equal(record.agents, agent)].sum() for record in some])

    for agent in result.agents:
        own = [record for record in records if agent.name in record.agents]
        seats = [(r, seat) for r in own for seat in range(players) if r.agents[seat] == agent.name]
        assert len(set(Counter(seat for _, seat in seats).values())) == 1
        assert agent.mean_score == pytest.approx(np.mean([r.state.scores()[seat] for r, seat in seats]))
        assert agent.mean_return == pytest.approx(np.mean([r.state.returns()[seat] for r, seat in seats]))
        assert agent.win_share == pytest.approx(won(agent.name, own))
        assert (agent.nash_weight is None) == (players > 2)
        assert sum(share.games for share in agent.by_ending.values()) == agent.games == len(own)
        for ending, share in agent.by_ending.items():
            some = [record for record in own if game.ending(record.state.record[0]) == ending]
            assert (share.games, share.win_share) == (len(some), pytest.approx(won(agent.name, some)))
    for pairing in result.pairings:
        own = [record for record in records if set(record.agents) == set(pairing.agents)]
        assert pairing.win_share == pytest.approx(won(pairing.agents[0], own))
        assert (pairing.alone is None) == (players == 2)
        for agent, share in zip(pairing.agents, pairing.alone or (), strict=False):
            assert share.win_share == pytest.approx(
                won(agent, [r for r in own if r.agents.count(agent) == 1])
            )
    openings = Counter(tuple(record.state.history()[:3]) for record in records)
    assert all(count % (result.games // result.deals) == 0 for count in openings.values())


def test_ratings_are_anchored_on_greedy_unless_another_is_named():
    weak, strong = tournament(GOATS, ["random", "greedy"], 64, workers=1).agents
    assert weak.rating_ci95[0] < weak.rating < weak.rating_ci95[1] < -200
    assert (strong.rating, strong.nash_weight, weak.nash_weight) == (0, 1, 0)
    moved = tournament(GOATS, ["random", "greedy"], 64, anchor="random", workers=1).agents
    assert [agent.rating for agent in moved] == pytest.approx([0, -weak.rating])


@pytest.mark.slow
def test_workers_change_nothing_and_take_a_users_own_agent():
    class Highest(Agent):
        def act(self, state):
            return state.legal_actions()[-1]

    agents = ["random", "greedy", Highest()]
    assert tournament(GOATS, agents, 8, workers=2) == tournament(GOATS, agents, 8, workers=1)
    assert (
        tournament(GOATS, agents, 8, seed=1, workers=1).agents
        != tournament(GOATS, agents, 8, workers=1).agents
    )


def test_an_agent_that_cannot_be_pickled_plays_in_this_process():
    agent = Lowest()
    agent.lock = threading.Lock()
    with pytest.warns(UserWarning, match="Lowest cannot be pickled"):
        assert tournament(GOATS, ["random", agent], 4).games == 4


@pytest.mark.slow
def test_a_stopped_tournament_resumes_without_playing_a_game_twice(blocks, cabriola):
    arguments = ["tournament", GOATS, "random", "greedy", "--games", 200, "--workers", 1, "--json"]
    whole = cabriola(*arguments)[1]
    blocks.clear()
    blocks.stop_at = 2
    status, _, error = cabriola(*arguments, "--out", "t")
    assert status == 130 and "--resume" in error
    assert "add --resume" in cabriola(*arguments, "--out", "t")[2]
    assert "differ in: seed" in cabriola(*arguments, "--out", "t", "--resume", "--seed", 1)[2]
    assert cabriola(*arguments, "--out", "t", "--resume")[1] == whole
    assert len(blocks) == 4
    assert json.loads(Path("t/results.json").read_text()) == json.loads(whole)


@pytest.mark.slow
def test_a_resume_plays_only_new_agents_and_changed_checkpoints(blocks, untrained):
    path = str(untrained("a.safetensors"))
    tournament(GOATS, ["random", path], 4, out="t", workers=1)
    untrained("a.safetensors", seed=1)
    tournament(GOATS, ["random", path], 4, out="t", resume=True, workers=1)
    tournament(GOATS, ["random", path, "greedy"], 4, out="t", resume=True, workers=1)
    assert blocks == [["random", path], ["random", path], ["random", "greedy"], [path, "greedy"]]


def test_a_folder_of_version_1_still_resumes(blocks):
    stored = json.loads((FIXTURES / "tournament-v1" / "results.json").read_text())
    shutil.copytree(FIXTURES / "tournament-v1", "t")
    result = tournament(GOATS, ["random", "greedy"], 4, out="t", resume=True, workers=1).to_dict()
    assert blocks == []
    for old, new in zip(stored["agents"], result["agents"], strict=True):
        for field in ("mean_score", "win_share", "ci95", "rating", "rating_ci95", "nash_weight"):
            assert new[field] == pytest.approx(old[field])
    assert result.keys() >= stored.keys() and result["agents"][0].keys() >= stored["agents"][0].keys()
    for name in ("ratings.csv", "head_to_head.csv"):
        old, new = (
            path.read_text().splitlines()[0] for path in (FIXTURES / "tournament-v1" / name, Path("t", name))
        )
        assert new.startswith(f"{old},")


@pytest.mark.slow
def test_a_runs_folder_stands_for_its_checkpoints(untrained):
    for step in range(1, 5):
        last = untrained(f"run/checkpoints/step_{step}.safetensors", seed=step)
    shutil.copy(last, "run/final.safetensors")

    def stems(result):
        return [Path(agent.name).stem for agent in result.agents]

    result = tournament(GOATS, ["run"], 2, workers=1)
    assert stems(result) == ["step_1", "step_2", "step_3", "final"]
    assert "The checkpoints are in run." in str(result) and ".safetensors" not in str(result)
    assert stems(tournament(GOATS, ["run"], 2, checkpoints=2, workers=1)) == ["step_2", "final"]


def test_a_name_stays_text_in_every_output():
    agent = Lowest()
    agent.name = "=<script>$x^$\x1b[2J,\n"
    result = tournament(GOATS, ["greedy", agent], 4, out="t", workers=1)
    assert "\x1b" not in str(result)
    page = Path("t/report.html").read_text()
    assert "<script" not in page and "=&lt;script&gt;" in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) == 3 and all(source.startswith("data:image/svg+xml;base64,") for source in sources)
    plot = ElementTree.fromstring(base64.b64decode(sources[0].partition(",")[2]))
    assert "=<script>$x^$" in "".join(plot.itertext())
    with Path("t/ratings.csv").open() as file:
        assert [row["agent"] for row in csv.DictReader(file)] == ["greedy", "'=<script>$x^$\\x1b[2J,\\n"]
    assert json.loads(Path("t/results.json").read_text())["agents"][1]["name"] == agent.name


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["random"], "2 to 64 agents, not 1"),
        (["random", "gredy"], "Did you mean 'greedy'"),
        (["random", "empty"], "no checkpoints in empty"),
        (["random", "greedy", "--games", 10**9], "games for each pair"),
        (["random", "greedy", "--players", 9], "players"),
        (["random", "greedy", "--anchor", "ppo"], "unknown anchor"),
        (["random", "greedy", "--players", 3, "--option", "players=4"], "--option players differs"),
        (["random", "greedy", "--out", "notes.txt"], "is a file"),
        (["random", "greedy", "--workers", 0], "workers"),
        (["random", "greedy", "--workers", 2, "--ray", "auto"], "workers or ray"),
        (["random", "greedy", "--resume"], "give --out"),
        (["random", "greedy", "--out", "."], "holds other files"),
        (["random", "greedy", "--record", "notes.txt"], "left alone"),
        (["random", "greedy", "--record", "missing/games.jsonl"], "cannot write"),
    ],
)
def test_mistakes_are_refused_before_any_game(cabriola, blocks, arguments, cause):
    Path("empty").mkdir()
    Path("notes.txt").write_text("mine")
    workers = [] if "--workers" in arguments else ["--workers", 1]  # `blocks` sees only this process.
    status, output, error = cabriola("tournament", GOATS, *arguments, *workers)
    assert (status, output, error.count("\n"), blocks) == (2, "", 1, [])
    assert cause in error
    assert Path("notes.txt").read_text() == "mine"


@pytest.mark.parametrize("command", [["evaluate"], ["tournament", "--workers", 1, "--out", "t"]])
def test_a_record_replaces_a_saved_game_only_by_force(cabriola, command):
    write_records("mine.jsonl", [GameRecord(load_game(GOATS).new_initial_state(), ["human", "greedy"])])
    saved = Path("mine.jsonl").read_bytes()
    arguments = [*command, GOATS, "random", "greedy", "--games", 2, "--record"]
    assert cabriola(*arguments, "missing/games.jsonl")[0] == 2
    status, _, error = cabriola(*arguments, "mine.jsonl")
    assert status == 2 and "--force" in error
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"mine.jsonl": saved}
    assert cabriola(*arguments, "mine.jsonl", "--force")[0] == 0
    assert len(list(read_records("mine.jsonl"))) == 2


@pytest.mark.slow
@pytest.mark.parametrize("record", ["new/t/games.jsonl", "new/games.jsonl"])
def test_a_record_may_lie_in_a_folder_that_the_tournament_makes(record):
    for games in (2, 4):
        tournament(GOATS, ["random", "greedy"], games, out="new/t", resume=True, record=record, workers=1)
        assert len(list(read_records(record))) == games


@pytest.mark.slow
def test_every_pairs_intervals_are_printed_and_saved_and_each_figure_has_its_files():
    result = tournament(load_game(GOATS, players=3), ["random", "greedy", "expert"], 60, out="t", workers=1)
    page, ratings = Path("t/report.html").read_text(), {agent.name: agent.rating for agent in result.agents}
    with Path("t/head_to_head.csv").open() as file:
        rows = {
            (row["agent"], row["opponent"]): row for row in csv.DictReader(file) if row["ending"] == "all"
        }

    def stored(pair, column):
        return [float(rows[pair][column + end]) for end in ("", "_low", "_high")]

    for pairing in result.pairings:
        (weaker, stronger), (low, high) = pairing.agents, pairing.rating_difference_ci95
        assert low < pairing.rating_difference == pytest.approx(ratings[weaker] - ratings[stronger])
        assert pairing.rating_difference < min(high, 0)
        assert stored((stronger, weaker), "rating_difference") == [-pairing.rating_difference, -high, -low]
        assert stored((weaker, stronger), "mean_return") == [pairing.mean_return, *pairing.return_ci95]
        alone = pairing.alone[1]
        assert stored((stronger, weaker), "alone_win_share") == [alone.win_share, *alone.ci95]
        for text in (
            f"{-high:z.0f} to {-low:z.0f}",
            f"{1 - pairing.ci95[1]:.1%} to {1 - pairing.ci95[0]:.1%}",
            "{:.1%} to {:.1%}".format(*alone.ci95),
        ):
            assert text in str(result) and text in page
    for figure in ("ratings", "head_to_head", "seats"):
        assert base64.b64encode(Path(f"t/{figure}.svg").read_bytes()).decode() in page
        pdf = Path(f"t/{figure}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf


def test_what_a_file_manager_leaves_does_not_fill_a_folder():
    Path("t").mkdir()
    Path("t/.DS_Store").touch()
    tournament(GOATS, ["random", "greedy"], 2, out="t", workers=1)
    assert Path("t/results.json").exists()


def test_without_ray_the_flag_names_the_extra(cabriola, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    status, _, error = cabriola("tournament", GOATS, "random", "greedy", "--ray", "auto")
    assert status == 2 and "[ray]" in error


def test_evaluate_records_who_sat_where(cabriola):
    names = ["greedy", "random", "random"]
    output = cabriola("evaluate", GOATS, *names, "--games", 10, "--record", "games.jsonl", "--json")[1]
    assert json.loads(output) == evaluate(GOATS, names, 10).to_dict()
    records, greedy = list(read_records("games.jsonl")), json.loads(output)["agents"][0]
    assert [record.agents.index("greedy") for record in records] == [0, 1, 2] * 4
    scores = [record.state.scores()[record.agents.index("greedy")] for record in records]
    assert greedy["mean_score"] == pytest.approx(np.mean(scores))


@pytest.mark.slow
def test_scripted_agents_need_neither_torch_nor_ray():
    script = (
        "import sys; from cabriola.training import exploit, sweep, tournament;"
        "tournament('goat_n_goat', ['random', 'greedy'], 2, workers=1);"
        "print(sorted({'torch', 'ray', 'matplotlib'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
