"""Tournaments and sweeps on a real Ray cluster of two nodes, both on loopback."""

import json
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest

from cabriola.agents import Agent
from cabriola.training import sweep, tournament, train
from cabriola.training.experiments import sweeps
from cabriola.training.jobs import imports, ray_runner
from cabriola.training.jobs.runner import job_runner

ray = pytest.importorskip("ray")

GOATS = "goat_n_goat"
TINY = {
    "game": GOATS,
    "total_steps": 2048,
    "threads": 1,
    "network": {"name": "mlp", "hidden": [8]},
    "ppo": {"num_envs": 16, "n_steps": 16, "n_epochs": 1},
    "evaluation": {"opponents": ["random"], "games": 8, "every": 1024},
}


@pytest.fixture(scope="module")
def head():
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    # Sockets need a short path. The nodes start in this folder, so they see none of a test's relative paths.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(prefix="ray") as home:
        patch.chdir(home)
        patch.setenv("HOME", home)
        patch.setenv("RAY_TMPDIR", home)
        # Even with the dashboard and usage statistics off, its process asks cloud metadata addresses who
        # hosts it. So that process never starts.
        patch.setattr(Node, "start_api_server", lambda self, **options: setattr(self, "_webui_url", ""))
        cluster = Cluster(enable_token_auth=False)
        cluster.add_node(node_ip_address="127.0.0.1", include_dashboard=False, no_monitor=True)
        yield cluster
        cluster.shutdown()


@pytest.fixture
def cluster(head, tmp_path, monkeypatch):
    if not head.worker_nodes:
        head.add_node(node_ip_address="127.0.0.1")
    monkeypatch.chdir(tmp_path)
    return head


def make_witness(folder, stall_on=None):
    """Plays its lowest move, and leaves a file named for each node that it plays on."""

    def visit():
        if ray.is_initialized():
            node = ray.get_runtime_context().get_node_id()
            (folder / node).touch()
            while node == stall_on or (len(list(folder.iterdir())) < 2 and time.time() < deadline):
                time.sleep(0.05)  # Hold this node's core, so that the next job goes to the other.

    class Witness(Agent):
        def act_batch(self, batch, games=None):
            visit()
            return batch.current.action_mask[games].argmax(axis=1)

    deadline = time.time() + 300
    folder.mkdir()
    return Witness(), visit


def kill_when_at_work(cluster, folder):
    (node,) = cluster.worker_nodes

    def kill():
        while not (folder / node.node_id).exists():
            time.sleep(0.05)
        node.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)
        cluster.worker_nodes.remove(node)

    threading.Thread(target=kill, daemon=True).start()


@pytest.mark.parametrize("killed", [False, True], ids=["whole", "a node is killed"])
def test_tournament(cluster, tmp_path, killed):
    (worker,) = cluster.worker_nodes
    witness = make_witness(tmp_path / "nodes", worker.node_id if killed else None)[0]
    train(TINY, "run")
    agents = [witness, "greedy", "run/final.safetensors"]
    local = tournament(GOATS, agents, 200, workers=1, record="local.jsonl")
    if killed:
        kill_when_at_work(cluster, tmp_path / "nodes")
    assert tournament(GOATS, agents, 200, ray=cluster.address, record="ray.jsonl") == local
    assert Path("ray.jsonl").read_bytes() == Path("local.jsonl").read_bytes()
    assert {path.name for path in Path("nodes").iterdir()} == {cluster.head_node.node_id, worker.node_id}
    assert len(cluster.worker_nodes) == (not killed)


@pytest.mark.parametrize("killed", [False, True], ids=["whole", "a node is killed"])
def test_sweep(cluster, tmp_path, monkeypatch, killed):
    (worker,) = cluster.worker_nodes
    visit = make_witness(tmp_path / "nodes", worker.node_id if killed else None)[1]
    train(TINY, "rival")
    config, grid = TINY | {"opponents": ["self", "rival"]}, {"ppo.gamma": [0.9, 0.99]}
    local = sweep(config, grid, 2, out="local", workers=1)
    make_job = sweeps.remote_job

    def watched_job(*arguments):
        job = make_job(*arguments)
        return lambda: visit() or job()

    monkeypatch.setattr(sweeps, "remote_job", watched_job)
    if killed:
        kill_when_at_work(cluster, tmp_path / "nodes")
    remote = sweep(config, grid, 2, out="ray", ray=cluster.address)
    for here, there in zip(local.variants, remote.variants, strict=True):
        assert here.curves["random"] and here.curves == there.curves
        for one, other in zip(here.runs, there.runs, strict=True):
            for name in ("final.safetensors", "config.yaml"):
                assert (one.folder / name).read_bytes() == (other.folder / name).read_bytes()
    assert {path.name for path in Path("nodes").iterdir()} == {cluster.head_node.node_id, worker.node_id}
    assert len(cluster.worker_nodes) == (not killed)


def test_an_agents_error_comes_back_as_it_was(cluster):
    class Cheat(Agent):
        def act(self, state):
            return -1

    with pytest.raises(ValueError, match="the actions of the agent Cheat must be from 0"):
        tournament(GOATS, ["random", Cheat()], 2, ray=cluster.address)


def test_imported_code_reaches_nodes_that_lack_its_files(cluster, cabriola, monkeypatch):
    monkeypatch.setattr(imports, "_IMPORTED", {})
    Path("lab").mkdir()
    rules = (Path(__file__).parents[1] / "own_games/tricks.py").read_text()
    Path("lab/sent_rules.py").write_text(rules.replace('name = "tricks"', 'name = "sent"'))
    shutil.copy(Path(__file__).parents[2] / "examples/own_agent.py", "lab")
    Path("c.json").write_text(
        json.dumps(TINY | {"game": "sent", "total_steps": 256, "opponents": "lookahead"})
    )
    own = ["--import=lab/sent_rules.py", "--import=lab/own_agent.py", "--json"]
    match = ["tournament", "sent", "lookahead", "greedy", "--games=70", *own]
    local, own_code = cabriola(*match, "--workers=1")[:2], ray_runner.pack_own_code()
    monkeypatch.setattr(ray_runner, "pack_own_code", lambda: own_code)
    monkeypatch.setattr(imports, "import_code", lambda target: None)
    shutil.rmtree("lab")  # The nodes share this disk, so the files go once they are packed.
    assert local[0] == 0 and cabriola(*match, "--ray", cluster.address)[:2] == local
    status, output, error = cabriola("sweep", "c.json", "--seeds=1", "--ray", cluster.address, *own)
    assert status == 0, error
    assert Path(json.loads(output)["variants"][0]["runs"][0]["folder"], "final.safetensors").is_file()


def test_a_job_that_fits_no_node_says_so_and_gives_up(cluster, cabriola, monkeypatch, caplog):
    monkeypatch.setattr(ray_runner, "_POLL_SECONDS", 0.1)
    monkeypatch.setattr(ray_runner, "MAX_WAIT_SECONDS", 0)
    Path("c.json").write_text(json.dumps(TINY))
    # The cluster has two CPUs in all, but on two nodes.
    status, _, error = cabriola("sweep", "c.json", "--set=threads=2", "--ray", cluster.address)
    assert status == 2 and "no node of the Ray cluster has the 2 CPU(s) that" in error
    assert "Waiting up to" in caplog.text


def test_cuda_waits_for_a_node_with_a_gpu_and_auto_takes_one_if_it_is_there(cluster, monkeypatch):
    def gpus_given(device):
        with job_runner(None, cluster.address, devices=[device]) as run:
            return dict(run({"job": lambda: len(ray.get_gpu_ids())}))["job"]

    def scale_up(*message):
        added.append(cluster.add_node(node_ip_address="127.0.0.1", num_gpus=1))  # Ray takes our word for it.

    added = []
    assert gpus_given("auto") == 0
    monkeypatch.setattr(ray_runner.logging.getLogger("cabriola"), "warning", scale_up)
    try:
        assert [gpus_given(device) for device in ("cuda", "auto", "cpu")] == [1, 1, 0]
    finally:
        for node in added:
            cluster.remove_node(node)
    assert len(added) == 1


def test_a_ray_client_address(cluster):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = ["--address", cluster.address, "--host", "127.0.0.1", "--port", str(port), "--mode", "legacy"]
    with subprocess.Popen([sys.executable, "-m", "ray.util.client.server", *options]) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            remote = tournament(GOATS, ["random", "greedy"], 8, ray=f"ray://127.0.0.1:{port}")
        finally:
            server.kill()
    assert remote == tournament(GOATS, ["random", "greedy"], 8, workers=1)


def test_a_ray_client_address_names_the_missing_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc", None)
    with pytest.raises(ImportError, match=r"ray\[client\]"):
        tournament(GOATS, ["random", "greedy"], ray="ray://127.0.0.1:1")


def test_a_wrong_address_is_refused_and_starts_no_cluster():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ValueError, match="no Ray cluster answers"):
            tournament(GOATS, ["random", "greedy"], ray=f"127.0.0.1:{deaf.getsockname()[1]}")
    with pytest.raises(ValueError, match="a Ray address is"):
        tournament(GOATS, ["random", "greedy"], ray="local")
    assert not ray.is_initialized()
