import json
from collections import Counter
from pathlib import Path

import pytest
from reference.playing import mid_game, positions, view
from tiny_runs import TINY, AtRollout, outcome, train_tiny

from cabriola.envs import load_game
from cabriola.training import evaluate, tournament, train
from cabriola.training.config.loading import load_config
from cabriola.training.experiments.sweep_jobs import remote_job
from cabriola.training.records import GameRecord, read_records, write_records
from cabriola.training.run.folder import RunFolder

pytestmark = pytest.mark.usefixtures("in_empty_folder")

AGENTS = ["greedy", "random"]


def saved(states, path="starts.jsonl"):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("".join(f"{state.serialize()}\n" for state in states))
    return path


def three(game):
    return [mid_game(game, seed) for seed in range(3)]


def openings(path, states):
    """How often each start was played in each seating."""
    return Counter(
        (number, record.agents)
        for record in read_records(path)
        for number, state in enumerate(states)
        if record.state.history()[: state.move_number()] == state.history()
    )


@pytest.mark.parametrize("play", [evaluate, tournament])
def test_each_start_is_played_from_every_seat_equally_often(name, play):
    states = three(load_game(name, observation="basic"))
    result = play(name, AGENTS, 8, starts=saved(states), record="games.jsonl")
    assert (result.games, result.starts, result.options["observation"]) == (12, 3, "basic")
    assert list(openings("games.jsonl", states).values()) == [2] * 6 and "from 3 starts" in str(result)
    assert play(name, AGENTS, 8, starts=states, record="games.jsonl") == result


@pytest.mark.parametrize("command", ["evaluate", "tournament"])
def test_the_commands_take_starts_and_their_options(cabriola, command):
    path = saved(three(load_game("goat_n_goat", final_round=True)))
    arguments = command, "goat_n_goat", *AGENTS, "--starts", path, "--games", 1, "--json"
    result = json.loads(cabriola(*arguments)[1])
    assert (result["games"], result["starts"], result["options"]["final_round"]) == (6, 3, True)
    status, _, error = cabriola(*arguments, "--option", "final_round=false")
    assert status == 2 and "the starts are of goat_n_goat(players=2, final_round=True)" in error


def test_a_finished_game_stands_for_any_of_its_positions():
    evaluate("goat_n_goat", ["random", "random"], 2, record="both.jsonl")
    first = next(read_records("both.jsonl"))
    write_records("one.jsonl", [first])
    evaluate("goat_n_goat", ["greedy", "greedy"], 40, starts="one.jsonl", record="games.jsonl")
    shared = [
        next((i for i, (a, b) in enumerate(zip(first.state.history(), each.state.history())) if a != b), 0)  # noqa: B905
        for each in read_records("games.jsonl")
    ]
    assert len(set(shared)) > 10 and max(shared) > first.state.move_number() * 0.7


def test_a_tournament_resumes_only_on_its_own_starts():
    states = three(load_game("goat_n_goat"))
    first = tournament("goat_n_goat", AGENTS, 6, starts=states, out="t", workers=1)
    assert tournament("goat_n_goat", AGENTS, 6, starts=saved(states), out="t", resume=True) == first
    for other in (None, states[:2]):
        with pytest.raises(ValueError, match="differ in: starts"):
            tournament("goat_n_goat", AGENTS, 6, starts=other, out="t", resume=True)


def test_bad_starts_are_refused(monkeypatch):
    game = load_game("goat_n_goat")
    monkeypatch.setattr("cabriola.training.records.starts.MAX_STARTS", 2)
    for states, message in [
        ([], "holds no game"),
        ([mid_game(load_game("animouv"))], "the starts are of animouv"),
        ([mid_game(game), mid_game(load_game("goat_n_goat", players=3))], "game 2 of starts.jsonl is of"),
        ([game.new_initial_state()], "no seat is to move"),
        (three(game), "past the limit of 2 games"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate("goat_n_goat", AGENTS, starts=saved(states))
    for starts, message in [("missing.jsonl", "cannot read"), (3, "must be a file"), (["a"], "entry 1")]:
        with pytest.raises(ValueError, match=message):
            evaluate("goat_n_goat", AGENTS, starts=starts)


@pytest.mark.parametrize("share", [0, 0.25, 1])
def test_training_begins_its_share_of_games_there_with_other_hidden_cards(share):
    played = positions(load_game("goat_n_goat"), 0)  # Early, while the rival's hand is still hidden.
    start, looks = next(s for s in played if s.current_player() == 1), []
    write_records("starts.jsonl", [GameRecord(start, ["a", "b"])])
    seat = start.current_player()
    public = start.information_state_string(seat)

    def look(model):
        looks.append([model.env.batch.state(row) for row in range(model.env.num_envs)])

    keys = {"starts": "starts.jsonl", "start_share": share, "ppo.num_envs": 400, "total_steps": 50_000}
    keys |= {
        "opponents": "self",
        "ppo.batch_size": 20_000,
        "checkpoint_every": 10**6,
        "evaluation.opponents": [],
    }
    train_tiny("run", keys, callback=[AtRollout(0, look), AtRollout(3, look)])
    first, later = (
        [s for s in states if s.information_state_string(seat).startswith(public)] for states in looks
    )
    assert len(first) / 400 == pytest.approx(share, abs=0.06)
    assert all(view(state, seat) == view(start, seat) for state in first)
    assert not share or len({tuple(state.history()) for state in first}) > 10
    assert len(later) == 400 * share if share in (0, 1) else 60 < len(later) < 140


def test_a_run_with_starts_resumes_exactly_and_only_with_the_same_file():
    class StopError(Exception):
        pass

    def stop(model):
        raise StopError

    states = three(load_game("goat_n_goat"))
    saved(states, "project/starts.jsonl")
    (config := Path("project/config.json")).write_text(json.dumps(TINY | {"starts": "starts.jsonl"}))
    train(config, "whole")
    with pytest.raises(StopError):
        train(config, "parts", callback=AtRollout(5, stop))
    train("parts/config.yaml", "parts", resume=True)
    assert outcome(Path("parts")) == outcome(Path("whole"))
    assert "starts.jsonl#" in json.loads(Path("whole/run.json").read_text())["config"]["starts"]

    folder = RunFolder("remote", load_config(config)[0], True)
    folder.check()
    job = remote_job(folder)
    saved(states[:2], "project/starts.jsonl")
    assert job().files["final.safetensors"] == Path("whole/final.safetensors").read_bytes()
    with pytest.raises(ValueError, match=r"starts was 'starts\.jsonl#"):
        train(config, "whole", resume=True)


def test_a_config_s_bad_starts_are_refused_before_a_folder_is_made():
    path = saved(three(load_game("goat_n_goat")))
    for keys, message in [
        ({"starts": "missing.jsonl"}, "starts: there is no file"),
        ({"starts": path, "players": 3}, "starts: the starts are of"),
        ({"starts": path, "network": "recurrent"}, "starts: a network with memory"),
        ({"start_share": 0.2}, "start_share: has no effect"),
    ]:
        with pytest.raises(ValueError, match=message):
            train_tiny("run", keys)
    assert not Path("run").exists()
