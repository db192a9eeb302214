"""Several workers: started by `train` itself, and by torchrun on two nodes."""

import os
import signal
import socket
import subprocess
import sys
from unittest import mock

import pytest
from safetensors.torch import load_file
from tiny_runs import METHODS, TINY, AtRollout, outcome, rows, tiny_file, train_tiny

from cabriola.agents.shipped import ppo_meaning
from cabriola.training.config import learners
from cabriola.training.run import launch, loop
from cabriola.training.selfplay import Learner, register_learner

pytestmark = pytest.mark.slow

TWO = {"workers": 2, "ppo.num_envs": 7, "network.name": "recurrent", "ppo.target_kl": 1e-6, "ppo.n_epochs": 3}
TWO |= {f"ppo.{key}": value for key, value in METHODS.items()}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return train_tiny(tmp_path_factory.mktemp("two"), TWO).parent


@pytest.fixture
def processes(monkeypatch):
    """The other workers of the latest run."""
    started, run_training = [], loop.run_training

    def spy(config, folder, watchers, local):
        started[:] = local.processes
        run_training(config, folder, watchers, local)

    monkeypatch.setattr(loop, "run_training", spy)
    return started


def test_sizes_are_totals_and_the_workers_play_different_games(unbroken):
    state = load_file(unbroken / "resume.safetensors")
    assert (len(state["lineup/seats"]), len(state["worker_1/lineup/seats"])) == (4, 3)
    assert state["batch/chance_rng"][0] != state["worker_1/batch/chance_rng"][0]
    steps = [int(row["time/total_timesteps"]) for row in rows(unbroken)]
    assert 4 * 36 < steps[0] < 7 * 36
    assert steps[-2] < TINY["total_steps"] <= steps[-1]
    assert min(int(row["train/n_updates"]) / (3 * n) for n, row in enumerate(rows(unbroken), 1)) < 1


def test_a_run_survives_a_signal_and_a_dead_worker_exactly(unbroken, processes, tmp_path):
    with pytest.raises(KeyboardInterrupt, match="stopped and saved"):
        train_tiny(tmp_path, TWO, callback=AtRollout(1, lambda model: processes[0].terminate()))
    with pytest.raises(
        ChildProcessError, match=f"worker 1 was killed by signal {signal.SIGKILL:d}.*--resume"
    ):
        train_tiny(tmp_path, TWO, resume=True, callback=AtRollout(5, lambda model: processes[0].kill()))
    train_tiny(tmp_path, TWO, resume=True)
    assert outcome(tmp_path) == outcome(unbroken)
    assert processes[0].poll() is not None


def test_all_workers_resume_with_soap_variants_and_the_runs_own_ppo(tmp_path):
    changes = {"workers": 2, "ppo.optimizer": "soap", "variants": [{"final_round": True}], "total_steps": 500}
    named = train_tiny(tmp_path / "named", changes | {"opponents": "ppo-v0"})
    stop = AtRollout(1, lambda model: signal.raise_signal(signal.SIGTERM))
    with ppo_meaning("ppo-v0"), pytest.raises(KeyboardInterrupt):
        train_tiny(tmp_path / "plain", changes | {"opponents": "ppo"}, callback=stop)
    plain = train_tiny(tmp_path / "plain", changes | {"opponents": "ppo"}, resume=True)
    assert all(weights.equal(load_file(named)[name]) for name, weights in load_file(plain).items())


def test_a_callback_on_worker_0_steers_and_stops_them_all(processes, tmp_path):
    frozen = []

    def freeze(model):  # Now worker 0 needs torch for its update.
        name, weights = next(model.network.named_parameters())
        frozen.extend([name, weights.requires_grad_(False).clone()])

    class Steer(AtRollout):
        def _on_step(self):
            self.model.n_epochs = 2  # Were it not passed on, the workers would wait for each other for ever.
            return self.n_calls < 40

    final = train_tiny(tmp_path, {"workers": 2}, callback=Steer(0, freeze))
    assert load_file(final)[frozen[0]].equal(frozen[1])
    assert [row["train/n_updates"] for row in rows(tmp_path)] == ["2", "4"]
    assert processes[0].poll() is not None


def test_a_learner_that_would_waste_the_other_workers_is_refused(tmp_path):
    class Loner(Learner):
        def update(self, rollout):
            next(self.network.parameters()).data += 1

    with mock.patch.dict(learners.USER_LEARNERS):
        register_learner("loner", Loner)
        with pytest.raises(ValueError, match="must change the weights through optimise"):
            train_tiny(tmp_path, {"workers": 2, "learner": "loner"})


@pytest.mark.parametrize(("games", "cause"), [(6, "too small to share"), (4096, "memory holds 3 at most")])
def test_too_many_workers_are_refused_before_any_starts(games, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "machine_memory", lambda: 2**30)
    monkeypatch.delattr(subprocess, "Popen")
    with pytest.raises(ValueError, match=cause):
        train_tiny(tmp_path, {"workers": 50, "ppo.num_envs": games})


def test_a_worker_that_dies_once_it_is_ready_is_noticed(tmp_path):
    (tmp_path / "ready-1").touch()
    with subprocess.Popen([sys.executable, "-c", "raise SystemExit(3)"]) as process:
        process.wait()
    with pytest.raises(ChildProcessError, match="worker 1 ended with status 3"):
        launch.LocalWorkers(tmp_path, [process]).wait_until_ready()


def test_two_nodes_under_torchrun_give_the_same_run(unbroken, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = [f"--set={key}={value}" for key, value in TWO.items()]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1"]
    train = ["-m", "cabriola.scripts.main", "train", tiny_file(tmp_path), *settings]
    nodes = [
        subprocess.Popen(
            [
                *torchrun,
                f"--master-port={port}",
                f"--node-rank={node}",
                *train,
                "--out",
                tmp_path / str(node),
            ],
            env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
        )
        for node in range(2)
    ]
    try:
        assert [node.wait(600) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.terminate()
    assert outcome(tmp_path / "0") == outcome(unbroken)
    assert not (tmp_path / "1").exists()
