"""Pickles, snapshots and SB3 zips. The formats' own tests open the other files in tests/fixtures."""

import gzip
import pickle

import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from cabriola.agents import load_agent
from cabriola.agents.sb3 import LearnerVecEnv
from cabriola.envs import BatchEnv, load_game
from release.probes import FIXTURES, decisions, model_outputs, play_batch, play_on, stored


def unpickled(name):
    return pickle.loads(gzip.decompress((FIXTURES / "pickles" / f"{name}.pickle.gz").read_bytes()))


def assert_same_play(found, name):
    np.testing.assert_allclose(found, stored("environments")[name], rtol=0, atol=1e-3)


@pytest.mark.parametrize("name", stored("environments"))
def test_a_pickled_environment_carries_on_with_the_same_moves_and_deals(name):
    assert_same_play(play_on(name, unpickled(name)), name)


@pytest.mark.parametrize("name", stored("environments"))
def test_a_pickled_environment_can_be_pickled_again(name):
    assert_same_play(play_on(name, pickle.loads(pickle.dumps(unpickled(name)))), name)


def test_an_animouv_snapshot_restores_its_games_and_random_streams():
    batch = BatchEnv(load_game("animouv", players=3, stall_limit=20), 3, seed=1, reward="shaped")
    with np.load(FIXTURES / "snapshot-animouv.npz") as snapshot:
        batch.restore(snapshot)
    assert_same_play(play_batch(batch), "batch-animouv")


def test_a_pickled_state_and_agents_play_as_new_ones_do():
    state, agents = unpickled("state-and-agents")
    assert state.history() == list(decisions(stored("games")["animouv-2p"]))[20].history()
    assert [agent.name for agent in agents] == ["random", "expert", "ismcts:simulations=8"]
    for agent in agents:
        new = load_agent(agent.name, state.game, seed=6)
        assert [agent.act(state) for _ in range(5)] == [new.act(state) for _ in range(5)]


@pytest.mark.parametrize(
    ("name", "game"), [("maskable_ppo", "goat_n_goat-2p"), ("checkpoint_callback", "animouv-2p")]
)
def test_an_sb3_zip_predicts_the_same(name, game):
    found = model_outputs(MaskablePPO.load(FIXTURES / f"{name}.zip"), stored("games")[game])
    for probabilities, expected in zip(found, stored("models")[name], strict=True):
        assert probabilities == pytest.approx(expected, abs=2e-6)


def test_a_zip_from_a_callback_learns_on():
    model = MaskablePPO.load(FIXTURES / "checkpoint_callback.zip", env=LearnerVecEnv("animouv", 2))
    before = [weights.detach().clone() for weights in model.policy.parameters()]
    model.learn(16)
    assert any(not old.equal(new) for old, new in zip(before, model.policy.parameters(), strict=True))


def test_a_maskable_ppo_zip_learns_on():
    model = MaskablePPO.load(FIXTURES / "maskable_ppo.zip", env=LearnerVecEnv("goat_n_goat", 2))
    before = [weights.detach().clone() for weights in model.policy.parameters()]
    model.learn(16, reset_num_timesteps=False)
    assert model.num_timesteps == 64 + 16
    assert {int(state["step"]) for state in model.policy.optimizer.state.values()} == {8 + 2}
    changes = [(new - old).abs().max() for old, new in zip(before, model.policy.parameters(), strict=True)]
    assert 0 < max(changes) < 0.2
