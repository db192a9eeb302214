"""Plots as SVG and PDF. They need no screen, and leave the user's pyplot alone."""

import contextlib
import io
import itertools
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from cabriola.envs.jit import Array
from cabriola.storage.text import printable

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "cabriola",
    "pdf.fonttype": 42,  # Many publishers refuse the default, Type 3 fonts.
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
_LONGEST_LEGEND = 110
_MOST_ANNOTATED = 16
_MOST_WITH_INTERVALS = 6
_CREATOR = "Cabriola, plot version 1"
_DRAWING = threading.Lock()
"""matplotlib's style is global, so threads draw one at a time."""


class Plot(NamedTuple):
    svg: str
    pdf: bytes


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
) -> Plot:
    """A row for each of `labels`, with a dot at its entry of `values` and a bar over that of `intervals`.

    `axis` names the values, and `par` gets a dashed line. With `is_share`, they are shown as percentages.
    """
    with _figure(8, 0.9 + 0.3 * len(labels)) as figure:
        axes, rows = figure.subplots(), np.arange(len(labels))
        axes.axvline(par, color="grey", linewidth=1, linestyle="--")
        axes.hlines(rows, *np.transpose(intervals), color=_COLOURS[0], linewidth=2)
        axes.plot(values, rows, "o", color=_COLOURS[0])
        axes.set_yticks(rows, map(_label, labels))
        axes.set(xlabel=_label(axis, 80), ylim=(len(labels) - 0.5, -0.5), axisbelow=True)
        axes.grid()
        if is_share:
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        return _render(figure)


def head_to_head_plot(labels: Sequence[str], results: Array, measure: str, is_share: bool) -> Plot:
    """A heat map of each of `labels` against each other. Columns carry the rows' numbers.

    `results[row, column]` has the mean and the two ends of its interval, and `measure` names them. They are
    shares, with 50% in the middle of the scale, or else returns, with the mean of all of them there.
    """
    count, means = len(labels), results[..., 0]
    middle = 0.5 if is_share else np.nanmean(means)
    reach = 0.5 if is_share else np.nanmax(np.abs(means - middle)) or 1
    with _figure(8, min(0.9 + 0.5 * count, max(6, 0.17 * count))) as figure:
        axes, middles = figure.subplots(), np.arange(count) + 0.5
        mesh = axes.pcolormesh(
            means, cmap="RdBu", vmin=middle - reach, vmax=middle + reach, edgecolors="white", linewidth=0.5
        )
        figure.colorbar(mesh, format=PercentFormatter(1) if is_share else None, label=measure)
        axes.set_yticks(middles, [f"{_label(label)}  {rank}" for rank, label in enumerate(labels, 1)])
        every = -(-count // _MOST_ANNOTATED)
        axes.set_xticks(middles[::every], map(str, range(1, count + 1, every)))
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.invert_yaxis()
        axes.spines[:].set_visible(False)
        for row, column in itertools.permutations(range(count if count <= _MOST_ANNOTATED else 0), 2):
            mean, low, high = (f"{100 * x:.0f}" if is_share else f"{x:z.2f}" for x in results[row, column])
            text = f"{mean}\n({low} to {high})" if count <= _MOST_WITH_INTERVALS else mean
            colour = "white" if abs(means[row, column] - middle) > 0.6 * reach else "black"
            axes.text(middles[column], middles[row], text, ha="center", va="center", color=colour, size=8)
        return _render(figure)


def curves_plot(labels: Sequence[str], panels: Sequence[Sequence[Panel]]) -> Plot:
    """Rows of `panels` with learning curves and bands, and one legend for the `labels` that they share."""
    styles = dict(zip(labels, itertools.cycle(itertools.product(_LINES, _COLOURS))))
    legend_width = 0.8 + 0.085 * min(max(map(len, labels)), _LONGEST_LEGEND)
    with _figure(max(4.6 * len(panels[0]), legend_width), 3 * len(panels) + 0.25 * len(labels)) as figure:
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
            lines.values(),
            [_label(label, _LONGEST_LEGEND) for label in lines],
            loc="outside lower center",
            frameon=False,
        )
        return _render(figure)


def _label(text: str, longest: int = _LONGEST_LABEL) -> str:
    """Paths differ most at their ends, so the middle goes."""
    text, head = printable(text), longest // 3
    return text if len(text) <= longest else f"{text[:head]}…{text[head + 1 - longest :]}"


@contextlib.contextmanager
def _figure(width: float, height: float) -> Iterator[Figure]:
    with _DRAWING, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # In SVG, the viewer's fonts draw the text.
        yield Figure((width, height), layout="constrained")


def _render(figure: Figure) -> Plot:
    """Without dates, the same plot gives the same bytes."""
    svg, pdf = io.StringIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": _CREATOR})
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Creator": _CREATOR})
    return Plot(svg.getvalue(), pdf.getvalue())
