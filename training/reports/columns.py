"""A table's column, declared once for the terminal, HTML and CSV."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

SHARE_STYLE = "z.1%"
RETURN_STYLE = "z.3f"


@dataclasses.dataclass(frozen=True)
class Column:
    """`Column("mean_score", ".2f")` has each row's `mean_score`, under the heading "mean score"."""

    name: str
    """Its name in CSV."""
    style: str = ""
    """The format of a number, for people. CSV has all the digits. A column without one holds words."""
    heading: str | None = None
    value: Callable[[Any], Any] | None = None
    """Gets the value from a row. By default, it is the attribute called `name`."""
    text: Callable[[Any], str] | None = None
    """Gets from a row what people read, if that is not just the value in `style`."""
    shown: bool = True
    """Whether the terminal and the page have it."""
    saved: bool = True
    """Whether the CSV file has it."""

    def title(self) -> str:
        """What stands above it, for people."""
        return self.heading or self.name.replace("_", " ")

    def value_in(self, row: Any) -> Any:
        """Its value in `row`."""
        return getattr(row, self.name) if self.value is None else self.value(row)

    def only_where(self, applies: Callable[[Any], Any]) -> Self:
        """A copy that is empty in the rows for which `applies(row)` is false."""
        return dataclasses.replace(self, value=lambda row: self.value_in(row) if applies(row) else None)

    def cell(self, row: Any) -> str:
        """What people read for `row`. A value of `None` is a dash."""
        if self.text is not None:
            return self.text(row)
        value = self.value_in(row)
        return "-" if value is None else self._format(value)

    def csv_cells(self, row: Any) -> dict[str, Any]:
        """What CSV holds for `row`, by name."""
        return {self.name: self.value_in(row)}

    def _format(self, value: Any) -> str:
        return format(value, self.style)


@dataclasses.dataclass(frozen=True)
class IntervalColumn(Column):
    """The interval of the column `name`. In CSV its ends are `NAME_low` and `NAME_high`."""

    heading: str | None = "95% interval"

    def csv_cells(self, row: Any) -> dict[str, Any]:
        low, high = self.value_in(row) or (None, None)
        return {f"{self.name}_low": low, f"{self.name}_high": high}

    def _format(self, value: Any) -> str:
        return number_range(value, self.style)


def number_range(interval: tuple[float, float], style: str) -> str:
    """Both ends of `interval` in the format `style`, such as ".2f"."""
    return f"{interval[0]:{style}} to {interval[1]:{style}}"
