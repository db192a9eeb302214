"""Matches and tournaments lose no work, neither their own nor others', and reuse only what still holds."""

import sqlite3
from pathlib import Path

import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from cabriola.agents import Agent, load_agent
from cabriola.agents.sb3 import LearnerVecEnv, SB3Agent
from cabriola.envs import load_game
from cabriola.scripts.opening import open_game
from cabriola.training import evaluate, exploit, tournament
from cabriola.training.evaluation.entrants import load_entrants
from cabriola.training.evaluation.labels import parse_agents
from cabriola.training.evaluation.tournament_result import REPORT_FILES
from cabriola.training.records import GameRecord, read_record, read_records, write_records

pytestmark = pytest.mark.usefixtures("in_empty_folder")

GOATS = "goat_n_goat"


class Remote(Agent):
    """Plays its `index`th legal move, and raises `error` at its call number `limit`."""

    def __init__(self, index=0, limit=None, error=None):
        self.index, self.limit, self.error, self.calls = index, limit, error, 0

    def act(self, state):
        self.calls += 1
        if self.calls == self.limit:
            raise self.error
        return state.legal_actions()[self.index]


def small_tournament(game, agents, games, **arguments):
    return tournament(game, agents, games, workers=1, **arguments)


def snapshot(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("play", [evaluate, small_tournament])
@pytest.mark.parametrize("error", [TimeoutError("no answer"), sqlite3.OperationalError("no answer")])
def test_an_agents_error_is_its_own_and_the_finished_games_are_kept(play, error):
    sound = Remote()
    play(GOATS, [sound, "greedy"], 100, record="whole.jsonl")
    with pytest.raises(type(error)) as raised:
        play(GOATS, [Remote(limit=sound.calls, error=error), "greedy"], 100, record="games.jsonl")
    assert raised.value is error and not Path("games.jsonl").exists()
    whole, kept = (
        Path(name).read_text().splitlines() for name in ("whole.jsonl", "games-unfinished-1.jsonl")
    )
    assert set(kept) < set(whole) and len(kept) > 64


@pytest.mark.parametrize("play", [evaluate, small_tournament])
def test_a_record_replaces_an_earlier_match_only_by_force(play):
    play(GOATS, ["random", "greedy"], 4, record="games.jsonl")
    before = snapshot(".")
    with pytest.raises(ValueError, match="holds other work"):
        play(GOATS, ["random", "random"], 2, record="games.jsonl")
    assert snapshot(".") == before
    play(GOATS, ["random", "random"], 2, record="games.jsonl", force=True)
    assert len(list(read_records("games.jsonl"))) == 2


@pytest.mark.parametrize("play", [evaluate, small_tournament])
def test_a_match_may_be_repeated_but_one_that_only_looks_alike_replaces_nothing(play):
    for _ in range(2):
        play(GOATS, [Remote(0), "greedy"], 4, record="games.jsonl")
    before = snapshot(".")
    assert list(before) == ["games.jsonl"]
    with pytest.raises(ValueError, match="--force"):
        play(GOATS, [Remote(0), "greedy"], 4, seed=1, record="games.jsonl")
    with pytest.raises(ValueError, match=r"this work is in games-new-1\.jsonl"):
        play(GOATS, [Remote(-1), "greedy"], 4, record="games.jsonl")
    assert Path("games.jsonl").read_bytes() == before["games.jsonl"]


@pytest.mark.parametrize("record", ["t", "t/results.json", "t/../t/jobs.sqlite", "t/seats.pdf"])
def test_a_record_never_takes_the_place_of_the_tournaments_own_files(record):
    with pytest.raises(ValueError, match="for its own results"):
        small_tournament(GOATS, ["random", "greedy"], 2, out="t", record=record, force=True)
    assert not Path("t").exists()


@pytest.mark.slow
def test_reports_and_a_resumed_record_replace_only_their_own():
    arguments = {"out": "t", "resume": True, "record": "games.jsonl"}
    first = small_tournament(GOATS, ["random", "greedy"], 2, **arguments)
    other = small_tournament(GOATS, ["random", "random"], 2)
    for folder in ("t", "copy"):
        first.save(folder)
        before = snapshot(folder)
        with pytest.raises(ValueError, match="holds other work"):
            other.save(folder)
        assert snapshot(folder) == before
    assert before.keys() == set(REPORT_FILES)
    other.save("copy", force=True)
    assert snapshot("copy") != before

    evaluate(GOATS, ["greedy", "greedy"], 2, record="games.jsonl", force=True)
    with pytest.raises(ValueError, match=r"games\.jsonl exists and holds other work"):
        small_tournament(GOATS, ["random", "greedy"], 4, **arguments)


@pytest.mark.slow
def test_a_resume_plays_a_users_own_agent_again(tiny):
    small_tournament(GOATS, [Remote(0), "greedy"], 4, out="t")
    changed = [Remote(-1), "greedy"]
    assert small_tournament(GOATS, changed, 4, out="t", resume=True) == small_tournament(GOATS, changed, 4)
    arguments = {"config": tiny, "steps": 1, "games": 4, "out": "x", "resume": True}
    assert exploit(Remote(0), **arguments).responses != exploit(Remote(-1), **arguments).responses


def identity(agent):
    entrant = load_entrants(load_game(GOATS), parse_agents([agent, "random"], GOATS))[0]
    assert entrant.is_known
    return entrant.fingerprint


def test_our_own_agents_are_told_apart_whatever_they_are_called():
    agents = [load_agent(spec, GOATS) for spec in ("greedy", "expert", "ismcts", "ismcts:simulations=2")]
    for agent in agents:
        agent.name = "mine"
    assert len(set(map(identity, agents))) == 4


def test_an_sb3_model_is_told_by_its_weights_its_normaliser_and_its_way_of_choosing(tiny):
    env = VecNormalize(LearnerVecEnv(GOATS, 2))
    model = MaskablePPO("MlpPolicy", env, policy_kwargs={"net_arch": [2]})
    seen = [identity(SB3Agent(model, GOATS)), identity(SB3Agent(model, GOATS, deterministic=True))]
    assert identity(SB3Agent(model, GOATS)) == seen[0]
    env.obs_rms.mean += 1
    seen.append(identity(SB3Agent(model, GOATS)))
    arguments = {"config": tiny, "steps": 1, "games": 2, "out": "x", "resume": True}
    exploit(SB3Agent(model, GOATS), **arguments)
    with torch.no_grad():
        model.policy.action_net.bias[0] += 1
    assert len({*seen, identity(SB3Agent(model, GOATS))}) == 4
    with pytest.raises(ValueError, match="differ in: agent"):
        exploit(SB3Agent(model, GOATS), **arguments)


@pytest.mark.parametrize("play", [evaluate, small_tournament])
def test_records_say_which_generation_played(play):
    result = play(GOATS, {"new": "ppo", "old": "ppo-v0"}, 2, record="games.jsonl")
    assert read_record("games.jsonl").shipped == result.shipped == {"new": "ppo-v1", "old": "ppo-v0"}


def test_a_saved_game_carries_on_with_its_generation():
    start = load_game(GOATS).new_initial_state()
    write_records("saved.jsonl", [GameRecord(start, ["human", "ppo"], shipped={"ppo": "ppo-v0"})])
    assert open_game(None, None, "saved.jsonl", 0).session._agents[1].shipped_as == "ppo-v0"
    write_records("saved.jsonl", [GameRecord(start, ["human", "ppo"], shipped={"ppo": "ppo-v99"})])
    with pytest.raises(ValueError, match="unknown agent 'ppo-v99'"):
        open_game(None, None, "saved.jsonl", 0)
