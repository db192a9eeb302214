"""The few SVG shapes and colours that the pictures are made of.

Nothing here has an id or a style sheet, so any number of pictures can share a page.
"""

from collections.abc import Sequence
from html import escape

FONT = "Roboto, Helvetica, Arial, sans-serif"

INK = "#2f2a26"
MUTED = "#6f665c"
PAPER = "#f6f1e7"
WHITE = "#fffdf8"
EDGE = "#ddd3c1"
SLATE = "#46566b"
ACCENT = "#6d3fc0"
"""Marks the last move."""
GOLD = "#e9a820"
ALARM = "#b3301f"
"""Marks a counter that is about to end the game."""

Value = str | float | None


def element(tag: str, *children: str, **attributes: Value) -> str:
    """`stroke_width=2` becomes `stroke-width="2"`, and an attribute that is `None` is left out."""
    written = "".join(
        f' {name.replace("_", "-")}="{escape(value) if isinstance(value, str) else f"{value:.5g}"}"'
        for name, value in attributes.items()
        if value is not None
    )
    return f"<{tag}{written}>{''.join(children)}</{tag}>" if children else f"<{tag}{written}/>"


def document(width: int, height: int, *children: str, label: str) -> str:
    """A whole SVG document. `label` is what a screen reader says for it."""
    return element(
        "svg",
        *children,
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        font_family=FONT,
        stroke_linecap="round",
        stroke_linejoin="round",
        aria_label=label,
    )


def group(*children: str, **attributes: Value) -> str:
    """Shapes that share some attributes."""
    return element("g", *children, **attributes)


def at(x: float, y: float, *children: str, scale: float = 1) -> str:
    """The shapes scaled, and with their origin moved to (x, y)."""
    return group(*children, transform=f"translate({x:.5g} {y:.5g}) scale({scale:.4g})")


def mirrored(*children: str) -> str:
    """The shapes, and their reflection in the vertical axis."""
    return "".join(children) + group(*children, transform="scale(-1 1)")


def rect(x: float, y: float, width: float, height: float, fill: str, rx: float = 0, **more: Value) -> str:
    """A rectangle from its top left corner, rounded by the radius `rx`. `more` are further attributes."""
    return element("rect", x=x, y=y, width=width, height=height, fill=fill, rx=rx, **more)


def circle(x: float, y: float, r: float, fill: str, **more: Value) -> str:
    """A circle of radius `r` around (x, y)."""
    return element("circle", cx=x, cy=y, r=r, fill=fill, **more)


def ellipse(x: float, y: float, rx: float, ry: float, fill: str, **more: Value) -> str:
    """An ellipse with the radii `rx` and `ry` around (x, y)."""
    return element("ellipse", cx=x, cy=y, rx=rx, ry=ry, fill=fill, **more)


def path(outline: str, fill: str = "none", **more: Value) -> str:
    """A shape whose `outline` is SVG path data."""
    return element("path", d=outline, fill=fill, **more)


def text(
    x: float, y: float, words: str, size: float, fill: str = INK, anchor: str = "start", bold: bool = False
) -> str:
    """A line of escaped text. (x, y) is on its baseline, at the `anchor`: start, middle or end."""
    weight = "bold" if bold else None
    return element(
        "text", escape(words), x=x, y=y, font_size=size, fill=fill, text_anchor=anchor, font_weight=weight
    )


def arriving(route: Sequence[tuple[float, float]], *children: str) -> str:
    """Something that the last move put here. The browser moves it in through these offsets.

    It must not catch a click that is meant for what it passes over, so put it inside a `clickable`.
    """
    return group(*children, data_route=" ".join(f"{x:.5g},{y:.5g}" for x, y in route), pointer_events="none")


def described(label: str, *children: str) -> str:
    """Shapes for which a screen reader says `label`."""
    return group(*children, role="img", aria_label=label)


def clickable(
    key: str,
    label: str,
    outline: tuple[float, float, float, float, float],
    *children: str,
    remark: str | None = None,
) -> str:
    """Something that a `Gesture` can name.

    The outline (x, y, width, height, corner radius) catches clicks, and the browser lights it up. A screen
    reader says `label`, and then `remark`.
    """
    x, y, width, height, corner = outline
    halo = rect(x, y, width, height, "none", corner, pointer_events="all", data_halo="")
    return group(*children, halo, data_click=key, aria_label=label, aria_description=remark)
