"""The measured figures that the docs show: one JSON file in data/ for each table.

A file holds a list of rows, each a mapping from column to value, or else one piece of text.
`python docs/generate.py` puts data/NAME.json into every block that is marked `<!-- generated: NAME -->`.
"""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

Row: TypeAlias = dict[str, Any]
Tables: TypeAlias = dict[str, list[Row]]

DATA = Path(__file__).with_name("data")


def read(name: str) -> Any:
    return json.loads((DATA / f"{name}.json").read_text(encoding="utf-8"))


def write(name: str, content: list[Row] | str) -> None:
    """Store a table, with a line for each row so that diffs are easy to read, or a piece of text."""
    if isinstance(content, str):
        text = json.dumps(content)
    else:
        rows = (json.dumps({column: _rounded(value) for column, value in row.items()}) for row in content)
        text = "[\n" + ",\n".join(rows) + "\n]"
    (DATA / f"{name}.json").write_text(f"{text}\n", encoding="utf-8")
    print(f"Wrote {DATA / name}.json. To update the pages, run: python docs/generate.py")


def markdown(rows: list[Row]) -> str:
    columns = list(rows[0])
    rules = ["---" if isinstance(rows[0][column], str) else "--:" for column in columns]
    lines = [columns, rules, *([cell(row[column]) for column in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def cell(value: str | float | None) -> str:
    """Counts are exact, and measurements have three significant digits."""
    if value is None or isinstance(value, str):
        return value or ""
    value = _rounded(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:g}"


def percent(share: float, ci95: Sequence[float]) -> str:
    """A share and its interval, as in `95.9 (95.1 to 96.5)`."""
    return f"{100 * share:.1f} ({100 * ci95[0]:.1f} to {100 * ci95[1]:.1f})"


def _rounded(value: Any) -> Any:
    if isinstance(value, float) and value:
        return round(value, 2 - math.floor(math.log10(abs(value))))
    return value
