"""A table for the terminal, HTML and CSV. It may hold users' text, which stays text in each."""

import csv
import dataclasses
import html
import io
from collections.abc import Iterable, Sequence
from typing import Any

from rich.cells import cell_len

from cabriola.storage.text import formula_guard, printable
from cabriola.training.reports.columns import Column

_CSV_VERSION = Column("format_version", value=lambda row: 1)


@dataclasses.dataclass(frozen=True)
class Table:
    """A line for each of `rows`, which are any objects that the `columns` can read."""

    title: str
    columns: Sequence[Column]
    rows: Sequence[Any]
    note: str = ""
    """How to read it, for the page."""
    figure: str = ""
    """The name of the report's figure that stands above it on the page, if any."""
    csv_file: str = ""
    """The file that it is saved in, if any."""
    csv_order: Sequence[str] = ()
    """The columns that keep their places in that file. Any others follow them."""
    shown: bool = True
    """Whether the terminal and the page have it."""

    def text(self) -> str:
        """The title and the aligned columns, for a terminal."""

        def aligned(column: Column) -> list[str]:
            cells = [printable(cell) for cell in (column.title(), *map(column.cell, self.rows))]
            width = max(map(cell_len, cells))
            spaced = ((cell, " " * (width - cell_len(cell))) for cell in cells)
            return [space + cell if column.style else cell + space for cell, space in spaced]

        lines = zip(*(aligned(column) for column in self.columns if column.shown), strict=True)
        return "\n".join([printable(self.title), *("  ".join(line).rstrip() for line in lines)])

    def html(self) -> str:
        """The columns as an HTML table, without the title and the note."""
        columns = [column for column in self.columns if column.shown]
        kinds = ["number" if column.style else "label" for column in columns]

        def line(tag: str, cells: Iterable[str]) -> str:
            marked = (
                f'<{tag} class="{kind}">{escape(c)}</{tag}>' for kind, c in zip(kinds, cells, strict=True)
            )
            return f"<tr>{''.join(marked)}</tr>\n"

        head = line("th", (column.title() for column in columns))
        body = "".join(line("td", (column.cell(row) for column in columns)) for row in self.rows)
        return f'<div class="wide"><table>\n{head}{body}</table></div>'

    def csv(self) -> str:
        """The columns as CSV, with one for the format's version. There must be a row."""

        def inert(cell: Any) -> Any:
            return formula_guard(cell) + printable(cell) if isinstance(cell, str) else cell

        places = {name: place for place, name in enumerate(self.csv_order)}
        columns = [_CSV_VERSION, *(column for column in self.columns if column.saved)]
        columns.sort(key=lambda column: places.get(column.name, len(places)))
        records = [
            {k: v for column in columns for k, v in column.csv_cells(row).items()} for row in self.rows
        ]
        text = io.StringIO()
        lines: list[Iterable[Any]] = [records[0], *(record.values() for record in records)]
        csv.writer(text, lineterminator="\n").writerows(map(inert, line) for line in lines)
        return text.getvalue()


def escape(text: str) -> str:
    """`text` as HTML that shows it as it is."""
    return html.escape(printable(text))
