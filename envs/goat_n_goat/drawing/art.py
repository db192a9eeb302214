"""The goats and mountains. Each colour also has a shape: a red diamond, a green triangle, a blue disc."""

from cabriola.envs.drawing import svg
from cabriola.envs.goat_n_goat.cards import HEIGHTS, LOWEST_MOUNTAIN, VALUES
from cabriola.envs.goat_n_goat.notation import COLOUR_LETTERS, mountain_name

CARD_WIDTH, CARD_HEIGHT = 70, 98
MOUNTAIN_WIDTH, MOUNTAIN_HEIGHT = 58, 52
BADGE_WIDTH = 22

STRONG = ("#c43d2b", "#27794a", "#2563b5")
PALE = ("#fbdcd2", "#d6edcf", "#d5e6fa")
_SHAPES = ("M0 -11 9 0 0 11 -9 0Z", "M0 -10 10 8H-10Z", "M-9 0A9 9 0 0 0 9 0A9 9 0 0 0 -9 0Z")

_GOAT = svg.group(
    svg.path("M12 -22C10 -32 2 -35 -4 -31C3 -31 6 -27 7 -20Z", "#d9b26a"),
    svg.path("M19 -10 19 -1 14 -9Z", "#d9d0c0"),
    svg.path(
        "M-19 -3 -25 -11 -16 -7Q-6 -8 3 -8L7 -21Q12 -25 16 -21L24 -14Q24 -9 19 -9L14 -10Q15 0 11 6"
        "L11 20H7L5 8Q-3 10 -10 7L-15 12 -14 20H-18L-20 11Q-17 6 -19 -3Z",
        svg.WHITE,
    ),
    svg.path("M8 -19Q2 -21 -2 -17Q3 -14 8 -16", svg.WHITE),
    svg.path("M7.5 19.5H10.5M-17.5 19.5H-14.5", stroke_width=2.6),
    svg.circle(15, -17, 1.3, svg.INK, stroke="none"),
    stroke=svg.INK,
    stroke_width=1.3,
)


def emblem(colour: int, fill: str | None = None) -> str:
    """The SVG of a colour's shape, in that colour unless `fill` gives another."""
    return svg.path(_SHAPES[colour], fill or STRONG[colour])


def _blank(fill: str, **more: svg.Value) -> str:
    return svg.rect(0, 0, CARD_WIDTH, CARD_HEIGHT, fill, 8, **more)


def large_card(goat: int) -> str:
    """The SVG of a goat's card. Its value and shape are on the left, where they show in a fanned hand."""
    colour, value = goat // VALUES, goat % VALUES + 1
    return (
        _blank(PALE[colour], stroke=STRONG[colour], stroke_width=2)
        + svg.path("M0 90Q35 72 70 84V90Q70 98 62 98H8Q0 98 0 90Z", STRONG[colour])
        + svg.at(42, 65, _GOAT, scale=0.95)
        + svg.text(16, 27, str(value), 28, STRONG[colour], "middle", bold=True)
        + svg.at(16, 42, emblem(colour), scale=0.85)
        + svg.text(63, 19, COLOUR_LETTERS[colour], 14, STRONG[colour], "end", bold=True)
    )


def small_card(goat: int) -> str:
    """The SVG of a goat's card, as large as `large_card` but bolder, to be drawn at half scale."""
    colour, value = goat // VALUES, goat % VALUES + 1
    return (
        _blank(STRONG[colour], stroke=svg.WHITE, stroke_width=3)
        + svg.text(21, 44, str(value), 44, svg.WHITE, "middle", bold=True)
        + svg.at(21, 72, emblem(colour, svg.WHITE), scale=1.35)
    )


def empty_flock(colour: int) -> str:
    """The SVG of the dashed outline that stands for an empty flock of a colour."""
    outline = _blank("none", stroke=svg.EDGE, stroke_width=3, stroke_dasharray="8 8")
    return outline + svg.at(CARD_WIDTH / 2, CARD_HEIGHT / 2, emblem(colour, PALE[colour]), scale=2)


def mountain(number: int, copies: int) -> str:
    """The SVG of mountain `number`, taller for a higher value. With no `copies` left, it is an outline."""
    colour, height = divmod(number, HEIGHTS)
    top, middle = 14 - 2 * height, MOUNTAIN_WIDTH / 2
    outline = f"M2 50 13 {top + 14} 17 {top + 16} {middle} {top} 41 {top + 18} 45 {top + 17} 56 50Z"
    value = str(height + LOWEST_MOUNTAIN)
    if not copies:
        ghost = svg.path(outline, stroke=svg.EDGE, stroke_width=1.5, stroke_dasharray="3 4")
        return ghost + svg.text(middle, 46, value, 19, svg.EDGE, "middle", bold=True)
    return (
        svg.path(outline, STRONG[colour], stroke=STRONG[colour], stroke_width=2)
        + svg.path(f"M{middle} {top + 1}l7 10.5 -4 -2 -3 4 -3 -4 -4.5 1.5Z", svg.WHITE)
        + svg.text(middle + 7, 46, value, 20, svg.WHITE, "middle", bold=True)
        + svg.at(middle - 9, 39, emblem(colour, svg.WHITE), scale=0.55)
        + (
            svg.text(58, 12, f"\N{MULTIPLICATION SIGN}{copies}", 13, svg.INK, "end", bold=True)
            if copies > 1
            else ""
        )
    )


def small_mountain(number: int) -> str:
    """The SVG of mountain `number` as a badge that is `BADGE_WIDTH` wide, and fits in a line of text."""
    peak = svg.path(f"M0 24V10L{BADGE_WIDTH / 2} 0 {BADGE_WIDTH} 10V24Z", STRONG[number // HEIGHTS])
    return peak + svg.text(BADGE_WIDTH / 2, 21, mountain_name(number), 12, svg.WHITE, "middle", bold=True)


EMPTY_PLACE = _blank("none", stroke=svg.EDGE, stroke_width=2, stroke_dasharray="6 6")
CARD_BACK = _blank(svg.SLATE, stroke=svg.WHITE, stroke_width=3) + svg.path(
    "M12 66 28 36 38 53 45 44 58 66Z", "#8394ab"
)
JUST_MOVED = svg.rect(8, CARD_HEIGHT + 4, 26, 7, svg.ACCENT, 3.5)
