"""A run's logger and its table, which a resumed run carries on without doubled rows."""

import contextlib
import csv
import errno
import io
import itertools
import logging
import numbers
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import KVWriter, Logger, filter_excluded_keys

from cabriola.envs.checks import brief
from cabriola.storage.atomic import write_atomically
from cabriola.storage.text import formula_guard
from cabriola.training.run.curves import SECONDS, SPARE_TABLE, STEPS, TABLE, latest_table
from cabriola.training.run.event_files import TensorBoardLog

EVENTS = "tensorboard"

Row = dict[str, Any]


class CsvLog(KVWriter):
    """Rows gather in memory, and `flush` replaces the whole file. SB3's own writer edits it in place.

    It keeps the rows up to `steps`, and drops what a stopped run wrote after that. An update's own dump is
    the one with `time/training_seconds`. What callbacks dump before it joins its row.
    """

    def __init__(self, folder: Path, steps: int) -> None:
        self._folder, path = folder, latest_table(folder)
        self._has_warned = False
        self._rows: list[Row] = []
        self._dumps: list[Row] = []
        if not path.is_file():
            return
        try:
            with path.open(newline="", encoding="utf-8-sig") as file:
                rows = csv.DictReader(file, restval="")
                self._rows = list(itertools.takewhile(lambda row: float(row[STEPS]) <= steps, rows))
            if any(None in row for row in self._rows):
                raise csv.Error("a row has more cells than the header")
        except (KeyError, ValueError, csv.Error):
            raise ValueError(
                f"{path} is not as the run left it; move it away, and the run starts a new one"
            ) from None

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0
    ) -> None:
        row = {
            _as_cell(key): _as_cell(value)
            for key, value in filter_excluded_keys(key_values, key_excluded, "csv").items()
            if isinstance(value, str | numbers.Number) or getattr(value, "ndim", None) == 0
        }
        self._dumps.append({**row, STEPS: step})
        if SECONDS in key_values:
            self._add_rows(update=self._dumps[-1])

    def add_last_dumps(self) -> None:
        """Store what callbacks dumped after the last update, with that update's row."""
        if self._dumps and self._rows:
            update = {key: cell for key, cell in self._rows.pop().items() if cell != ""}
            self._dumps.insert(0, update)
            self._add_rows(update)
            self.flush()

    def _add_rows(self, update: Row) -> None:
        """One row, and one more wherever a key was dumped again, so that no value is lost."""
        rows: list[Row] = []
        for dump in self._dumps:
            if rows and rows[-1].keys() & dump.keys() == {STEPS}:
                rows[-1] |= dump
            else:
                rows.append(dict(dump))
        shared = {key: cell for key, cell in update.items() if key.startswith(("time/", "train/"))}
        # Their steps lie past the previous update's, so that a resume keeps or drops them with their own.
        first, last = _step(self._rows[-1]) + 1 if self._rows else 1, _step(update)
        self._rows += [shared | row | {STEPS: min(max(_step(row), first), last)} for row in rows]
        self._dumps = []

    def flush(self) -> None:
        """Write the table. Only a full disk raises: a file that is held open must not cost the weights."""
        text = io.StringIO()
        writer = csv.DictWriter(text, [STEPS, *sorted({key for row in self._rows for key in row} - {STEPS})])
        writer.writeheader()
        writer.writerows(self._rows)
        content, spare = text.getvalue().encode(errors="backslashreplace"), self._folder / SPARE_TABLE
        try:
            write_atomically(self._folder / TABLE, content)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            if not self._has_warned:
                logging.getLogger(__name__).warning("%s. Meanwhile its rows go to %s", error.strerror, spare)
                self._has_warned = True
            with contextlib.suppress(OSError):  # That may be open too. The next save tries both again.
                write_atomically(spare, content)
        else:
            with contextlib.suppress(OSError):
                spare.unlink()

    def close(self) -> None:
        """The file is only open during `flush`."""


def open_logger(
    folder: Path,
    steps: int,
    table: CsvLog,
    outputs: Sequence[KVWriter] = (),
    *,
    current_step: Callable[[], int] = lambda: 0,
) -> Logger:
    """A logger that writes to `table`, to `outputs`, and to the run's TensorBoard files, cut back to `steps`.

    `outputs` are the caller's own, and stay open. `current_step()` is the step at which a callback's dump is
    logged; without it, that is the latest update's.
    """
    check_outputs(outputs)
    return _RunLogger(folder, steps, table, outputs, current_step)


def check_outputs(outputs: Any) -> None:
    """Refuse all but a list of `KVWriter`s, since SB3 would pass over anything else in silence."""
    if not isinstance(outputs, list | tuple) or not all(isinstance(each, KVWriter) for each in outputs):
        raise ValueError(f"log_outputs must be a list of Stable-Baselines3 KVWriters, not {brief(outputs)}")


class _RunLogger(Logger):
    """Logs at the run's own step. A callback's `dump()` would say 0, and send every curve back there."""

    def __init__(
        self,
        folder: Path,
        steps: int,
        table: CsvLog,
        outputs: Sequence[KVWriter],
        current_step: Callable[[], int],
    ) -> None:
        super().__init__(str(folder), [table, TensorBoardLog(folder / EVENTS, steps), *outputs])
        self._table, self._borrowed, self._current_step = table, outputs, current_step
        self._latest_update = steps

    def dump(self, step: int = 0) -> None:
        if SECONDS in self.name_to_value:
            self._latest_update = step
        if self.name_to_value:
            step = max(self._latest_update, self._current_step())
            self.record(STEPS, step, exclude="tensorboard")  # Most of SB3's outputs ignore `step`.
            super().dump(step)

    def close(self) -> None:
        self.output_formats = [each for each in self.output_formats if each not in self._borrowed]
        super().close()
        if self._current_step() == self._latest_update:  # Otherwise an error has cut an update short.
            self._table.add_last_dumps()


def _step(row: Row) -> int:
    return int(float(row[STEPS]))  # A spreadsheet may have saved it as 1E+06.


def _as_cell(value: Any) -> str:
    if isinstance(value, str):
        return formula_guard(value) + value
    return str(value if isinstance(value, numbers.Number) else value.item())
