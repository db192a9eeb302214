"""Tricks: each seat is dealt five of 15 numbered cards. The highest card of a trick scores, and leads."""

from typing import ClassVar

import numpy as np

from cabriola.envs import Game, register_game
from cabriola.envs.action_sets import allow
from cabriola.envs.checks import whole_number
from cabriola.envs.jit import kernel, record_type
from cabriola.envs.kernels import CHANCE, TERMINAL, Rules
from cabriola.envs.layout import ObservationLayout, Part, offsets_type, seat_after
from cabriola.envs.memory import local_zeros
from cabriola.envs.rng import weighted

CARDS, HAND, MAX_PLAYERS = 15, 5, 3
DECK = MAX_PLAYERS
HOLDERS = MAX_PLAYERS + 1
NO_CARD = -1

PARTS = (
    Part("hand", (CARDS,), "My cards"),
    Part("played", (CARDS,), "The cards that anyone has played"),
    Part("to_beat", (CARDS,), "The highest card of this trick"),
    Part("scores", ("players",), "Tricks won / 5, mine first"),
)
STATE = record_type(
    players=np.int64,
    player=np.int64,
    score=(np.int64, MAX_PLAYERS),
    holder=(np.int64, CARDS),  # The seat that was dealt each card, or DECK.
    played=(np.int64, CARDS),
    dealt=np.int64,
    moves=np.int64,
    to_beat=np.int64,
    at=offsets_type(PARTS),
)


@kernel
def holds(s, seat, card):
    return s.holder[card] == seat and not s.played[card]


@kernel
def chance_weights(s, out):
    for card in range(CARDS):
        out[card] = s.holder[card] == DECK


@kernel
def apply_chance(s, card):
    s.holder[card] = s.dealt // HAND
    s.dealt += 1
    if s.dealt == HAND * s.players:
        s.player = 0


@kernel
def mark_legal(s, legal):
    for card in range(CARDS):
        if holds(s, s.player, card):
            allow(legal, card)


@kernel
def apply_action(s, card):
    s.played[card] = 1
    s.to_beat = max(s.to_beat, card)
    s.moves += 1
    s.player = seat_after(s.player, 1, s.players)
    if s.moves % s.players == 0:
        winner, s.to_beat = s.holder[s.to_beat], NO_CARD
        s.score[winner] += 1
        s.player = TERMINAL if s.moves == s.dealt else winner


@kernel
def observe(s, seat, out):
    for card in range(CARDS):
        out[int(s.at.hand) + card] = holds(s, seat, card)
        out[int(s.at.played) + card] = s.played[card]
        out[int(s.at.to_beat) + card] = s.to_beat == card
    for place in range(s.players):
        out[int(s.at.scores) + place] = s.score[seat_after(seat, place, s.players)] / HAND


@kernel
def no_shaping(s, card):
    return 0.0


@kernel
def redeal(s, seat, rng):
    """Count the unseen cards of each holder, and hand them out again in those numbers."""
    room = local_zeros(HOLDERS, np.int64)
    for card in range(CARDS):
        room[s.holder[card]] += s.holder[card] != seat and not s.played[card]
    for card in range(CARDS):
        if s.holder[card] != seat and not s.played[card]:
            s.holder[card] = weighted(rng, room)
            room[s.holder[card]] -= 1


@kernel
def thrifty(s, trial, cards, out):
    """Play the lowest card that takes the lead, or else the lowest of all."""
    for i in range(len(cards)):
        out[i] = CARDS * (cards[i] > s.to_beat) - cards[i]


@register_game
class Tricks(Game):
    name = "tricks"
    title = "Tricks"
    defaults: ClassVar = {"players": 2}
    state_type = STATE
    rules = Rules(CARDS, mark_legal, apply_action, chance_weights, apply_chance, observe, no_shaping, redeal)
    scripted: ClassVar = {"greedy": thrifty}

    def num_distinct_actions(self):
        return CARDS

    def max_chance_outcomes(self):
        return CARDS

    def max_game_length(self):
        return HAND * self.num_players()

    def check_options(self, options):
        return {"players": whole_number("players", options["players"], 2, MAX_PLAYERS)}

    def lay_out_observation(self, options):
        return ObservationLayout(PARTS, options["observation"] == "full", players=options["players"])

    def set_up(self, s, options):
        s.players, s.player, s.holder[:], s.to_beat = options["players"], CHANCE, DECK, NO_CARD
        self.observation_layout.write_offsets(s.at)

    def worst_total_reward(self, shaped):
        return -HAND

    def action_text(self, action):
        return f"play {action}"

    def outcome_text(self, outcome, position):
        return f"card {outcome}"

    def secret_events(self, s, events, seat):
        return list(range(HAND * seat, min(HAND * (seat + 1), s.dealt)))

    def secret_outcomes(self, s, seat):
        return np.flatnonzero(s.holder == seat).tolist()

    def table_text(self, s, seat):
        lines = [f"Played: {np.flatnonzero(s.played).tolist()}"]
        lines += [f"To beat: {s.to_beat}"] if s.to_beat != NO_CARD else []
        for other in range(s.players):
            hand = np.flatnonzero((s.holder == other) & (s.played == 0)).tolist()
            lines.append(
                f"Seat {other}: score {s.score[other]}, hand {hand if seat in (None, other) else '?'}"
            )
        return "\n".join(lines)
