"""Pickles, snapshots, SB3 zips and records. The formats' own tests open the other files in tests/fixtures."""

import gzip
import pickle
import shutil

import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from cabriola.agents import load_agent
from cabriola.agents.sb3 import LearnerVecEnv
from cabriola.envs import BatchEnv, load_game
from cabriola.training.records import read_record
from release.probes import (
    FIXTURES,
    FIXTURES_0_2,
    agent_play,
    decisions,
    model_outputs,
    play_batch,
    play_on,
    record_contents,
    stored,
    stored_cases,
)


def unpickled(release, name):
    return pickle.loads(gzip.decompress((release / "pickles" / f"{name}.pickle.gz").read_bytes()))


def assert_same_play(found, release, name):
    np.testing.assert_allclose(found, stored("environments", release)[name], rtol=0, atol=1e-3)


@pytest.mark.parametrize(("release", "name"), stored_cases("environments"))
def test_a_pickled_environment_carries_on_with_the_same_moves_and_deals(release, name):
    assert_same_play(play_on(name, unpickled(release, name)), release, name)


@pytest.mark.parametrize(("release", "name"), stored_cases("environments"))
def test_a_pickled_environment_can_be_pickled_again(release, name):
    assert_same_play(play_on(name, pickle.loads(pickle.dumps(unpickled(release, name)))), release, name)


def test_an_animouv_snapshot_restores_its_games_and_random_streams():
    batch = BatchEnv(load_game("animouv", players=3, stall_limit=20), 3, seed=1, reward="shaped")
    with np.load(FIXTURES / "snapshot-animouv.npz") as snapshot:
        batch.restore(snapshot)
    assert_same_play(play_batch(batch), FIXTURES, "batch-animouv")


def test_a_pickled_state_and_agents_play_as_new_ones_do():
    state, agents = unpickled(FIXTURES, "state-and-agents")
    assert state.history() == list(decisions(stored("games")["animouv-2p"]))[20].history()
    assert [agent.name for agent in agents] == ["random", "expert", "ismcts:simulations=8"]
    for agent in agents:
        new = load_agent(agent.name, state.game, seed=6)
        assert [agent.act(state) for _ in range(5)] == [new.act(state) for _ in range(5)]


@pytest.mark.parametrize("name", stored("agents", FIXTURES_0_2))
def test_a_pickled_agent_carries_on_with_the_same_moves(name):
    state, agents = unpickled(FIXTURES_0_2, "state-and-agents")
    (agent,) = (each for each in agents if each.name == name)
    again = pickle.loads(pickle.dumps(agent))
    assert agent_play(agent, state) == agent_play(again, state) == stored("agents", FIXTURES_0_2)[name]


@pytest.mark.parametrize(("release", "name"), stored_cases("models"))
def test_an_sb3_zip_predicts_the_same(release, name):
    game = {"maskable_ppo": "goat_n_goat-2p", "checkpoint_callback": "animouv-2p"}[name]
    found = model_outputs(MaskablePPO.load(release / f"{name}.zip"), stored("games", release)[game])
    for probabilities, expected in zip(found, stored("models", release)[name], strict=True):
        assert probabilities == pytest.approx(expected, abs=2e-6)


def test_a_zip_from_a_callback_learns_on():
    model = MaskablePPO.load(FIXTURES / "checkpoint_callback.zip", env=LearnerVecEnv("animouv", 2))
    before = [weights.detach().clone() for weights in model.policy.parameters()]
    model.learn(16)
    assert any(not old.equal(new) for old, new in zip(before, model.policy.parameters(), strict=True))


@pytest.mark.parametrize("release", [FIXTURES, FIXTURES_0_2])
def test_a_maskable_ppo_zip_learns_on(release):
    model = MaskablePPO.load(release / "maskable_ppo.zip", env=LearnerVecEnv("goat_n_goat", 2))
    before = [weights.detach().clone() for weights in model.policy.parameters()]
    model.learn(16, reset_num_timesteps=False)
    assert model.num_timesteps == 64 + 16
    assert {int(state["step"]) for state in model.policy.optimizer.state.values()} == {8 + 2}
    changes = [(new - old).abs().max() for old, new in zip(before, model.policy.parameters(), strict=True)]
    assert 0 < max(changes) < 0.2


@pytest.mark.parametrize("name", stored("records", FIXTURES_0_2))
def test_recorded_games_read_and_replay_as_they_were_played(name, cabriola):
    path = FIXTURES_0_2 / f"{name}.jsonl"
    for found, expected in zip(record_contents(path), stored("records", FIXTURES_0_2)[name], strict=True):
        assert expected.pop("options").items() <= found.pop("options").items()  # A game may gain an option.
        assert found == expected
    status, out, err = cabriola("replay", path)
    assert status == 0, err
    assert all(agent in out for agent in read_record(path).agents)


def test_a_game_from_the_browser_carries_on_with_the_same_seats(cabriola):
    path = shutil.copy(FIXTURES_0_2 / "browser-unfinished.jsonl", "game.jsonl")
    before = read_record(path)
    move = before.state.action_to_string(before.state.legal_actions()[0])
    status, _, err = cabriola("play", "--resume", path, typed=[move, "quit"])
    assert status == 0, err
    after, played = read_record(path), before.state.history_strings()
    assert (after.state.game, after.agents, after.moves) == (
        before.state.game,
        before.agents,
        before.moves + 2,
    )
    assert after.state.history_strings()[: len(played) + 1] == [*played, move]
