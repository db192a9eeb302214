"""Rewrite every generated block of the README and the docs, and configs/schema.json.

python docs/generate.py

A block lies between the lines `<!-- generated: NAME -->` and `<!-- end of generated -->`. It comes from the
function of that name in `BLOCKS`, or else from the measurements in benchmarks/data/NAME.json.
"""

import json
import re
import sys
from collections.abc import Callable
from itertools import starmap
from pathlib import Path
from typing import Any

import typer

from cabriola.envs import load_game
from cabriola.envs.choices import ChoiceEncoding
from cabriola.scripts.main import app

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "docs"), str(ROOT / "benchmarks")]

import config_reference  # noqa: E402
import tables  # noqa: E402

_BLOCK = re.compile(
    r"^(?P<start><!-- generated: (?P<name>\S+) -->\n)"
    r"(?:(?!<!-- generated).*\n)*?(?P<end><!-- end of generated -->)",
    re.MULTILINE,
)


def observation_table(page: Path) -> str:
    """The parts of the observation, for the game that the page is named after."""
    layout = load_game(page.stem).observation_layout
    basic = load_game(page.stem, observation="basic").observation_layout
    lines = ["| Part | Shape | Default slice | Kind | Meaning |", "|---|---|---|---|---|"]
    for part in layout.parts:
        shape, where = " x ".join(map(str, part.shape)), layout.slices[part.name]
        kind = "full" if part.full_only else "both"
        lines.append(f"| `{part.name}` | {shape} | {where.start}:{where.stop} | {kind} | {part.meaning} |")
    lines += ["", f"With the default options, `full` has {layout.size} values and `basic` has {basic.size}."]
    return "\n".join(lines)


def choices_table(page: Path) -> str:
    """What `encoding="choices"` lists, for the game that the page is named after."""
    game = load_game(page.stem)
    columns = ChoiceEncoding(game).layout.columns
    order = (f"{'lowest' if key[0] == '-' else 'highest'} `{key.lstrip('-')}`" for key in game.choices.order)
    rows = {
        "Slots": str(game.choices.slots),
        "Order": ", then ".join([*order, "lowest action number"]),
        **{f"`{part}`": ", ".join(f"`{name}`" for name in columns[part]) for part in ("position", "slots")},
    }
    return tables.markdown([{"What": what, "Value": value} for what, value in rows.items()])


def commands_help(page: Path) -> str:
    """What `--help` prints for each command."""

    def section(name: str, command: Any) -> str:
        context = command.make_context(f"cabriola {name}", [], resilient_parsing=True, terminal_width=100)
        return f"## {name}\n\n```text\n{command.get_help(context)}\n```"

    return "\n\n".join(starmap(section, typer.main.get_command(app).commands.items()))


def headline_figures(page: Path) -> str:
    """The README's table, picked from the two-player rows of the others."""

    def line(title: str, table: str, column: str, form: str = "{}", **starts: str) -> tables.Row:
        found = {
            row["Game"].removesuffix(", lock"): row[column]
            if isinstance(row[column], str)
            else form.format(row[column])
            for row in tables.read(table)
            if row["Players"] == 2 and all(row[key].startswith(start) for key, start in starts.items())
        }
        return {"": title, **found}

    def ppo(title: str, opponent: str) -> tables.Row:
        return line(f"`ppo` against {title}", "ladder", "Win share, %", Agent="`ppo`", Against=f"`{opponent}")

    def start(title: str, cache: str) -> tables.Row:
        seconds = {
            row["Work"]: row["Now, seconds"] for row in tables.read("startup") if row["Cache"] == cache
        }
        return {"": title} | {
            game.title: f"{seconds[f'`cabriola evaluate {game.name} ppo expert --games 20`']:.1f} s"
            for game in map(load_game, ("animouv", "goat_n_goat"))
        }

    rows = [
        ppo("`greedy`, % won (95% interval)", "greedy"),
        ppo("`expert`, the best scripted player", "expert"),
        ppo("tree search, which it never met in training", "ismcts"),
        line(
            "`ppo` against `ppo-v0` (Animouv has the lock here)", "generations", "Win share, %", Agent="`ppo`"
        ),
        line(
            "`BatchEnv(copy=False)` steps a second on one core",
            "batch",
            "Ours, a second",
            "{:,.0f}",
            Peer="OpenSpiel",
        ),
        line(
            "That speed, relative to an OpenSpiel game of similar size",
            "batch",
            "Ratio",
            "{:.1f}\N{MULTIPLICATION SIGN}",
            Peer="OpenSpiel",
        ),
        line("Training time until an agent draws level with `greedy`", "level", "Seconds", "{:.0f} s"),
        start("The first match of `ppo` and `expert`, which compiles, on two cores", "empty"),
        start("The same 20 games again", "filled"),
    ]
    return tables.markdown(rows)


BLOCKS: dict[str, Callable[[Path], str]] = {
    "choices": choices_table,
    "commands": commands_help,
    "defaults": lambda page: config_reference.defaults_table(),
    "figures": headline_figures,
    "keys": lambda page: config_reference.key_table(),
    "observation": observation_table,
}


def block(name: str, page: Path) -> str:
    if name in BLOCKS:
        return BLOCKS[name](page)
    content = tables.read(name)
    return content if isinstance(content, str) else tables.markdown(content)


def current_page(page: Path) -> str:
    """The page, with each of its blocks as it should be."""
    text, count = _BLOCK.subn(
        lambda found: f"{found['start']}\n{block(found['name'], page)}\n\n{found['end']}",
        page.read_text(encoding="utf-8"),
    )
    if count != len(re.findall(r"(?m)^<!-- generated", text)):
        raise ValueError(f"a block of {page} is not opened or closed as docs/generate.py describes")
    return text


def stale_files() -> dict[Path, str]:
    """The right text of each file that holds something else."""
    current = {page: current_page(page) for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
    current[ROOT / "configs" / "schema.json"] = json.dumps(config_reference.schema(), indent=2) + "\n"
    return {path: text for path, text in current.items() if text != path.read_text(encoding="utf-8")}


if __name__ == "__main__":
    for path, text in stale_files().items():
        path.write_text(text, encoding="utf-8", newline="\n")
        print(f"Rewrote {path.relative_to(ROOT)}")
