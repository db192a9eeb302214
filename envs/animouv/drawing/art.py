"""The twelve animals as tokens, each 100 across and centred on the origin. No two share an outline."""

import functools
import textwrap

from cabriola.envs.animouv.notation import normal_text, text_width
from cabriola.envs.drawing.svg import INK, circle, ellipse, group, mirrored, path, text

_CREAM = "#fffaf0"
_PINK = "#f3a5ae"
_RED = "#dc3f35"
_YELLOW = "#f8c630"


def _eye(x: float, y: float, r: float = 3.3) -> str:
    return group(circle(x, y, r, INK), circle(x + r / 3, y - r / 3, r / 3, _CREAM), stroke="none")


def _patch(outline: str, fill: str) -> str:
    return path(outline, fill, stroke="none")


def _limb(outline: str, colour: str, width: float) -> str:
    return path(outline, stroke_width=width + 4) + path(outline, stroke=colour, stroke_width=width)


_ANT = (
    path("M-5 8 -15 19 -19 31M0 9 1 21 -2 33M5 8 15 19 20 31", stroke_width=3),
    path("M18 -16Q14 -31 5 -32M25 -16Q23 -27 29 -30", stroke_width=2.6),
    ellipse(-23, 3, 17, 13, "#9c3f2c", transform="rotate(-18 -23 3)"),
    path("M-29 -7Q-22 2 -23 15M-19 -10Q-13 -1 -14 11", stroke_width=1.6),
    ellipse(1, 3, 10, 8.5, "#9c3f2c"),
    circle(22, -5, 13.5, "#b9523a"),
    circle(25, -8, 5.2, _CREAM, stroke="none"),
    _eye(26, -8),
    path("M24 2Q28 3 31 0", stroke_width=1.8),
)
_BEE = (
    path("M-2 -8C-30 -14 -27 -38 -13 -35C-4 -33 0 -20 -2 -8Z", "#e6f5ff"),
    path("M0 -8C-6 -32 8 -42 16 -33C21 -25 11 -14 0 -8Z", "#e6f5ff"),
    path("M-28 4 -41 10 -28 14Z", INK),
    path("M22 -7Q24 -18 32 -20M-7 28 -9 35M7 28 8 35"),
    circle(32, -20, 2, INK),
    ellipse(1, 9, 31, 20, _YELLOW),
    _patch("M-20 -6Q-26 9 -20 24L-12 27Q-18 9 -12 -9ZM-3 -11Q-9 9 -3 29H6Q0 9 6 -11Z", INK),
    _eye(20, 5),
    path("M17 15Q22 19 26 14", stroke_width=1.8),
)
_CAT = (
    mirrored(path("M6 -19 27 -33 30 -4Z", "#8f98a3"), _patch("M15 -18 24 -25 25 -11Z", _PINK)),
    ellipse(0, 5, 32, 26, "#8f98a3"),
    path("M0 -20V-10M-8 -19 -7 -12M8 -19 7 -12", stroke="#555d68", stroke_width=3),
    ellipse(0, 17, 13, 10, _CREAM, stroke="none"),
    mirrored(
        ellipse(13, 1, 6, 5.5, "#d5ec78", stroke_width=1.6),
        ellipse(13, 1, 1.8, 4.4, INK, stroke="none"),
        path("M0 14Q2 22 8 18M19 12 41 8M19 17 39 21", stroke_width=1.8),
    ),
    path("M-4 10H4L0 15Z", _PINK, stroke_width=1.6),
)
_DOG = (
    path("M0 -29C18 -29 24 -18 24 0C24 20 14 27 0 27C-14 27 -24 20 -24 0C-24 -18 -18 -29 0 -29Z", "#e6b877"),
    _patch("M-3 -28H3L6 0C20 8 16 26 0 26C-16 26 -20 8 -6 0Z", _CREAM),
    mirrored(
        path("M15 -27C32 -30 42 -6 39 9C37 20 26 18 24 6C22 -6 22 -16 15 -27Z", "#6f4526"), _eye(12, -7)
    ),
    path("M-6 19V29C-6 38 6 38 6 29V19L0 16Z", "#ec6f7c"),
    ellipse(0, 7, 6, 4, INK),
    mirrored(path("M0 9V15Q5 23 12 16")),
)
_ELK = (
    mirrored(
        _limb("M6 -8C12 -18 30 -14 34 -27M14 -15 10 -35M24 -18 22 -34M29 -20 39 -15", "#f3dfb2", 3.6),
        path("M11 -3Q22 -9 29 -1Q22 8 12 5Z", "#94623a"),
    ),
    path("M0 -11C12 -11 16 -2 14 10L11 30C10 42 -10 42 -11 30L-14 10C-16 -2 -12 -11 0 -11Z", "#a97244"),
    ellipse(0, 30, 11, 9.5, "#ead3b0"),
    ellipse(0, 28, 4.5, 2.8, INK),
    mirrored(_eye(7, 7, 3)),
)
_FOX = (
    mirrored(path("M5 -15 24 -37 29 -4Z", "#ee7a25"), _patch("M14 -16 22.5 -27 24 -11Z", INK)),
    path("M0 -19C20 -19 28 -10 39 7C26 14 12 24 0 35C-12 24 -26 14 -39 7C-28 -10 -20 -19 0 -19Z", "#ee7a25"),
    mirrored(path("M39 7C22 1 6 8 0 35C12 24 26 14 39 7Z", _CREAM), _eye(12, 0)),
    ellipse(0, 31, 4.5, 3.6, INK),
)
_GNU = (
    mirrored(path("M12 -6Q26 -9 33 2Q21 7 12 2Z", "#4c5566")),
    path("M-13 16 -14 35 -7 33 0 44 7 33 14 35 13 16Z", _CREAM),
    path("M0 -22C14 -22 18 -12 16 0L11 22H-11L-16 0C-18 -12 -14 -22 0 -22Z", "#6f7b90"),
    _patch("M-6 -20H6L4 18H-4Z", "#39404d"),
    mirrored(
        path(
            "M1 -24C12 -29 17 -17 26 -18C32 -19 30 -28 26 -35C42 -27 43 -8 27 -8C16 -8 10 -17 1 -15Z",
            "#e4dccb",
        )
    ),
    ellipse(0, 23, 14, 9, "#39404d"),
    mirrored(ellipse(6, 22, 2.6, 1.8, "#b9c1cf", stroke="none"), circle(10, -2, 4.2, _CREAM, stroke="none")),
    mirrored(_eye(10, -2, 2.8)),
)
_HEN = (
    path("M-5 26V37M-10 37H0M7 26V37M2 37H12", stroke="#b86e0c", stroke_width=3),
    path("M7 -23C1 -32 9 -36 12 -31C12 -41 22 -39 21 -31C28 -35 31 -27 24 -21Z", _RED),
    path("M26 -19 38 -14 26 -9Z", _YELLOW),
    path("M25 -10C35 -6 32 4 25 1Z", _RED),
    path(
        "M4 -14C4 -31 28 -30 27 -13C26 -4 30 2 28 11C24 33 -22 35 -29 8C-40 4 -40 -4 -33 -4"
        "C-41 -12 -36 -18 -29 -13C-31 -24 -22 -24 -19 -14C-14 -3 3 -1 4 -14Z",
        _CREAM,
    ),
    path("M-15 7Q-2 3 11 7C12 22 -10 23 -15 7Z", "#ecd2a0"),
    _eye(18, -16, 2.8),
)
_KOI = (
    group(
        path("M-20 0C-26 -12 -34 -18 -42 -17Q-39 -6 -34 0Q-39 6 -42 17C-34 18 -26 12 -20 0Z", "#f9b070"),
        path("M-10 -11Q-10 -24 -13 -27Q6 -28 15 -15ZM2 14Q-1 23 -6 28Q11 28 16 14Z", "#f9b070"),
        path("M-25 0C-10 -22 28 -25 40 0C28 25 -10 22 -25 0Z", _CREAM),
        _patch(
            "M-8 -13Q4 -19 16 -17C18 -2 -2 4 -8 -13ZM-24 0 -17 -7C-6 -4 -2 6 -6 14Q-18 9 -24 0Z", "#ee5a24"
        ),
        _patch("M3 17C2 6 14 5 16 17Z", INK),
        path("M-25 0C-10 -22 28 -25 40 0C28 25 -10 22 -25 0ZM21 -10Q16 1 21 11M38 3Q42 9 38 14"),
        _eye(28, -3, 3),
        transform="rotate(-20)",
    ),
)
_OWL = (
    path(
        "M-25 -33 -11 -27Q0 -30 11 -27L25 -33C27 -20 30 -10 29 6C28 44 -28 44 -29 6C-30 -10 -27 -20 -25 -33Z",
        "#7d5a44",
    ),
    ellipse(0, 18, 16, 15, "#ead3b0", stroke="none"),
    path("M-10 15 -6 19 -2 15M2 15 6 19 10 15M-4 23 0 27 4 23", stroke_width=1.6),
    mirrored(
        path("M28 2Q15 12 19 28"),
        circle(12, -10, 12, _CREAM),
        circle(12, -10, 7.5, _YELLOW, stroke="none"),
        _eye(12, -10, 4.8),
        _limb("M6 34V37M11 33V36", _YELLOW, 2),
    ),
    path("M0 -4 4.5 1 0 9 -4.5 1Z", "#f09a28", stroke_width=1.8),
)
_PIG = (
    circle(0, 4, 31, "#f7b6bf"),
    mirrored(path("M10 -25Q22 -35 35 -27Q37 -15 29 -7Q17 -12 10 -25Z", "#ec8c9c"), _eye(13, -4)),
    ellipse(0, 13, 15, 11, "#ec8c9c"),
    mirrored(ellipse(5.5, 13, 2.4, 4, INK, stroke="none")),
)
_RAM = (
    path("M-17 -14H17C19 6 12 34 0 34C-12 34 -19 6 -17 -14Z", "#5b4d47"),
    mirrored(
        path("M10 -22C24 -36 44 -22 43 -3C42 16 18 17 17 0C17 -6 16 -10 10 -12Z", "#e0ad55"),
        path("M17 0C17 -15 36 -15 35 -2C34 7 25 5 27 -2"),
    ),
    path(
        "M-13 -9A7 7 0 0 1 -15 -22A8 8 0 0 1 -5 -30A7 7 0 0 1 5 -30A8 8 0 0 1 15 -22A7 7 0 0 1 13 -9"
        "A6 6 0 0 1 4 -7A5 5 0 0 1 -4 -7A6 6 0 0 1 -13 -9Z",
        _CREAM,
    ),
    mirrored(circle(8, 5, 4.2, _CREAM, stroke="none"), _eye(8, 5, 2.8)),
    path("M-4 20 0 24 4 20M0 24V28", stroke=_PINK),
)

_DRAWINGS = {
    "ant": ("#f1e3b8", _ANT),
    "bee": ("#a9d8f0", _BEE),
    "cat": ("#fbd5dd", _CAT),
    "dog": ("#bfe3d9", _DOG),
    "elk": ("#8fc394", _ELK),
    "fox": ("#d9ecf7", _FOX),
    "gnu": ("#f7d774", _GNU),
    "hen": ("#f2a873", _HEN),
    "koi": ("#4f9fc4", _KOI),
    "owl": ("#b7aee3", _OWL),
    "pig": ("#d5eba4", _PIG),
    "ram": ("#e58f8a", _RAM),
}

_GROUNDS = [ground for ground, _ in _DRAWINGS.values()]
_NAME_WIDTH = 80


@functools.lru_cache(256)
def token(animal: int, name: str) -> str:
    """The token of an animal with this number and name. One that has no drawing here shows its name."""
    if normal_text(name) in _DRAWINGS:
        ground, shapes = _DRAWINGS[normal_text(name)]
        return group(circle(0, 0, 49, ground, stroke_opacity=0.35), *shapes, stroke=INK, stroke_width=2.2)
    # Words are broken only where they would get too small to read.
    lines = textwrap.wrap(name, min(max(8, len(name) // 3, *map(len, name.split())), 13))
    size = min(fitting_size(max(lines, key=text_width), _NAME_WIDTH, 32), 58 / len(lines))
    top = size * (0.35 - 0.55 * (len(lines) - 1))
    written = (
        text(0, top + 1.1 * size * i, line, size, INK, "middle", bold=True) for i, line in enumerate(lines)
    )
    return circle(0, 0, 49, _GROUNDS[animal], stroke=INK, stroke_width=2.2, stroke_opacity=0.35) + "".join(
        written
    )


def fitting_size(words: str, width: float, largest: float) -> float:
    """The font size, up to `largest`, at which `words` are about `width` wide at most."""
    ems = 0.6 * text_width(words) + 0.3 * sum(letter.isupper() or letter in "mw@%" for letter in words)
    return min(largest, width / max(ems, 1))
