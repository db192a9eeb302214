"""Goat 'n' Goat, by Hisashi Hayashi (OKAZU brand, 2019): stack goats in rising order to claim mountains."""

import functools
from typing import Any, ClassVar

import numpy as np

from cabriola.envs.checks import boolean, brief, whole_number
from cabriola.envs.definition import Options
from cabriola.envs.game import Game
from cabriola.envs.goat_n_goat import knowledge, notation, observation, rewards, rules, training
from cabriola.envs.goat_n_goat.cards import (
    ACTIONS,
    COLOURS,
    COPIES,
    DECK_SIZE,
    GOATS,
    HEIGHTS,
    LOWEST_MOUNTAIN,
    MAX_MOUNTAINS,
    STARTING_HANDS,
)
from cabriola.envs.goat_n_goat.drawing.picture import GoatPicture
from cabriola.envs.goat_n_goat.heuristics import afterstates, evaluation, events, features, scripted
from cabriola.envs.goat_n_goat.rewards import SHAPING_PER_GOAT
from cabriola.envs.goat_n_goat.state import DEAL, MAX_PLAYERS, PARTS, STATE
from cabriola.envs.goat_n_goat.wording import GoatWording
from cabriola.envs.jit import Array, Record
from cabriola.envs.kernels import CHANCE, FIRST_FEATURES, MoveFeatures, Rules, SearchHeuristics
from cabriola.envs.layout import ObservationLayout
from cabriola.envs.registry import register_game


@register_game
class GoatNGoat(Game):
    """Goat 'n' Goat for 2 to 5 players. docs/goat_n_goat.md gives its rules and options."""

    name = "goat_n_goat"
    title = "Goat 'n' Goat"
    defaults: ClassVar[Options] = {
        "players": 2,
        "claim_margin": 1,
        "final_round": False,
        "mountains": [3, 4, 5, 6, 7, 8, 9],
    }
    picture = GoatPicture
    wording = GoatWording
    state_type = STATE
    rules = Rules(
        ACTIONS,
        rules.mark_legal,
        knowledge.apply_and_remember,
        rules.chance_weights,
        rules.apply_chance,
        observation.observe,
        rewards.shaping,
        knowledge.redeal,
    )
    foresight = SearchHeuristics(scripted.greedy, evaluation.estimate, evaluation.spread, knowledge.redeal)
    scripted: ClassVar = {"greedy": scripted.greedy, "expert": scripted.expert}
    move_features = features.FEATURES
    choices = features.CHOICES

    def num_distinct_actions(self) -> int:
        return ACTIONS

    def max_chance_outcomes(self) -> int:
        return GOATS

    def max_game_length(self) -> int:
        # In a pass, a goat is taken once at most, then played or discarded, and each play allows one claim.
        return 3 * DECK_SIZE * self._passes

    def check_options(self, options: Options) -> Options:
        return {
            "players": whole_number("players", options["players"], 2, MAX_PLAYERS),
            "claim_margin": whole_number("claim_margin", options["claim_margin"], 0, 1),
            "final_round": boolean("final_round", options["final_round"]),
            "mountains": _checked_mountains(options["mountains"]),
        }

    def lay_out_observation(self, options: Options) -> ObservationLayout:
        return ObservationLayout(PARTS, options["observation"] == "full", players=options["players"])

    def set_up(self, s: Record, options: Options) -> None:
        s.players, s.claim_margin = options["players"], options["claim_margin"]
        s.final_round, s.full = options["final_round"], options["observation"] == "full"
        for value in options["mountains"]:
            s.mountains[:, value - LOWEST_MOUNTAIN] += 1
        s.mountain_copies, s.mountain_total = s.mountains.max(), COLOURS * sum(options["mountains"])
        s.player, s.step, s.passes_left = CHANCE, DEAL, self._passes
        s.deck[:], s.deck_size = COPIES, DECK_SIZE
        self.observation_layout.write_offsets(s.at)

    def worst_total_reward(self, shaped: bool) -> float:
        return -DECK_SIZE - COLOURS * sum(self._options["mountains"]) - shaped * SHAPING_PER_GOAT * DECK_SIZE

    def action_text(self, action: int) -> str:
        return notation.action_text(action)

    def outcome_text(self, outcome: int, position: int) -> str:
        return notation.goat_name(outcome)

    def normal_text(self, text: str) -> str:
        """The goats of a play may come in any order."""
        words = text.casefold().split()
        return " ".join(words[:1] + sorted(words[1:]))

    def why_illegal(self, s: Record, action: int) -> str:
        return notation.why_illegal(s, action)

    def secret_events(self, s: Record, events: list[int], seat: int) -> list[int]:
        first = sum(STARTING_HANDS[:seat])
        return list(range(first, min(first + STARTING_HANDS[seat], len(events))))

    def secret_outcomes(self, s: Record, seat: int) -> list[int]:
        return notation.listed(s.hand[seat] - s.known[seat] + s.shown[seat])

    def hidden_cards(self, records: Array) -> Array:
        """Whole hands: the part that was taken in view of all is still for a network to remember."""
        return records["hand"][:, : self.num_players()].astype(np.int8)

    @functools.cached_property
    def feature_sets(self) -> dict[str, MoveFeatures]:
        return {
            FIRST_FEATURES: self.move_features,
            "events": events.event_features(self.num_players()),
            "v1": afterstates.AFTERSTATES,
        }

    def training_defaults(self) -> dict[str, Any]:
        return training.training_defaults(self.num_players())

    def table_text(self, s: Record, seat: int | None) -> str:
        return notation.table_text(s, seat)

    @property
    def _passes(self) -> int:
        return 1 if self.num_players() == 2 else 2


def _checked_mountains(mountains: Any) -> list[int]:
    if not isinstance(mountains, list | tuple) or not 1 <= len(mountains) <= MAX_MOUNTAINS:
        raise ValueError(f"mountains must be a list of 1 to {MAX_MOUNTAINS} values, not {brief(mountains)}")
    highest = LOWEST_MOUNTAIN + HEIGHTS - 1
    return [whole_number("each of mountains", value, LOWEST_MOUNTAIN, highest) for value in mountains]
