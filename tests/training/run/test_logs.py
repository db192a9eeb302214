"""What a run logs when it is resumed, when callbacks dump, and when the user brings an output."""

import contextlib
import errno
import json
import os
import shutil
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import (
    HParam,
    Image,
    JSONOutputFormat,
    KVWriter,
    TensorBoardOutputFormat,
)
from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator
from tensorboard.summary.writer.record_writer import RecordWriter
from tensorboard.util.tensor_util import make_ndarray
from tiny_runs import AtRollout, points, rows, train_tiny

from cabriola.training.run.curves import SECONDS, STEPS, read_log
from cabriola.training.run.logs import CsvLog, open_logger

RELEASED_RUN = Path(__file__).parents[2] / "fixtures" / "run-v1"


class Start:
    """One start of a run, as its loop drives the logs."""

    def __init__(self, folder, steps, outputs=()):
        self.steps, self.table = steps, CsvLog(folder, steps)
        self.logger = open_logger(folder, steps, self.table, outputs, current_step=lambda: self.steps)

    def dump(self, steps, values, **arguments):
        self.steps = steps
        for key, value in values.items():
            self.logger.record(key, value)
        self.logger.dump(**arguments)

    def update(self, steps, loss=1):
        self.dump(steps, {"train/loss": loss, SECONDS: steps / 10}, step=steps)
        self.table.flush()


def run(folder, steps, losses):
    start = Start(folder, steps)
    for step, loss in losses.items():
        start.update(step, loss)
    start.logger.close()


def watch(folder):
    """The loader of `tensorboard --load_fast=false`."""
    return plugin_event_accumulator.EventAccumulator(str(folder / "tensorboard"), {"tensors": 0})


def shown(watcher, tag="train/loss"):
    return [(point.step, make_ndarray(point.tensor_proto).item()) for point in watcher.Reload().Tensors(tag)]


def losses_in(folder):
    return [(step, value) for step, tag, value in points(folder) if tag == "train/loss"]


def cells(folder, *keys):
    return [tuple(row[key] for key in (STEPS, *keys)) for row in rows(folder)]


def test_a_running_tensorboard_forgets_what_each_resume_takes_back(tmp_path):
    run(tmp_path, 0, {10: 1, 20: 2, 30: 3})
    watcher = watch(tmp_path)
    assert shown(watcher) == [(10, 1), (20, 2), (30, 3)]
    for steps, losses, expected in [
        (10, {}, [(10, 1)]),
        (10, {25: 4, 35: 5}, [(10, 1), (25, 4), (35, 5)]),
        (10, {40: 6}, [(10, 1), (40, 6)]),
        (40, {50: 7}, [(10, 1), (40, 6), (50, 7)]),
        (0, {15: 8}, [(15, 8)]),
    ]:
        run(tmp_path, steps, losses)
        assert shown(watcher) == shown(watch(tmp_path)) == losses_in(tmp_path) == expected


def test_a_running_tensorboard_follows_a_folder_of_the_first_release(tmp_path):
    folder = shutil.copytree(RELEASED_RUN, tmp_path / "run")
    watcher = watch(folder)
    before = shown(watcher)
    saved = before[2][0]
    for loss in (1, 2):
        run(folder, saved, {saved + 1000: loss})
        assert shown(watcher) == losses_in(folder) == [*before[:3], (saved + 1000, loss)]


def test_a_running_tensorboard_follows_real_runs_that_resume_twice_from_one_save(unbroken, tmp_path):
    def fail(model):
        raise MemoryError

    with pytest.raises(KeyboardInterrupt):
        train_tiny(tmp_path, callback=AtRollout(0, lambda model: signal.raise_signal(signal.SIGTERM)))
    watcher, expected = watch(tmp_path), losses_in(unbroken)
    for _ in range(2):
        with pytest.raises(MemoryError):
            train_tiny(tmp_path, callback=AtRollout(2, fail), resume=True)
        assert shown(watcher) == expected[:2]
    train_tiny(tmp_path, resume=True)
    assert shown(watcher) == expected


def test_a_resume_keeps_the_points_that_follow_a_callbacks_own_far_step(tmp_path):
    start = Start(tmp_path, 0)
    start.logger.output_formats[1].writer.add_scalar("mine", 1, 10**9)
    start.update(10, 1)
    start.update(20, 2)
    start.logger.close()
    run(tmp_path, 10, {30: 3})
    assert shown(watch(tmp_path)) == losses_in(tmp_path) == [(10, 1), (30, 3)]


def test_an_event_that_fails_its_checksum_is_dropped_and_hides_no_later_one(tmp_path):
    run(tmp_path, 0, {10: 1, 20: 2.5})
    (path,) = (tmp_path / "tensorboard").iterdir()
    before, _, after = path.read_bytes().rpartition(np.float32(2.5).tobytes())
    path.write_bytes(before + np.float32(7).tobytes() + after)
    run(tmp_path, 20, {30: 3})
    assert shown(watch(tmp_path)) == [(10, 1), (30, 3)]


def test_every_kind_of_value_reaches_tensorboard_and_outlasts_a_resume(tmp_path):
    start = Start(tmp_path, 0)
    picture, settings = Image(np.zeros((2, 2, 3)), "HWC"), HParam({"width": 1}, {"train/loss": 0})
    start.dump(5, {"picture": picture, "spread": np.arange(4), "settings": settings})
    (output,) = (each for each in start.logger.output_formats if isinstance(each, TensorBoardOutputFormat))
    output.writer.add_text("note", "as SB3's manual does it", 5)
    start.update(10)
    start.logger.close()
    run(tmp_path, 10, {})
    tags = event_accumulator.EventAccumulator(str(tmp_path / "tensorboard")).Reload().Tags()
    assert (tags["images"], tags["histograms"]) == (["picture"], ["spread"])
    assert {"note/text_summary", "_hparams_/experiment"} <= set(watch(tmp_path).Reload().Tags()["tensors"])


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("is_full_at_first", [True, False])
def test_a_full_disk_is_reported_to_the_caller_alone_with_the_folders_name(
    is_full_at_first, tmp_path, monkeypatch
):
    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    earlier = set(threading.enumerate())
    start = None if is_full_at_first else Start(tmp_path, 0)
    monkeypatch.setattr(RecordWriter, "write", full)
    with pytest.raises(OSError, match=r"cannot write .*tensorboard: No space left"):
        start = start or Start(tmp_path, 0)
        for step in range(1, 1000):  # The writer's thread may tell of it one write late.
            start.dump(step, {"mine": 1})
    for thread in set(threading.enumerate()) - earlier:
        thread.join()


@pytest.mark.parametrize("arguments", [{}, {"step": 3}, {"step": 10**9}])
def test_a_callbacks_dumps_join_their_update_at_the_runs_own_step(arguments, tmp_path):
    start = Start(tmp_path, 0)
    start.dump(4, {"a": 1}, **arguments)
    start.dump(7, {"b": 2, STEPS: 7}, **arguments)
    start.dump(8, {}, **arguments)
    start.update(10, loss=5)
    start.dump(10, {"a": 3}, **arguments)
    start.dump(14, {"a": 4}, **arguments)
    start.update(20, loss=6)
    start.dump(20, {"b": 7}, **arguments)
    start.logger.close()
    expected = [("10", "5", "1", "2"), ("11", "6", "3", ""), ("20", "6", "4", "7")]
    assert cells(tmp_path, "train/loss", "a", "b") == expected
    assert shown(watch(tmp_path), "a") == [(4, 1), (10, 3), (14, 4)]
    run(tmp_path, 10, {30: 8})
    assert cells(tmp_path, "train/loss", "a") == [("10", "5", "1"), ("30", "8", "")]


def test_the_dumps_of_an_update_that_failed_stay_out_of_the_table(tmp_path):
    start = Start(tmp_path, 0)
    start.update(10)
    start.dump(14, {"mine": 1})
    start.logger.close()
    assert rows(tmp_path) == [{STEPS: "10", "train/loss": "1"}]


class Dumper(BaseCallback):
    def __init__(self, every):
        super().__init__()
        self.every, self.dumped = every, []

    def _on_step(self):
        if self.n_calls % self.every == 0:
            self.dumped.append(self.n_calls)
            self.logger.record("mine/calls", self.n_calls)
            self.logger.dump()
        return True

    def _on_rollout_end(self):
        self.logger.dump()  # This takes the rollout's own metrics along.


@pytest.mark.parametrize("every", [5, 50])
def test_a_dumping_callback_loses_no_value_and_spoils_no_row(every, unbroken, tmp_path):
    dumper = Dumper(every)
    train_tiny(tmp_path, callback=dumper)
    table, plain = rows(tmp_path), rows(unbroken)
    assert [int(row["mine/calls"]) for row in table if row["mine/calls"]] == dumper.dumped
    assert [value for _, tag, value in points(tmp_path) if tag == "mine/calls"] == dumper.dumped
    for steps in ([int(row[STEPS]) for row in table], [step for step, _, _ in points(tmp_path)]):
        assert steps == sorted(steps)
    assert all(row["train/loss"] and row[STEPS] != "0" for row in table)
    last_at = {row[STEPS]: row for row in table}
    assert all(row.items() <= last_at[row[STEPS]].items() for row in plain)
    assert every < 36 or len(table) == len(plain)
    assert read_log(tmp_path).curves == read_log(unbroken).curves


def test_curves_pass_over_the_rows_that_callbacks_left_in_the_first_release(tmp_path):
    (tmp_path / "progress.csv").write_text(f"{STEPS},mine,{SECONDS}\n10,,1.5\n0,3,\n20,,2.5\n0,4,\n")
    assert read_log(tmp_path) == (20, 2.5, {})


def test_the_users_outputs_get_every_dump_and_stay_open(tmp_path):
    class Tracker(KVWriter):  # Like the one for MLflow in SB3's manual, it has no `close`.
        def write(self, key_values, key_excluded, step=0):
            steps.append(step)

    steps, path = [], tmp_path / "mine.json"
    with contextlib.closing(JSONOutputFormat(str(path))) as lines:
        for first in (0, 10):
            start = Start(tmp_path, first, [Tracker(), lines])
            start.dump(first + 4, {"mine": 1})
            start.update(first + 10, loss=2)
            start.logger.close()
    assert steps == [4, 10, 14, 20]
    assert [json.loads(line) for line in path.read_text().splitlines()[2:]] == [
        {STEPS: 14, "mine": 1},
        {STEPS: 20, "train/loss": 2, SECONDS: 2},
    ]


@pytest.mark.parametrize("outputs", ["stdout", ["stdout"], [KVWriter], KVWriter()])
def test_an_output_that_is_no_writer_is_refused_before_any_write(outputs, tmp_path):
    with pytest.raises(ValueError, match="log_outputs must be a list of Stable-Baselines3 KVWriters"):
        Start(tmp_path, 0, outputs)
    assert not list(tmp_path.iterdir())
