import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from safetensors.torch import load_file
from tiny_runs import METHODS, AtRollout, files, outcome, rows, tiny_file, train_tiny

from cabriola.agents import load_agent
from cabriola.agents.networks.checkpoint import checkpoint_header
from cabriola.training import train
from cabriola.training.selfplay.trainer import Trainer

STEPS = "time/total_timesteps"

# Dies with the second resume state half written, and the logs ahead of the first.
KILLED_IN_A_SAVE = """
import os, pathlib, signal, sys
from cabriola.training import train

replace = pathlib.Path.replace

def replace_or_die(partial, target):
    if target.name == "resume.safetensors" and target.exists():
        os.truncate(partial, partial.stat().st_size // 2)
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(partial, target)

pathlib.Path.replace = replace_or_die
train(*sys.argv[1:])
"""


def stopped(folder, overrides=None, rollout=3):
    stop = AtRollout(rollout, lambda model: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(KeyboardInterrupt, match="--resume"):
        train_tiny(folder, overrides, callback=stop, resume=True)
    return folder


def refused(folder, message, overrides=None, resume=True):
    before = files(folder)
    with pytest.raises(ValueError, match=message):
        train_tiny(folder, overrides, resume=resume)
    assert files(folder) == before


def test_a_run_that_is_stopped_after_every_rollout_equals_an_unbroken_one(unbroken, tmp_path):
    for rollout in range(len(rows(unbroken)) - 1):
        assert len(rows(stopped(tmp_path, rollout=rollout))) == rollout + 1
    train_tiny(tmp_path, resume=True)
    assert outcome(tmp_path) == outcome(unbroken)
    state, expected = (load_file(folder / "resume.safetensors") for folder in (tmp_path, unbroken))
    assert len(state["pool/win_rates"]) == 2
    assert {name: t.tolist() for name, t in state.items()} == {n: t.tolist() for n, t in expected.items()}


@pytest.mark.parametrize(
    ("network", "ppo", "variants"),
    [
        ({"name": "move_scorer"}, {}, []),
        ({"name": "recurrent"}, METHODS, []),
        ({"features": "v1"}, METHODS | {"optimizer": "soap", "batch_size": 16}, [{"lock_last_moved": True}]),
    ],
)
def test_other_networks_and_methods_resume_exactly_too(network, ppo, variants, tmp_path):
    changes = {"game": "animouv", "players": 3, "opponents.greedy": 1, "variants": variants}
    changes |= {"network": {**network, "hidden": [4]}, "ppo": ppo}
    changes |= {"options.stall_limit": 5, "total_steps": 600}
    train_tiny(tmp_path / "unbroken", changes)
    train_tiny(stopped(tmp_path / "broken", changes, rollout=2), changes, resume=True)
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "unbroken")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_makes_the_command_save_and_say_how_to_go_on(number, cabriola, unbroken, tmp_path):
    iterate, command = Trainer.iterate, ["train", tiny_file(tmp_path), "--out", tmp_path / "run"]
    before = signal.signal(number, signal.default_int_handler)  # A background job starts with SIGINT ignored.
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Trainer, "iterate", lambda *given: signal.raise_signal(number) or iterate(*given))
            status, out, err = cabriola(*command)
        assert signal.getsignal(number) is signal.default_int_handler
    finally:
        signal.signal(number, before)
    assert (status, out) == (128 + number, "")
    assert "stopped and saved" in err
    assert cabriola(*command, "--resume")[0] == 0
    assert outcome(tmp_path / "run") == outcome(unbroken)


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs kill -9")
def test_a_kill_in_the_middle_of_a_save_loses_nothing(unbroken, tmp_path):
    folder = tmp_path / "run"
    command = [sys.executable, "-c", KILLED_IN_A_SAVE, tiny_file(tmp_path), folder]
    assert subprocess.run(command, cwd=tmp_path).returncode == -signal.SIGKILL
    assert list(folder.glob("*.partial"))
    (events,) = (folder / "tensorboard").iterdir()
    os.truncate(events, events.stat().st_size - 3)  # A kill can cut an event short, too.
    train_tiny(folder, resume=True)
    assert outcome(folder) == outcome(unbroken)


@pytest.mark.slow
def test_a_full_disk_at_any_write_is_named_and_loses_nothing(unbroken, tmp_path, monkeypatch):
    def fsync(descriptor):
        if next(writes) == failing:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    writes, failing = itertools.count(), None
    train_tiny(tmp_path / "counted")
    total = next(writes)
    assert total >= 12
    for failing in range(total):
        writes, folder = itertools.count(), tmp_path / str(failing)
        with pytest.raises(OSError, match=r"cannot write .*\.(json|yaml|csv|safetensors): No space left"):
            train_tiny(folder)
        assert not list(folder.rglob("*.partial"))
        train_tiny(folder, resume=True)
        assert outcome(folder) == outcome(unbroken)


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_save(unbroken, tmp_path):
    with pytest.raises(FloatingPointError, match="the loss is not finite at step"):
        train_tiny(tmp_path, callback=AtRollout(4, lambda model: setattr(model, "vf_coef", float("nan"))))
    (last_good,) = (tmp_path / "checkpoints").iterdir()
    load_agent(last_good, "goat_n_goat")
    train_tiny(tmp_path, resume=True)
    assert outcome(tmp_path) == outcome(unbroken)


def test_a_wild_learning_rate_gets_one_message(cabriola, tmp_path):
    wild = ["--set", "ppo.learning_rate=1e30"]
    status, out, err = cabriola("train", tiny_file(tmp_path), "--out", tmp_path / "run", *wild)
    assert (status, out) == (2, "")
    assert "try a lower ppo.learning_rate" in err.splitlines()[-1]
    assert not list((tmp_path / "run").rglob("*.safetensors"))


def test_resuming_a_finished_run_changes_nothing(finished):
    before = files(finished)
    assert train_tiny(finished, resume=True) == finished / "final.safetensors"
    assert files(finished) == before


def test_more_steps_extend_a_finished_run_from_its_own_config(finished):
    earlier = rows(finished)
    final = train(finished / "config.yaml", overrides={"total_steps": 1600}, resume=True)
    assert final == finished / "final.safetensors"
    assert rows(finished)[: len(earlier)] == earlier
    steps = [int(row[STEPS]) for row in rows(finished)]
    assert steps == sorted(set(steps))
    assert checkpoint_header(final)["steps"] == steps[-1] >= 1600


def test_a_moved_run_resumes(unbroken, tmp_path):
    moved = stopped(tmp_path / "run").rename(tmp_path / "été 2")
    train_tiny(moved, resume=True)
    assert outcome(moved) == outcome(unbroken)


@pytest.mark.parametrize("total_steps", [300, 1200], ids=["between checkpoints", "at a checkpoint"])
def test_an_extension_keeps_the_former_final_weights_but_not_under_the_folders_name(total_steps, tmp_path):
    former = train_tiny(tmp_path, {"total_steps": total_steps}).read_bytes()
    stopped(tmp_path, {"total_steps": 2000}, rollout=len(rows(tmp_path)))
    with pytest.raises(ValueError, match="there is no checkpoint at"):
        load_agent(tmp_path, "goat_n_goat")
    assert train_tiny(tmp_path, {"total_steps": 2000}, resume=True).read_bytes() != former
    assert [path.read_bytes() for path in (tmp_path / "checkpoints").iterdir()].count(former) == 1


def test_a_table_that_is_held_open_costs_neither_weights_nor_rows(unbroken, tmp_path, monkeypatch, caplog):
    def refuse_the_table(source, target, replace=os.replace):
        if Path(target).name == "progress.csv":
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        replace(source, target)

    stopped(tmp_path, rollout=1)
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", refuse_the_table)
        stopped(tmp_path, rollout=4)
    assert "progress-latest.csv" in caplog.text and len(rows(tmp_path)) == 2
    assert list((tmp_path / "checkpoints").iterdir())
    train_tiny(tmp_path, resume=True)
    assert outcome(tmp_path) == outcome(unbroken)


@pytest.mark.parametrize("moved", ["project", "run", "copy"])
def test_a_run_finds_its_checkpoints_after_a_move(moved, unbroken, tmp_path):
    project = tmp_path / "before"
    rival = shutil.copytree(unbroken, project / "rival")
    changes = {"opponents": [rival], "init_from": rival / "best.safetensors", "evaluation.opponents": [rival]}
    run = train_tiny(project / "runs" / "mine", changes | {"total_steps": 1}).parent
    if moved == "run":
        run = run.rename(tmp_path / "alone")
    else:
        run = shutil.copytree(project, tmp_path / "after") / "runs" / "mine"
        shutil.rmtree(project) if moved == "project" else (rival / "final.safetensors").write_text("other")
    train(run / "config.yaml", overrides={"total_steps": 300}, resume=True)
    assert int(rows(run)[-1][STEPS]) >= 300 and rows(run)[-1]["eval/win_share/before/rival"]


def test_a_changed_config_is_refused(finished):
    refused(finished, "ppo.gamma was 0.999 and is now 0.5", {"ppo.gamma": 0.5})
    refused(finished, "game was 'goat_n_goat' and is now 'animouv'", {"game": "animouv"})
    refused(finished, "total_steps is 500, but the run .* has done", {"total_steps": 500})


def test_a_changed_opponent_file_is_refused(finished, tmp_path):
    rival = finished / "final.safetensors"
    folder = stopped(tmp_path / "run", {"opponents": [rival]}, rollout=0)
    shutil.copy(min((finished / "checkpoints").iterdir()), rival)
    refused(folder, "hash of the file's content", {"opponents": [rival]})


def test_a_folder_in_use_is_refused(finished, tmp_path):
    refused(finished, "already holds a run; add --resume", resume=False)
    refused(tmp_path, "holds other files")


def test_two_runs_cannot_share_a_folder(unbroken, tmp_path):
    train_tiny(tmp_path, callback=AtRollout(1, lambda model: refused(tmp_path, "another run is writing to")))
    assert outcome(tmp_path) == outcome(unbroken)


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("resume.safetensors", lambda old: old[:-10], "is cut short.*init_from"),
        ("resume.safetensors", lambda old: old[:-1] + bytes([old[-1] ^ 1]), "checksum does not match"),
        ("resume.safetensors", None, "is missing.*init_from"),
        ("run.json", lambda old: old.replace(b'"version": 1', b'"version": 2', 1), "newer Cabriola"),
        ("run.json", lambda old: old.replace(b'"id": "', b'"id": "x'), "belongs to another run"),
        ("run.json", lambda old: old[:50], "run.json is not valid JSON .*line"),
        ("progress.csv", lambda old: old.replace(b",", b";"), "progress.csv is not as the run left it"),
        ("progress.csv", lambda old: old.replace(b"time/", b"time-"), "progress.csv is not as the run left"),
    ],
)
def test_a_damaged_run_is_refused(finished, name, edit, message):
    path = finished / name
    path.write_bytes(edit(path.read_bytes())) if edit else path.unlink()
    refused(finished, message, {"total_steps": 2000})
