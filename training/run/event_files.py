"""A run's TensorBoard files, which a TensorBoard that is already running can follow across resumes.

Each start of a run writes a new file: two restart marks, a copy of the events up to the save, and then its
own. TensorBoard's two loaders both take that for the whole run:

- The Python one (`--load_fast=false`) ignores the first mark, and forgets everything at the second.
- The default one knows no marks, but forgets a tag's later points when it meets an earlier one.

Neither reads a file twice, so no name is used again. The earlier files are emptied and not removed, because
the Python loader waits for ever on a file that is gone.
"""

import io
import os
import time
from collections.abc import Iterable
from pathlib import Path

from stable_baselines3.common.logger import TensorBoardOutputFormat
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import FileWriter, SummaryWriter

from cabriola.storage.atomic import write_atomically, writing

_PREFIX, _SUFFIX, _DIGITS = "events.out.tfevents.", ".cabriola", 16


class TensorBoardLog(TensorBoardOutputFormat):
    """SB3's TensorBoard output, on a new file in `folder` that starts with the run's events up to `steps`."""

    def __init__(self, folder: Path, steps: int) -> None:
        with writing(folder):
            folder.mkdir(exist_ok=True)
        earlier = sorted(folder.glob(f"{_PREFIX}{'[0-9]' * _DIGITS}{_SUFFIX}"))
        number = int(earlier[-1].name.removeprefix(_PREFIX).removesuffix(_SUFFIX)) + 1 if earlier else 0
        path = folder / f"{_PREFIX}{number:0{_DIGITS}d}{_SUFFIX}"
        self.writer = _SummaryWriter(path)
        self._is_closed = False

        kept = _events_up_to(steps, earlier) if steps else []
        started = kept[0].wall_time if kept else time.time()
        restart = Event(wall_time=started, session_log=SessionLog(status=SessionLog.START))
        version = Event(wall_time=started, file_version="brain.Event:2")
        write_atomically(path, _as_records([version, restart, restart, *kept]))
        for old in earlier:
            with writing(old):
                os.truncate(old, 0)


def _events_up_to(steps: int, paths: Iterable[Path]) -> list[Event]:
    """The loader checks each record's checksum, and leaves a file at one that is cut short or damaged."""
    kept: list[Event] = []
    for path in paths:
        for event in LegacyEventFileLoader(str(path)).Load():  # The others would convert the summaries.
            if event.session_log.status == SessionLog.START:  # A kill can leave a copy beside its original.
                kept = [older for older in kept if older.step < event.step]
            elif event.step <= steps and not event.file_version:
                kept.append(event)
    return kept


def _as_records(events: Iterable[Event]) -> bytes:
    content = io.BytesIO()
    records = RecordWriter(content)
    for event in events:
        records.write(event.SerializeToString())
    return content.getvalue()


class _EventFile:
    """Appends on the caller's thread. TensorBoard's own writer meets a full disk on a thread of its own."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.pending: list[Event] = []

    def add_event(self, event: Event) -> None:
        self.pending.append(event)

    def flush(self) -> None:
        events, self.pending = self.pending, []
        if events:
            with writing(self._path), self._path.open("ab") as file:
                file.write(_as_records(events))

    close = flush

    def get_logdir(self) -> str:
        return str(self._path.parent)


class _FileWriter(FileWriter):
    def __init__(self, events: _EventFile) -> None:
        self.event_writer = events


class _SummaryWriter(SummaryWriter):
    """Callbacks reach for a real `SummaryWriter`, and torch has no public way to give one a file."""

    def __init__(self, path: Path) -> None:
        events = _EventFile(path)
        self._own_writer = _FileWriter(events)
        super().__init__(str(path.parent))
        self.add_scalar("probe", 0)
        if not events.pending:
            raise ImportError("this version of torch has changed SummaryWriter; install an earlier one")
        events.pending.clear()

    def _get_file_writer(self) -> FileWriter:
        self.file_writer = self._own_writer  # type: ignore[assignment]
        self.all_writers = {self.log_dir: self._own_writer}  # type: ignore[assignment]
        return self._own_writer
