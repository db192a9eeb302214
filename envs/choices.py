"""`encoding="choices"`: the legal moves as a short list, with the features of each.

A dense network has to learn each action id apart. It learns a few slots in a meaningful order much sooner.
The moves that don't fit go on further pages, and the action after the last slot turns the page.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cabriola.envs.checks import unknown, whole_number
from cabriola.envs.engine.pages import NO_MOVE, PAGE, write_pages
from cabriola.envs.game import Game
from cabriola.envs.jit import Array
from cabriola.envs.kernels import FIRST_FEATURES, MAX_ACTIONS
from cabriola.envs.layout import ObservationLayout, Part
from cabriola.envs.moves import move_features


class Pages(NamedTuple):
    """One page of choices for each of some positions."""

    observation: Array
    action_mask: Array
    move: Array
    """The game's action behind each slot, or `NO_MOVE`."""


class ChoiceEncoding:
    """Turns the observations and masks of `game` into pages. It reads nothing else, so it leaks no card."""

    def __init__(self, game: Game) -> None:
        if FIRST_FEATURES not in game.feature_sets:
            raise ValueError(f"{game.title} has no move features, which encoding='choices' needs")
        features, choices = game.feature_sets[FIRST_FEATURES], game.choices
        self.game = game
        self.next_page = whole_number("the slots of Choices", choices.slots, 1, MAX_ACTIONS)
        """The action that turns the page. The slots come before it."""

        all_position = features.position_names or _numbered(features.position_size)
        all_move = features.move_names or _numbered(features.move_size)
        position = all_position if choices.position is None else choices.position
        move = all_move if choices.move is None else choices.move
        self._position, self._move = _indices(position, all_position), _indices(move, all_move)
        self._order = _indices([name.removeprefix("-") for name in choices.order], all_move)
        self._signs = np.array([-1 if name.startswith("-") else 1 for name in choices.order], np.float32)
        parts = (
            Part("position", (len(position),), "The position's features", columns=tuple(position)),
            Part("slots", (choices.slots, 1 + len(move)), "Each slot's move", columns=("live", *move)),
            Part("page", (len(PAGE),), "Which page this is", columns=tuple(PAGE)),
        )
        self.layout = ObservationLayout(parts, full=True)

    def show(self, observation: Array, mask: Array, page: Array) -> Pages:
        """The page with each number in `page`, from 0. A seat whose mask is empty gets empty slots."""
        moves, count = move_features(self.game, observation, mask, movers_only=False), len(page)
        pages = Pages(
            np.zeros((count, self.layout.size), np.float32),
            np.zeros((count, self.next_page + 1), np.int8),
            np.full((count, self.next_page), NO_MOVE),
        )
        columns = self._position, self._move, self._order, self._signs
        write_pages(*moves, page, *columns, self.game.new_scratch(), *pages)
        return pages

    def policy(self, observation: Array, mask: Array, ask: Callable[[Array, Array], Array]) -> Array:
        """The probability of each of the game's actions, for a player who goes through the pages.

        `ask(observations, masks)` gives that player's probabilities on a batch of pages.
        """
        policy, rows = np.zeros(mask.shape), np.arange(len(mask))
        reach, page = np.ones(len(mask)), 0
        while len(rows):
            pages = self.show(observation[rows], mask[rows], np.full(len(rows), page))
            odds = reach[:, None] * ask(pages.observation, pages.action_mask)
            row, slot = np.nonzero(pages.move != NO_MOVE)
            policy[rows[row], pages.move[row, slot]] = odds[row, slot]
            turning = odds[:, self.next_page] > 0
            rows, reach, page = rows[turning], odds[turning, self.next_page], page + 1
        return policy


def dead_slot(action: int, mask: Array) -> ValueError:
    """The error for an action that a page's mask rules out."""
    return ValueError(f"illegal action {action}: the live choices are {np.flatnonzero(mask).tolist()}")


def _numbered(size: int) -> tuple[str, ...]:
    return tuple(f"feature_{index}" for index in range(size))


def _indices(names: Sequence[str], known: Sequence[str]) -> Array:
    for name in set(names) - set(known):
        raise unknown("feature in Choices", name, known)
    return np.array([known.index(name) for name in names], np.int64)
