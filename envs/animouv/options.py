"""The defaults of Animouv's options, and the checks on a board, a deck and the animals' names."""

import re
from typing import Any

import numpy as np

from cabriola.envs.animouv.geometry import ANIMALS, CARDS, MAX_SIDE
from cabriola.envs.animouv.notation import normal_text
from cabriola.envs.checks import brief, unknown, whole_number

DEFAULT_BOARD = ["......", ".####.", ".#..#.", ".#..#.", ".####.", "......"]
DEFAULT_CARDS = [
    [(i + gap) % ANIMALS for gap in gaps] for gaps in ((0, 1, 3), (0, 4, 9)) for i in range(ANIMALS)
]
DEFAULT_ANIMALS = ["ant", "bee", "cat", "dog", "elk", "fox", "gnu", "hen", "koi", "owl", "pig", "ram"]

MAX_NAME_LENGTH = 40
_NUMBER = re.compile(r"[+-]?[\d_.]+([eE][+-]?\d+)?")


def checked_board(board: Any) -> list[str]:
    """The rows of `board`, which must be a rectangle with twelve grey squares."""
    if not isinstance(board, list | tuple) or not all(isinstance(row, str) for row in board):
        raise ValueError(f"board must be a list of strings, one a row, not {brief(board)}")
    if not 4 <= len(board) <= MAX_SIDE or not 4 <= len(board[0]) <= MAX_SIDE:
        raise ValueError(f"board must have 4 to {MAX_SIDE} squares a side, unlike {brief(board)}")
    if any(len(row) != len(board[0]) for row in board):
        raise ValueError("board must be a rectangle, but its rows differ in length")
    marks = "".join(board)
    if strays := set(marks) - {"#", "."}:
        raise ValueError(f"board may hold only '#' and '.', not {min(strays)!r}")
    if marks.count("#") != ANIMALS:
        raise ValueError(f"board must have exactly {ANIMALS} grey squares ('#'), not {marks.count('#')}")
    return [str(row) for row in board]


def checked_animals(animals: Any) -> list[str]:
    """The names in `animals`, which must be twelve that the notation can tell apart."""
    names: dict[str, str] = {}
    for number, name in enumerate(_listed("animals", animals, ANIMALS, "names")):
        fits = isinstance(name, str) and len(name) <= MAX_NAME_LENGTH and name.isprintable()
        if not fits or not normal_text(name) or _NUMBER.fullmatch(name.strip()):
            raise ValueError(
                f"in animals, name {number} must be 1 to {MAX_NAME_LENGTH} printable characters, "
                f"and no number, not {brief(name)}"
            )
        if (twin := names.get(normal_text(name))) is not None:
            raise ValueError(
                f"animals must differ by more than case, spaces and hyphens, unlike {twin!r} and {name!r}"
            )
        names[normal_text(name)] = str(name)
    return list(names.values())


def checked_cards(cards: Any, animals: list[str]) -> list[list[int]]:
    """The deck `cards` with every animal as a number. A card may also use the names in `animals`."""
    deck: list[list[int]] = []
    first_seen: dict[frozenset[int], int] = {}
    for number, card in enumerate(_listed("cards", cards, CARDS, "cards")):
        try:
            deck.append([_animal_number(animal, animals) for animal in _listed("it", card, 3, "animals")])
            if len(trio := frozenset(deck[-1])) < 3:
                raise ValueError("it shows an animal twice")
            if first_seen.setdefault(trio, number) != number:
                raise ValueError(f"it shows the same animals as card {first_seen[trio]}")
        except ValueError as error:
            raise ValueError(f"in cards, card {number} ({brief(card)}) is wrong: {error}") from None
    return deck


def _listed(name: str, value: Any, count: int, items: str) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(value, list | tuple) or len(value) != count:
        found = f"of {len(value):,}" if isinstance(value, list | tuple) else brief(value)
        raise ValueError(f"{name} must be a list of {count} {items}, not {found}")
    return value


def _animal_number(animal: Any, names: list[str]) -> int:
    if not isinstance(animal, str):
        return whole_number("an animal's number", animal, 0, ANIMALS - 1)
    for number, name in enumerate(names):
        if normal_text(name) == normal_text(animal):
            return number
    raise unknown("animal", animal, names)
