"""Results for the terminal, HTML, CSV and JSON. They may hold users' text, which stays text in each."""

import csv
import dataclasses
import html
import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata
from typing import Any

from rich.cells import cell_len

from cabriola.storage.text import formula_guard, printable

CSV_VERSION = {"format_version": 1}
"""The column that every CSV file has."""
JSON_VERSION = 1

SHARE_STYLE = "z.1%"
RETURN_STYLE = "z.3f"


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
        """The title and the aligned columns, for a terminal."""
        lines = [[printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

        def padded(column: int, cell: str) -> str:
            space = " " * (widths[column] - cell_len(cell))
            return cell + space if column < self.labels else space + cell

        body = ("  ".join(padded(*cell) for cell in enumerate(line)).rstrip() for line in lines)
        return "\n".join([printable(self.title), *body])

    def html(self) -> str:
        """The columns as an HTML table, without the title and the note."""

        def row(tag: str, cells: Sequence[str]) -> str:
            kinds = ["label"] * self.labels + ["number"] * (len(cells) - self.labels)
            marked = (
                f'<{tag} class="{kind}">{escape(c)}</{tag}>' for kind, c in zip(kinds, cells, strict=True)
            )
            return f"<tr>{''.join(marked)}</tr>\n"

        body = "".join(row("td", cells) for cells in self.rows)
        return f'<div class="wide"><table>\n{row("th", self.header)}{body}</table></div>'


def escape(text: str) -> str:
    """`text` as HTML that shows it as it is."""
    return html.escape(printable(text))


def number_range(interval: Sequence[float] | None, style: str) -> str:
    """Both ends of `interval` in the format `style`, such as ".2f", or a dash for `None`."""
    return "-" if interval is None else f"{interval[0]:{style}} to {interval[1]:{style}}"


def percent_range(interval: Sequence[float] | None) -> str:
    """Both ends of `interval` as percentages, or a dash for `None`."""
    return number_range(interval, SHARE_STYLE)


def measure_header(returns_first: bool) -> list[str]:
    """The header above `measure_cells`."""
    shares, returns = ["win share", "95% interval"], ["mean return", "95% interval"]
    return returns + shares if returns_first else shares + returns


def measure_cells(result: Any, returns_first: bool) -> list[str]:
    """The `win_share` and `mean_return` of `result` with their intervals, in the order asked for."""
    shares = [f"{result.win_share:{SHARE_STYLE}}", percent_range(result.ci95)]
    returns = [f"{result.mean_return:{RETURN_STYLE}}", number_range(result.return_ci95, RETURN_STYLE)]
    return returns + shares if returns_first else shares + returns


def interval_columns(name: str, interval: Sequence[float] | None) -> dict[str, float | None]:
    """The CSV columns `NAME_low` and `NAME_high` for `interval`, which are empty for `None`."""
    low, high = interval or (None, None)
    return {f"{name}_low": low, f"{name}_high": high}


def as_json(result: Any) -> dict[str, Any]:
    """The fields of the dataclass `result` as JSON values, with the format's version and Cabriola's."""
    fields = json.loads(json.dumps(dataclasses.asdict(result), default=os.fspath))
    return {"version": JSON_VERSION, "cabriola_version": metadata.version("cabriola"), **fields}


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """`rows`, which all have the same keys, as CSV. A column keeps its place for good: add new ones last."""

    def inert(cell: Any) -> Any:
        return formula_guard(cell) + printable(cell) if isinstance(cell, str) else cell

    text = io.StringIO()
    lines: list[Iterable[Any]] = [rows[0], *(row.values() for row in rows)]
    csv.writer(text, lineterminator="\n").writerows(map(inert, line) for line in lines)
    return text.getvalue()


def agents_note(result: Any) -> str:
    """Words in brackets on what the agents' names in `result` don't say: generations, and who saw cards."""
    notes = [f"{name} uses {used}" for name, used in result.shipped.items() if used not in name]
    notes += [f"{name} saw the hidden cards" for name in result.saw_hidden_cards]
    return f" ({', '.join(notes)})" if notes else ""
