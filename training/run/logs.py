"""A run's CSV and TensorBoard logs, which a resumed run carries on without doubled rows."""

import contextlib
import csv
import io
import itertools
import numbers
import os
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from stable_baselines3.common.logger import KVWriter, Logger, TensorBoardOutputFormat, filter_excluded_keys
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import FileWriter, SummaryWriter

from cabriola.envs.files.atomic import write_atomically, writing
from cabriola.envs.files.text import formula_guard
from cabriola.training.run.curves import STEPS, TABLE

EVENTS = "tensorboard"

_EVENT_FILE = "events.out.tfevents.{steps}.cabriola"


class CsvLog(KVWriter):
    """Rows gather in memory, and `flush` replaces the whole file. SB3's own writer edits it in place.

    It keeps the rows up to `steps`, and drops what a stopped run wrote after that.
    """

    def __init__(self, folder: Path, steps: int) -> None:
        self._path = folder / TABLE
        self._rows: list[dict[str, Any]] = []
        if not self._path.is_file():
            return
        try:
            with self._path.open(newline="", encoding="utf-8-sig") as file:
                rows = csv.DictReader(file, restval="")
                self._rows = list(itertools.takewhile(lambda row: float(row[STEPS]) <= steps, rows))
            if any(None in row for row in self._rows):
                raise csv.Error("a row has more cells than the header")
        except (KeyError, ValueError, csv.Error):
            raise ValueError(
                f"{self._path} is not as the run left it; move it away, and the run starts a new one"
            ) from None

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0
    ) -> None:
        row = {
            _as_cell(key): _as_cell(value)
            for key, value in filter_excluded_keys(key_values, key_excluded, "csv").items()
            if isinstance(value, str | numbers.Number) or getattr(value, "ndim", None) == 0
        }
        self._rows.append({**row, STEPS: step})

    def flush(self) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, [STEPS, *sorted({key for row in self._rows for key in row} - {STEPS})])
        writer.writeheader()
        writer.writerows(self._rows)
        write_atomically(self._path, text.getvalue().encode(errors="backslashreplace"))

    def close(self) -> None:
        """The file is only open during `flush`."""


def open_logger(folder: Path, steps: int, table: CsvLog) -> Logger:
    """A logger that writes to the table, and to TensorBoard files cut back to `steps`."""
    with writing(folder / EVENTS):
        (folder / EVENTS).mkdir(exist_ok=True)
        for earlier in (folder / EVENTS).glob(_EVENT_FILE.format(steps="*")):
            _cut_back(earlier, steps)
    return Logger(str(folder), [table, _TensorBoardLog(folder / EVENTS, steps)])


def _as_cell(value: Any) -> str:
    if isinstance(value, str):
        return formula_guard(value) + value
    return str(value if isinstance(value, numbers.Number) else value.item())


def _cut_back(path: Path, steps: int) -> None:
    """Drop the events after `steps`, and one that a kill cut short."""
    content, end = path.read_bytes(), 0
    with contextlib.suppress(DecodeError):
        while True:  # A record is its length in 8 bytes, a checksum in 4, the event and another checksum.
            start = end + 12
            stop = start + int.from_bytes(content[end : end + 8], "little")
            if stop + 4 > len(content) or Event.FromString(content[start:stop]).step > steps:
                break
            end = stop + 4
    if end < len(content):
        os.truncate(path, end)


class _EventFile:
    """Writes on the caller's thread. TensorBoard's own writer meets a full disk on a thread of its own."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._pending = io.BytesIO()

    def add_event(self, event: Event) -> None:
        RecordWriter(self._pending).write(event.SerializeToString())

    def flush(self) -> None:
        content, self._pending = self._pending.getvalue(), io.BytesIO()
        if content:
            with writing(self._path), self._path.open("ab") as file:
                file.write(content)

    close = flush

    def get_logdir(self) -> str:
        return str(self._path.parent)


class _FileWriter(FileWriter):
    def __init__(self, path: Path) -> None:
        self.event_writer = _EventFile(path)


class _SummaryWriter(SummaryWriter):
    def __init__(self, path: Path) -> None:
        self._own_writer = _FileWriter(path)
        super().__init__(str(path.parent))

    def _get_file_writer(self) -> FileWriter:
        self.all_writers = {self.log_dir: self._own_writer}  # type: ignore[assignment]
        return self._own_writer


class _TensorBoardLog(TensorBoardOutputFormat):
    """One file for each start of the run, named so that they sort by step."""

    def __init__(self, folder: Path, steps: int) -> None:
        self.writer = _SummaryWriter(folder / _EVENT_FILE.format(steps=f"{steps:016d}"))
        self._is_closed = False
        events = self.writer._get_file_writer()
        events.add_event(Event(file_version="brain.Event:2"), steps)
        if steps:  # This tells a TensorBoard that is already running to forget what was cut back.
            events.add_event(Event(session_log=SessionLog(status=SessionLog.START)), steps + 1)
