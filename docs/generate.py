"""Rewrite the observation table of each game's page from the game's own list of parts.

python docs/generate.py
"""

from pathlib import Path

from cabriola.envs import Game, load_game
from cabriola.envs.registry import game_names

START, END = "<!-- generated: observation -->", "<!-- end of generated -->"


def observation_table(game: Game) -> str:
    layout = game.observation_layout
    basic = load_game(game.name, observation="basic").observation_layout
    lines = ["| Part | Shape | Default slice | Kind | Meaning |", "|---|---|---|---|---|"]
    for part in layout.parts:
        shape, where = " x ".join(map(str, part.shape)), layout.slices[part.name]
        kind = "full" if part.full_only else "both"
        lines.append(f"| `{part.name}` | {shape} | {where.start}:{where.stop} | {kind} | {part.meaning} |")
    lines += ["", f"With the default options, `full` has {layout.size} values and `basic` has {basic.size}."]
    return "\n".join(lines)


def current_pages() -> dict[Path, str]:
    """Each game's page as it should be."""
    pages = {}
    for name in game_names():
        page = Path(__file__).with_name(f"{name}.md")
        if page.exists():  # A game from outside the project has no page here.
            before, rest = page.read_text(encoding="utf-8").split(START)
            pages[page] = f"{before}{START}\n{observation_table(load_game(name))}\n{END}{rest.split(END)[1]}"
    return pages


if __name__ == "__main__":
    for path, text in current_pages().items():
        path.write_text(text, encoding="utf-8")
