"""A run's CSV and TensorBoard logs, which a resumed run carries on without doubled rows."""

import csv
import io
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import KVWriter, Logger, TensorBoardOutputFormat, filter_excluded_keys
from torch.utils.tensorboard import SummaryWriter

from cabriola.agents.files import write_atomically

STEPS = "time/total_timesteps"


def open_logs(folder: Path, steps: int) -> tuple[Logger, "CsvLog"]:
    """Logs that keep what was written up to `steps`, and drop what a stopped run wrote after that."""
    table = CsvLog(folder / "progress.csv", steps)
    return Logger(str(folder), [table, _TensorBoardLog(folder / "tensorboard", steps)]), table


class CsvLog(KVWriter):
    """Rows gather in memory, and `flush` replaces the whole file. SB3's own writer edits it in place."""

    def __init__(self, path: Path, steps: int) -> None:
        self._path = path
        self._rows: list[dict[str, Any]] = []
        if path.is_file():
            with path.open(newline="", encoding="utf-8") as file:
                self._rows = [row for row in csv.DictReader(file) if int(row[STEPS]) <= steps]

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0
    ) -> None:
        self._rows.append({**filter_excluded_keys(key_values, key_excluded, "csv"), STEPS: step})

    def flush(self) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, [STEPS, *sorted({key for row in self._rows for key in row} - {STEPS})])
        writer.writeheader()
        writer.writerows(self._rows)
        write_atomically(self._path, text.getvalue())

    def close(self) -> None:
        """The file is only open during `flush`."""


class _TensorBoardLog(TensorBoardOutputFormat):
    def __init__(self, folder: Path, steps: int) -> None:
        self.writer = SummaryWriter(str(folder), purge_step=steps + 1)
        self._is_closed = False
