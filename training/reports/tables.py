"""Results for the terminal, HTML, CSV and JSON. They may hold users' text, which stays text in each."""

import csv
import dataclasses
import html
import io
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from rich.cells import cell_len

from cabriola.envs.files.text import formula_guard, printable

CSV_VERSION = 1
JSON_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    """How to read it."""
    labels: int = 1
    """How many of the first columns hold words, as opposed to numbers."""

    def text(self) -> str:
        lines = [[printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

        def padded(column: int, cell: str) -> str:
            space = " " * (widths[column] - cell_len(cell))
            return cell + space if column < self.labels else space + cell

        body = ("  ".join(padded(*cell) for cell in enumerate(line)).rstrip() for line in lines)
        return "\n".join([printable(self.title), *body])

    def html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            kinds = ["label"] * self.labels + ["number"] * (len(cells) - self.labels)
            marked = (
                f'<{tag} class="{kind}">{escape(c)}</{tag}>' for kind, c in zip(kinds, cells, strict=True)
            )
            return f"<tr>{''.join(marked)}</tr>\n"

        body = "".join(row("td", cells) for cells in self.rows)
        return f'<div class="wide"><table>\n{row("th", self.header)}{body}</table></div>'


def escape(text: str) -> str:
    return html.escape(printable(text))


def percent_range(interval: Sequence[float] | None) -> str:
    return "-" if interval is None else "{:.1%} to {:.1%}".format(*interval)


def as_json(result: Any) -> dict[str, Any]:
    """A result's fields as JSON values, with the format's version."""
    return {"version": JSON_VERSION, **json.loads(json.dumps(dataclasses.asdict(result), default=os.fspath))}


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """Rows with the same keys as CSV, with the format's version in a last column."""

    def inert(cell: Any) -> Any:
        return formula_guard(cell) + printable(cell) if isinstance(cell, str) else cell

    text = io.StringIO()
    lines: list[list[Any]] = [[*rows[0], "format_version"], *([*row.values(), CSV_VERSION] for row in rows)]
    csv.writer(text, lineterminator="\n").writerows(map(inert, line) for line in lines)
    return text.getvalue()
