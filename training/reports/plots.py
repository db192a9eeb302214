"""Plots as SVG text. They need no screen, and leave the user's pyplot alone."""

import contextlib
import io
import itertools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from cabriola.envs.files.text import printable
from cabriola.envs.jit import Array

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "cabriola",
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e4e4e4",
}
# Okabe and Ito's colours, which can be told apart without full colour vision.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_LINES = ("-", "--", ":", "-.")
_LONGEST_LABEL = 48
_MOST_ANNOTATED = 16


class Panel(NamedTuple):
    title: str
    is_share: bool
    curves: Mapping[str, Array]
    """By label: a row each for the steps, the mean, and the low and high edge of its band."""


def interval_plot(
    labels: Sequence[str],
    values: Sequence[float],
    intervals: Sequence[tuple[float, float]],
    axis: str,
    par: float,
    is_share: bool = False,
) -> str:
    """One row a label: a dot on its interval, with a line at `par`."""
    with _figure(8, 0.9 + 0.3 * len(labels)) as (figure, svg):
        axes, rows = figure.subplots(), np.arange(len(labels))
        axes.axvline(par, color="grey", linewidth=1, linestyle="--")
        axes.hlines(rows, *np.transpose(intervals), color=_COLOURS[0], linewidth=2)
        axes.plot(values, rows, "o", color=_COLOURS[0])
        axes.set_yticks(rows, map(_label, labels))
        axes.set(xlabel=axis, ylim=(len(labels) - 0.5, -0.5), axisbelow=True)
        axes.grid()
        if is_share:
            axes.xaxis.set_major_formatter(PercentFormatter(1))
    return svg.getvalue()


def head_to_head_plot(labels: Sequence[str], shares: Array) -> str:
    """Each row's win share against each column. Columns carry the rows' numbers."""
    count = len(labels)
    with _figure(8, min(0.9 + 0.45 * count, max(6, 0.17 * count))) as (figure, svg):
        axes, middles = figure.subplots(), np.arange(count) + 0.5
        mesh = axes.pcolormesh(shares, cmap="RdBu", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
        figure.colorbar(mesh, format=PercentFormatter(1), label="the row's win share")
        axes.set_yticks(middles, [f"{_label(label)}  {rank}" for rank, label in enumerate(labels, 1)])
        every = -(-count // _MOST_ANNOTATED)
        axes.set_xticks(middles[::every], map(str, range(1, count + 1, every)))
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.invert_yaxis()
        axes.spines[:].set_visible(False)
        for row, column in itertools.permutations(range(count if count <= _MOST_ANNOTATED else 0), 2):
            share = shares[row, column]
            colour = "white" if abs(share - 0.5) > 0.3 else "black"
            place = middles[column], middles[row]
            axes.text(*place, f"{100 * share:.0f}", ha="center", va="center", color=colour, size=8)
    return svg.getvalue()


def curves_plot(labels: Sequence[str], panels: Sequence[Sequence[Panel]]) -> str:
    """A grid of learning curves with bands, and one legend for the `labels` that they share."""
    styles = dict(zip(labels, itertools.cycle(itertools.product(_LINES, _COLOURS))))
    with _figure(4.6 * len(panels[0]), 3 * len(panels) + 0.25 * len(labels)) as (figure, svg):
        grid, lines = figure.subplots(len(panels), len(panels[0]), squeeze=False), {}
        for axes, panel in zip(grid.flat, itertools.chain(*panels), strict=True):
            for label, (steps, mean, *band) in panel.curves.items():
                dashes, colour = styles[label]
                axes.fill_between(steps, *band, color=colour, alpha=0.18, linewidth=0)
                (lines[label],) = axes.plot(steps, mean, dashes, color=colour, marker=".")
            axes.set(title=_label(panel.title), xlabel="steps", xlim=(0, None), axisbelow=True)
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.grid()
            if panel.is_share:
                axes.set_ylim(-0.02, 1.02)
                axes.yaxis.set_major_formatter(PercentFormatter(1))
        figure.legend(
            lines.values(), [_label(label, 110) for label in lines], loc="outside lower center", frameon=False
        )
    return svg.getvalue()


def _label(text: str, longest: int = _LONGEST_LABEL) -> str:
    """Paths differ most at their ends, so the middle goes."""
    text, head = printable(text), longest // 3
    return text if len(text) <= longest else f"{text[:head]}…{text[head + 1 - longest :]}"


@contextlib.contextmanager
def _figure(width: float, height: float) -> Iterator[tuple[Figure, io.StringIO]]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The viewer's fonts draw the text.
        figure, svg = Figure((width, height), layout="constrained"), io.StringIO()
        yield figure, svg
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": "Cabriola, plot version 1"})
