"""Files that version 1 of each format wrote. Later releases must open them, so never write them again."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.torch import load_file
from tiny_runs import rows

from cabriola.agents import load_agent
from cabriola.envs import BatchEnv, load_game
from cabriola.training import train

FIXTURES = Path(__file__).parents[1] / "fixtures"
GAME = load_game("goat_n_goat", observation="basic")


@pytest.fixture
def batch():
    batch = BatchEnv(GAME, 2, seed=1)
    with np.load(FIXTURES / "batch-snapshot-v1.npz") as snapshot:
        batch.restore(snapshot)
    return batch


def test_a_batch_snapshot_restores_its_games_and_random_streams(batch):
    assert [batch.state(i).history()[-3:] for i in range(2)] == [[10, 6, 44], [533, 559, 555]]
    assert batch.random_actions().tolist() == [561, 552]


def test_a_checkpoint_plays_as_it_did(batch):
    agent = load_agent(FIXTURES / "checkpoint-v1.safetensors", GAME)
    expected = {555: 0.246232, 556: 0.251921, 560: 0.249159, 561: 0.252688}
    assert agent.action_probabilities(batch.state(0)) == pytest.approx(expected, abs=1e-5)
    assert agent.value(batch.state(0)) == pytest.approx(-0.060945, abs=1e-5)


@pytest.mark.parametrize("config", ["config-v1.yaml", "run-v1/config.yaml"])
def test_a_stopped_run_resumes_from_its_config(config, tmp_path):
    folder = shutil.copytree(FIXTURES / "run-v1", tmp_path / "run")
    final = train(FIXTURES / config, folder, resume=True)
    earlier = rows(FIXTURES / "run-v1")
    assert len(earlier) == 5
    assert all(old.items() <= new.items() for old, new in zip(earlier, rows(folder), strict=False))
    assert rows(folder)[5]["train/n_updates"] == "6"
    saved = load_file(FIXTURES / "run-v1" / "resume.safetensors")
    for name, weights in load_file(final).items():  # A few small steps on from the saved weights.
        assert 0 < (weights - saved[f"network/{name}"]).abs().max() < 0.05
