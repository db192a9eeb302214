import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from cabriola.agents import Agent, load_agent
from cabriola.agents.identity import fingerprint
from cabriola.envs import load_game
from cabriola.training import evaluate, tournament
from cabriola.training.evaluation.entrants import list_entrants, load_entrants
from cabriola.training.evaluation.labels import parse_agents
from cabriola.training.records import read_records

pytestmark = pytest.mark.usefixtures("in_empty_folder")

GOATS = "goat_n_goat"


class Nth(Agent):
    def __init__(self, index):
        super().__init__()
        self.index = index

    def act(self, state):
        return state.legal_actions()[self.index]


def names(result):
    return [agent.name for agent in result.agents]


def scores(result):
    return [agent.mean_score for agent in result.agents]


def stored_jobs():
    with closing(sqlite3.connect("t/jobs.sqlite")) as jobs:
        return jobs.execute("SELECT count(*) FROM jobs").fetchone()[0]


def resumed(agents, **arguments):
    return tournament(GOATS, agents, 4, out="t", resume=True, workers=1, **arguments)


def test_a_label_changes_only_the_name():
    agent = load_agent("greedy", GOATS)
    result = evaluate(GOATS, {"mine": agent, "greedy": "random"}, 4, record="games.jsonl")
    assert (names(result), agent.name) == (["mine", "greedy"], "greedy")
    assert scores(result) == scores(evaluate(GOATS, ["greedy", "random"], 4))
    assert next(read_records("games.jsonl")).agents == result.differences[0].agents == ("mine", "greedy")


@pytest.mark.parametrize("command", [["evaluate"], ["tournament", "--workers", 1]])
def test_labels_go_to_the_agents_in_order_and_may_hold_anything(cabriola, untrained, command):
    untrained("lr=0.1/final.safetensors")
    labels = ["--label", "", "--label", "a=b:c, d"]
    output = cabriola(*command, GOATS, "lr=0.1", "random", *labels, "--games", 2, "--json")[1]
    first, second = (agent["name"] for agent in json.loads(output)["agents"])
    assert (Path(first).parts[0], second) == ("lr=0.1", "a=b:c, d")


@pytest.mark.slow
def test_the_anchor_is_a_label_or_a_name_and_labels_do_not_move_it():
    agents = {"greedy": "random", "baseline": "greedy", "top": "expert"}
    anchors = [
        tournament(GOATS, agents, 2, anchor=each, workers=1).anchor for each in (None, "greedy", "expert")
    ]
    assert anchors == ["baseline", "greedy", "top"]


def test_a_folders_label_goes_in_front_of_its_checkpoints(untrained):
    for step in (1, 2):
        untrained(f"run/checkpoints/step_{step}.safetensors", seed=step)
    agents = {"mine": "run", "base": "random"}
    assert names(tournament(GOATS, agents, 2, workers=1)) == ["mine/step_1", "mine/step_2", "base"]
    assert names(tournament(GOATS, agents, 2, checkpoints=1, workers=1)) == ["mine", "base"]


def test_a_tempered_folder_stands_for_its_checkpoints_as_other_entrants(untrained):
    for step in (1, 2):
        path = untrained(f"run/checkpoints/step_{step}.safetensors", seed=step)
    game = load_game(GOATS)
    entrants = load_entrants(game, list_entrants(parse_agents(["run", "run:temperature=0"], game), None))
    assert [entrant.agent.temperature for entrant in entrants] == [1, 1, 0, 0]
    assert entrants[-1].name == f"{Path(*path.parts[-3:])}:temperature=0"
    plain, tempered = entrants[1].agent, entrants[3].agent
    tempered.name = plain.name
    assert fingerprint(plain) != fingerprint(tempered)


@pytest.mark.slow
def test_relabelling_plays_no_game_again():
    before = resumed(["random", "random", Nth(0)], record="games.jsonl")
    after = resumed({"a": "random", "b": "random", "c": Nth(0)}, record="games.jsonl")
    assert (stored_jobs(), scores(after)) == (3, scores(before))
    assert {name for record in read_records("games.jsonl") for name in record.agents} == {"a", "b", "c"}


@pytest.mark.slow
def test_objects_that_only_labels_tell_apart_never_get_each_others_games():
    resumed({"first": Nth(0), "last": Nth(-1), "greedy": "greedy"})
    swapped = {"last": Nth(-1), "first": Nth(0), "greedy": "greedy"}
    assert resumed(swapped) == tournament(GOATS, swapped, 4, workers=1)


@pytest.mark.parametrize("command", ["evaluate", "tournament"])
@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["a", "b", "c"], "3 labels for 2 agents"),
        (["a", "a"], "two agents are called 'a'"),
        (["greedy"], "two agents are called 'greedy'"),
        (["a" * 201], "1 to 200 characters"),
    ],
)
def test_bad_labels_are_refused(cabriola, command, labels, cause):
    status, _, error = cabriola(command, GOATS, "random", "greedy", *(f"--label={each}" for each in labels))
    assert status == 2 and cause in error


def test_a_label_is_text_and_stays_text():
    with pytest.raises(ValueError, match="a label is text"):
        evaluate(GOATS, {1: "random", 2: "greedy"})
    printed = str(evaluate(GOATS, {"\x1b[2J": "random", "b": "greedy"}, 2))
    assert "\x1b" not in printed and printed.count("\\x1b[2J") == 2
