"""What every job returns: a `Result`, which prints and saves itself from the `Report` that it describes."""

import abc
import dataclasses
import json
import os
from collections.abc import Callable, Mapping, Sequence
from importlib import metadata
from typing import TYPE_CHECKING, Any

from cabriola.storage import legacy
from cabriola.storage.folders import as_path
from cabriola.storage.formats import json_text
from cabriola.storage.text import printable
from cabriola.training.reports.columns import Column
from cabriola.training.reports.page import page
from cabriola.training.reports.saving import RESULTS, save_reports
from cabriola.training.reports.tables import Table

if TYPE_CHECKING:
    from cabriola.training.reports.plots import Plot

JSON_VERSION = 1
PAGE = "report.html"


@dataclasses.dataclass(frozen=True)
class Report:
    """The tables and figures of a result, and the words around them."""

    title: str
    """That of the page."""
    tables: Sequence[Table]
    figures: Callable[[], Mapping[str, "Plot"]] = dict
    """Draws each figure, by its files' name. Printing does not call it, since matplotlib is slow to load."""
    summary: str = ""
    """It stands above the tables."""
    settings: str = ""
    """It follows the summary, on the page alone."""
    conclusion: Sequence[str] = ()
    """The lines below the tables."""
    headline: str = ""
    """The main finding, in one sentence. It comes first."""

    def text(self) -> str:
        """The report for a terminal."""
        tables = (table.text() for table in self.tables if table.shown)
        opening = map(printable, (self.headline, self.summary))
        parts = [*opening, *tables, "\n".join(map(printable, self.conclusion))]
        return "\n\n".join(filter(None, parts))

    def files(self) -> dict[str, bytes | str]:
        """By name, the content of the CSV files, of each figure as SVG and PDF, and of report.html."""
        files: dict[str, bytes | str] = {
            table.csv_file: table.csv() for table in self.tables if table.csv_file and table.rows
        }
        figures = self.figures()
        for name, plot in figures.items():
            files |= {f"{name}.svg": plot.svg, f"{name}.pdf": plot.pdf}
        sections = [
            (table, figures[table.figure].svg if table.figure in figures else None)
            for table in self.tables
            if table.shown
        ]
        summary = f"{self.summary} {self.settings}".strip()
        return files | {PAGE: page(self.title, self.headline, summary, sections, self.conclusion)}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Result(abc.ABC):
    """The base of a job's result. A subclass is a frozen dataclass, which adds its fields and `report`."""

    shipped: dict[str, str] = dataclasses.field(default_factory=dict)
    """By name, the generation behind each agent that uses a shipped checkpoint."""
    saw_hidden_cards: list[str] = dataclasses.field(default_factory=list)
    """The agents that were given the true cards."""

    @abc.abstractmethod
    def report(self) -> Report:
        """Describe the tables and figures."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values: what the command prints with `--json`."""
        fields = json.loads(json.dumps(self, default=_as_json))
        return {"version": JSON_VERSION, "cabriola_version": metadata.version("cabriola"), **fields}

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write results.json, the CSV files, each figure as SVG and PDF, and report.html to `folder`.

        Without `force`, it replaces no file that holds anything else.
        """
        save_reports(as_path(folder), self.files(), force)

    def files(self) -> dict[str, bytes | str]:
        """The content of each file that `save` writes, by its name."""
        report = self.report()
        if seeing := ", ".join(self.saw_hidden_cards):
            mark = Column("saw_hidden_cards", value=lambda _: seeing, shown=False)
            marked = [dataclasses.replace(table, columns=[*table.columns, mark]) for table in report.tables]
            report = dataclasses.replace(report, tables=marked)
        return {RESULTS: json_text(self.to_dict()), **report.files()}

    def __str__(self) -> str:
        return self.report().text()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(legacy.pickled_result(state))


def agents_note(shipped: Mapping[str, str], saw_hidden_cards: Sequence[str]) -> str:
    """Words in brackets on what agents' names don't say: their generations, and who saw the cards."""
    notes = [f"{name} uses {used}" for name, used in shipped.items() if used not in name]
    notes += [f"{name} saw the hidden cards" for name in saw_hidden_cards]
    return f" ({', '.join(notes)})" if notes else ""


def from_starts(starts: int) -> str:
    """Words for games that were played from so many starts. There are none for new deals."""
    return f" from {starts:,} start{'' if starts == 1 else 's'}" if starts else ""


def _as_json(value: Any) -> Any:
    """A path as text, and a dataclass with its own fields ahead of the keyword-only ones that it inherits."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    fields = sorted(dataclasses.fields(value), key=lambda field: field.kw_only is True)
    return {field.name: getattr(value, field.name) for field in fields}
