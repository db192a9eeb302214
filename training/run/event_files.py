"""A run's TensorBoard files, one for each start. A resume takes back the points after its save.

TensorBoard's Python loader (`--load_fast=false`) forgets them at the mark that `purge_step` writes. Its
default loader knows no marks, so they are also cut off the earlier files.
"""

import functools
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import TensorBoardOutputFormat
from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from torch.utils.tensorboard import SummaryWriter

from cabriola.storage.atomic import writing

_PREFIX = "events.out.tfevents."
_FRAME_BYTES = 16
"""A record's length and two checksums."""


class TensorBoardLog(TensorBoardOutputFormat):
    """SB3's TensorBoard output, for a run that carries on from `steps`. Its errors name the folder."""

    def __init__(self, folder: Path, steps: int) -> None:
        self._folder, self._is_closed, purge_step = folder, False, steps + 1 if steps else 0
        if any(folder.glob(f"{_PREFIX}{int(time.time())}.*")):
            time.sleep(1 - time.time() % 1)  # Files are read in order of name, which holds the second.
        with writing(folder):
            for path in folder.glob(f"{_PREFIX}*"):
                _cut_off(path, purge_step)
            self.writer = SummaryWriter(str(folder), purge_step=purge_step)
            # The Python loader ignores a run's first mark, and files from release 0.1 have none.
            restart = Event(session_log=SessionLog(status=SessionLog.START))
            self.writer.file_writer.add_event(restart, purge_step)  # type: ignore[attr-defined]

    def write(self, *args: Any, **kwargs: Any) -> None:
        with writing(self._folder):
            super().write(*args, **kwargs)

    def close(self) -> None:
        with writing(self._folder):
            super().close()


def _cut_off(path: Path, step: int) -> None:
    """End a file with its last whole event before `step`. The Python loader would hang on a deleted one."""
    end = kept = 0
    for record in RawEventFileLoader(str(path)).Load():
        end += len(record) + _FRAME_BYTES
        if Event.FromString(record).step < step:
            kept = end
    if kept < path.stat().st_size:
        os.truncate(path, kept)


def _report_thread_error(report: Callable[[Any], object], failure: threading.ExceptHookArgs) -> None:
    """The writer's thread hands a full disk's error to its caller, and would print a traceback as well."""
    is_writer = type(failure.thread).__module__.startswith("tensorboard.")
    if not (is_writer and isinstance(failure.exc_value, OSError)):
        report(failure)


threading.excepthook = functools.partial(_report_thread_error, threading.excepthook)
