"""Animouv, by Martin Nedergaard Andersen (Djeco, 2016): line up the three animals on your secret card."""

import functools
from typing import Any, ClassVar

import numpy as np

from cabriola.envs.animouv import knowledge, notation, observation, rewards, rules, training
from cabriola.envs.animouv.drawing.picture import AnimouvPicture
from cabriola.envs.animouv.geometry import ALL_CARDS, ANIMALS, CARDS, MAX_LINE_DISTANCE, MAX_SIDE
from cabriola.envs.animouv.heuristics import events, evidence, features, scripted, search
from cabriola.envs.animouv.options import (
    DEFAULT_ANIMALS,
    DEFAULT_BOARD,
    DEFAULT_CARDS,
    checked_animals,
    checked_board,
    checked_cards,
)
from cabriola.envs.animouv.rewards import SHAPING_PER_STEP
from cabriola.envs.animouv.state import MAX_PLAYERS, NO_CARD, NO_MOVE, PARTS, STATE
from cabriola.envs.animouv.wording import AnimouvWording
from cabriola.envs.checks import boolean, brief, whole_number
from cabriola.envs.definition import Options
from cabriola.envs.game import Game
from cabriola.envs.jit import Array, Record
from cabriola.envs.jit.bits import bit, bit_at
from cabriola.envs.kernels import CHANCE, FIRST_FEATURES, MoveFeatures, Rules, SearchHeuristics
from cabriola.envs.layout import ObservationLayout
from cabriola.envs.registry import register_game
from cabriola.envs.state import State


@register_game
class Animouv(Game):
    """Animouv for 2 to 4 players. docs/animouv.md gives its rules and options."""

    name = "animouv"
    title = "Animouv"
    defaults: ClassVar[Options] = {
        "players": 2,
        "board": DEFAULT_BOARD,
        "stall_limit": 100,
        "lock_last_moved": False,
        "cards": DEFAULT_CARDS,
        "animals": DEFAULT_ANIMALS,
    }
    encoding_options = portable_options = ("board", "cards")
    picture = AnimouvPicture
    wording = AnimouvWording
    state_type = STATE
    rules = Rules(
        MAX_SIDE**4,
        rules.mark_legal,
        knowledge.apply_and_remember,
        rules.chance_weights,
        rules.apply_chance,
        observation.observe,
        rewards.shaping,
        knowledge.redeal,
        deal_by_belief=search.deal_by_belief,
    )
    foresight = SearchHeuristics(scripted.greedy, search.estimate, search.spread, search.guess_hidden)
    scripted: ClassVar = {
        "greedy": scripted.greedy,
        "expert": scripted.expert,
        "undoer": scripted.undoer,
        "blind": scripted.blind,
    }
    move_features = features.FEATURES
    choices = features.CHOICES

    def num_distinct_actions(self) -> int:
        return self._squares**2

    def max_chance_outcomes(self) -> int:
        return CARDS

    def max_game_length(self) -> int:
        return CARDS * self._options["stall_limit"]

    def check_options(self, options: Options) -> Options:
        animals = checked_animals(options["animals"])
        return {
            "players": whole_number("players", options["players"], 2, MAX_PLAYERS),
            "board": checked_board(options["board"]),
            "stall_limit": whole_number("stall_limit", options["stall_limit"], 1, 10_000),
            "lock_last_moved": boolean("lock_last_moved", options["lock_last_moved"]),
            "cards": checked_cards(options["cards"], animals),
            "animals": animals,
        }

    def lay_out_observation(self, options: Options) -> ObservationLayout:
        full, board = options["observation"] == "full", options["board"]
        return ObservationLayout(
            PARTS, full, players=options["players"], rows=len(board), columns=len(board[0])
        )

    def set_up(self, s: Record, options: Options) -> None:
        s.players, s.stall_limit = options["players"], options["stall_limit"]
        s.rows, s.columns = len(options["board"]), len(options["board"][0])
        s.full = options["observation"] == "full"
        s.lock_last_moved, s.deck[:] = options["lock_last_moved"], options["cards"]
        for card, animals in enumerate(options["cards"]):
            s.cards_showing[animals] |= bit(card)
        for row, marks in enumerate(options["board"]):
            for column, mark in enumerate(marks):
                s.board |= bit(row * MAX_SIDE + column)
                s.empty_grey |= bit(row * MAX_SIDE + column) if mark == "#" else 0
        s.player, s.mover = CHANCE, NO_MOVE
        s.unplaced, s.pile, s.to_draw = bit(ANIMALS) - 1, ALL_CARDS, bit(s.players) - 1
        s.card[:], s.last_from[:], s.last_to[:] = NO_CARD, NO_MOVE, NO_MOVE
        self.observation_layout.write_offsets(s.at)

    def worst_total_reward(self, shaped: bool) -> float:
        own_moves = self.max_game_length() // self.num_players()
        return -CARDS - shaped * (own_moves + 1) * SHAPING_PER_STEP * MAX_LINE_DISTANCE

    def action_text(self, action: int) -> str:
        return "-".join(map(notation.cell_name, self._cells(action)))

    def outcome_text(self, outcome: int, position: int) -> str:
        if position >= ANIMALS:
            return f"card {outcome}"
        return self.animal_names[outcome] if outcome < ANIMALS else f"animal {outcome}"

    def normal_text(self, text: str) -> str:
        return notation.normal_text(text)

    def why_illegal(self, s: Record, action: int) -> str:
        origin, target = self._cells(action)
        start, end = notation.cell_name(origin), notation.cell_name(target)
        if not bit_at(s.occupied, origin):
            return f"there is no token on {start}"
        if (locked := notation.locked_animal(s)) is not None and s.cell[locked] == origin:
            return f"the {self.animal_names[locked]} on {start} has just moved, so it is locked for this turn"
        if bit_at(s.occupied, target):
            return "a move may not end where it began" if origin == target else f"{end} is not free"
        return f"no step or chain of jumps leads from {start} to {end}"

    def secret_events(self, s: Record, events: list[int], seat: int) -> list[int]:
        return [self._position_of_draw(card, events) for card in self.secret_outcomes(s, seat)]

    def secret_outcomes(self, s: Record, seat: int) -> list[int]:
        return [] if s.card[seat] == NO_CARD else [int(s.card[seat])]

    def hidden_cards(self, records: Array) -> Array:
        cards = records["card"][:, : self.num_players(), None]
        return (cards == np.arange(CARDS)).view(np.int8)

    @functools.cached_property
    def feature_sets(self) -> dict[str, MoveFeatures]:
        return {
            FIRST_FEATURES: self.move_features,
            "events": events.event_features(self.num_players()),
            "v1": evidence.evidence_features(self.num_players()),
        }

    def training_defaults(self) -> dict[str, Any]:
        return training.training_defaults(self.num_players(), self._options["lock_last_moved"])

    def table_text(self, s: Record, seat: int | None) -> str:
        return notation.table_text(s, seat, self.animal_names)

    def ending(self, s: Record) -> str:
        return "completed" if s.won == ALL_CARDS else "stalled"

    @functools.cached_property
    def animal_names(self) -> tuple[str, ...]:
        """The option `animals`."""
        return tuple(self._options["animals"])

    def move_path(self, state: State, action: int) -> list[int]:
        """The squares of a shortest way to make a legal move, both ends included."""
        action = whole_number("an action", action, 0, self.num_distinct_actions() - 1)
        if state.game != self or state.is_chance_node() or action not in state.legal_actions():
            raise ValueError(f"{brief(action)} is not a legal move of this game in this state")
        s, (origin, target) = state.record[0], self._cells(action)
        cells = notation.shortest_path(origin, target, s.occupied ^ bit(origin), s.board)
        return [cell // MAX_SIDE * self._columns + cell % MAX_SIDE for cell in cells]

    def _position_of_draw(self, card: int, events: list[int]) -> int:
        """A card is drawn only once, so the position found last time is right if it still holds that draw.

        Asking after every move then searches a history once a card, however long the card is held.
        """
        position = self._positions_found.get(card, len(events))
        if position >= len(events) or events[position] != ~card:
            position = self._positions_found[card] = events.index(~card, ANIMALS)
        return position

    @functools.cached_property
    def _positions_found(self) -> dict[int, int]:
        return {}

    @property
    def _columns(self) -> int:
        return len(self._options["board"][0])

    @property
    def _squares(self) -> int:
        return len(self._options["board"]) * self._columns

    def _cells(self, action: int) -> tuple[int, int]:
        origin, target = divmod(action, self._squares)
        return notation.cell_of(origin, self._columns), notation.cell_of(target, self._columns)
