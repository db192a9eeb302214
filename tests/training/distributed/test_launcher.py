"""Several workers: started by `train` itself, and by torchrun on two nodes."""

import contextlib
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from safetensors.torch import load_file
from tiny_runs import METHODS, TINY, AtRollout, outcome, rows, tiny_file, train_tiny

from cabriola.agents import Agent
from cabriola.agents.networks.checkpoint import checkpoint_header
from cabriola.training.config import learners
from cabriola.training.config.loading import load_config
from cabriola.training.distributed.processes import LocalWorkers
from cabriola.training.run.api import train_in
from cabriola.training.run.folder import RunFolder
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
    started, wait = [], LocalWorkers.wait_until_ready

    def spy(local):
        started[:] = local.processes
        wait(local)

    monkeypatch.setattr(LocalWorkers, "wait_until_ready", spy)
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
    config = load_config(TINY, changes | {"opponents": "ppo"})[0]
    with pytest.raises(KeyboardInterrupt):
        train_in(RunFolder(tmp_path / "plain", config, False, "ppo-v0"), callback=stop)
    plain = train_tiny(tmp_path / "plain", changes | {"opponents": "ppo"}, resume=True)
    assert all(weights.equal(load_file(named)[name]) for name, weights in load_file(plain).items())
    assert checkpoint_header(plain)["config"]["opponents"] == {"ppo-v0": 1}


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
    monkeypatch.setattr("cabriola.training.distributed.processes.machine_memory", lambda: 2**30)
    monkeypatch.delattr(subprocess, "Popen")
    with pytest.raises(ValueError, match=cause):
        train_tiny(tmp_path, {"workers": 50, "ppo.num_envs": games})


@pytest.mark.parametrize("status", [0, 3])
@pytest.mark.parametrize("file", ["ready-1", "nothing"])
def test_a_worker_that_ends_before_it_joins_is_noticed(status, file, tmp_path):
    (tmp_path / file).touch()
    with subprocess.Popen([sys.executable, "-c", f"raise SystemExit({status})"]) as process:
        process.wait()
    with pytest.raises(ChildProcessError, match=f"worker 1 ended with status {status}"):
        LocalWorkers(tmp_path, [process]).wait_until_ready()


def test_a_worker_that_quits_in_mid_run_is_the_one_that_is_named(tmp_path):
    class Quitter(Agent):
        def act(self, state):
            if sys.argv[0] == "-c" and sys.argv[2:3] == ["2"]:
                sys.exit(0)
            return state.legal_actions()[0]

    with pytest.raises(ChildProcessError, match="worker 2 ended with status 0"):
        train_tiny(tmp_path, {"workers": 3, "opponents": [Quitter()]})


def test_a_schedulers_world_of_one_starts_its_own_workers(unbroken, tmp_path, monkeypatch):
    for name, value in {"WORLD_SIZE": "1", "RANK": "0", "MASTER_ADDR": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    assert outcome(train_tiny(tmp_path, TWO).parent) == outcome(unbroken)


TRAINS_TWICE = """
import sys
from training.distributed.test_launcher import TWO, train_tiny

for run in ("first", "second"):
    train_tiny(f"{sys.argv[1]}/{run}", TWO)
train_tiny(f"{sys.argv[1]}/first", TWO, resume=True)  # It is finished, so all stop at once.
"""


def test_a_script_under_torchrun_gives_the_same_run_each_time_it_trains(unbroken, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    meeting = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    subprocess.run(
        [*torchrun, *meeting, sys.executable, "-c", TRAINS_TWICE, tmp_path],
        cwd=tmp_path,  # In the checkout, `training` would be the source and not its tests.
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        check=True,
        timeout=600,
    )
    assert outcome(tmp_path / "first") == outcome(tmp_path / "second") == outcome(unbroken)


# Other processes' view of the working directory

CABRIOLA = [sys.executable, "-P", "-m", "cabriola.scripts.main"]
OWN_AGENT = """
import os
from cabriola.agents import Agent, register_agent

class Mine(Agent):
    def act(self, state):
        assert "PYTHONSAFEPATH" not in os.environ or os.getpid() == int(os.environ["FIRST"])
        return state.legal_actions()[0]

os.environ.setdefault("FIRST", str(os.getpid()))
register_agent("mine", Mine)
"""


@pytest.mark.parametrize(
    "command",
    ["train tiny.json --set workers=2", "tournament goat_n_goat mine random --games 200 --workers 2"],
)
def test_workers_run_no_stray_file_from_the_working_directory(command, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)
    tiny_file(tmp_path)
    (tmp_path / "mine.py").write_text(OWN_AGENT)
    for module in ("random", "signal", "sitecustomize"):
        (tmp_path / f"{module}.py").write_text("open('ran', 'w').close()")
    subprocess.run([*CABRIOLA, *command.split(), "--import", "mine.py"], cwd=tmp_path, check=True)
    assert not (tmp_path / "ran").exists()


# Networks. Each machine is a namespace of the test's own, which reaches nothing but the other.

ADDRESSES = ("192.0.2.1", "192.0.2.2")


def inside(machine):
    """The words that make a command run on `machine`."""
    return [
        "nsenter",
        f"--target={machine.pid}",
        "--user",
        "--preserve-credentials",
        "--net",
        "--uts",
        "--mount",
    ]


def shell(machine, script):
    subprocess.run([*inside(machine), "sh", "-ec", script], check=True, capture_output=True)


@pytest.fixture
def machines(tmp_path):
    """Two machines on one cable. As on stock Debian, each one's own name resolves to loopback."""
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("needs Linux's network namespaces")
    with contextlib.ExitStack() as stack:

        def boot(*prefix):
            command = [*prefix, "--net", "--uts", "--mount", "sh", "-c", "echo up; read _"]
            machine = stack.enter_context(
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            )
            if not machine.stdout.readline():
                pytest.skip("may not make namespaces")
            return machine

        first = boot("unshare", "--map-root-user")
        pair = first, boot(*inside(first), "unshare")
        try:
            shell(first, f"ip link add cable0 type veth peer name cable1 netns {pair[1].pid}")
            for own, machine in enumerate(pair):
                hosts = tmp_path / f"hosts{own}"
                hosts.write_text(
                    f"127.0.0.1 localhost\n127.0.1.1 node{own}\n{ADDRESSES[1 - own]} node{1 - own}\n"
                )
                shell(machine, f"hostname node{own}; mount --bind {shlex.quote(str(hosts))} /etc/hosts")
                shell(machine, f"ip addr add {ADDRESSES[own]}/24 dev cable{own}")
                shell(machine, f"ip link set lo up; ip link set cable{own} up")
        except subprocess.CalledProcessError as error:
            pytest.skip(f"may not set namespaces up: {error.stderr}")
        yield pair


@pytest.mark.parametrize(("master", "interface"), [("node0", ""), (ADDRESSES[0], "cable1")])
def test_two_machines_under_torchrun_give_the_same_run(
    master, interface, machines, unbroken, tmp_path, monkeypatch
):
    monkeypatch.delenv("GLOO_SOCKET_IFNAME", raising=False)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", f"--master-addr={master}"]
    train = [*CABRIOLA, "train", tiny_file(tmp_path), *(f"--set={key}={value}" for key, value in TWO.items())]
    nodes = [
        subprocess.Popen(
            [
                *inside(machine),
                *torchrun,
                f"--node-rank={node}",
                "--no-python",
                *train,
                "--out",
                tmp_path / str(node),
            ],
            env=os.environ | ({"GLOO_SOCKET_IFNAME": interface} if node and interface else {}),
        )
        for node, machine in enumerate(machines)
    ]
    try:
        assert [node.wait(600) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.terminate()
    assert outcome(tmp_path / "0") == outcome(unbroken)
    assert not (tmp_path / "1").exists()


LISTS_LISTENERS = """
import shutil, sys
from tiny_runs import AtRollout, train_tiny

def look(model):
    with open("/proc/net/tcp") as table, open(sys.argv[1] + "/tcp", "w") as copy:
        shutil.copyfileobj(table, copy)

train_tiny(sys.argv[1] + "/run", {"workers": 2}, callback=AtRollout(1, look))
"""


def test_local_workers_listen_on_loopback_whatever_interface_is_named(machines, tmp_path):
    subprocess.run(
        [*inside(machines[0]), sys.executable, "-c", LISTS_LISTENERS, tmp_path],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "cable0", "PYTHONPATH": str(Path(__file__).parents[2])},
        check=True,
    )
    sockets = [line.split() for line in (tmp_path / "tcp").read_text().splitlines()[1:]]
    listeners = [int(local.partition(":")[0], 16) for _, local, _, state, *_ in sockets if state == "0A"]
    assert [address.to_bytes(4, sys.byteorder) for address in listeners] == [bytes([127, 0, 0, 1])] * 2
