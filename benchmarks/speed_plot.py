"""The plot of docs/results.md."""

from pathlib import Path

from tables import Row, Tables, cell

_PANELS = {
    "batch": "BatchEnv",
    "threads": "BatchEnv on two threads",
    "aec": "AEC loop",
    "state": "State",
    "train": "Training",
    "search": "ismcts, in simulations",
}
_OURS, _THEIRS = "#1f6f8b", "#c4c4c4"


def draw(path: Path, tables: Tables) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    figure = Figure(figsize=(12, 9), layout="constrained")
    for axes, (name, title) in zip(figure.subplots(3, 2).flat, _PANELS.items(), strict=True):
        rows = [row for row in tables[name] if "without its wrappers" not in row["Peer"]]
        places = range(len(rows))
        ours = axes.barh(
            [at - 0.2 for at in places], [row["Ours, a second"] for row in rows], 0.4, color=_OURS
        )
        theirs = axes.barh(
            [at + 0.2 for at in places], [row["Peer, a second"] for row in rows], 0.4, color=_THEIRS
        )
        axes.bar_label(
            ours, [f"{cell(row['Ratio'])}\N{MULTIPLICATION SIGN}" for row in rows], padding=3, size=8
        )
        axes.bar_label(
            theirs, [row["Peer"].replace("`", "") for row in rows], padding=3, size=8, color="#555"
        )
        axes.set_yticks(places, [_label(row) for row in rows], size=9)
        axes.set_title(title, loc="left", weight="bold")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.margins(x=0.3)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend([ours, theirs], ["Cabriola", "Peer"], loc="outside upper right", ncols=2, frameon=False)
    figure.supxlabel("Steps a second. Each panel has its own scale.", size=10)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=100)


def _label(row: Row) -> str:
    return f"{row['Game']}, {row['Players']}p" + (f", {row['Games']:,} games" if "Games" in row else "")
