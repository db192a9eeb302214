"""Kuhn poker: three cards, one each, and one round of betting. Copy this file to start a game of your own.

Both seats put in a chip. Then they take turns to pass or to bet one more. Passing after a bet folds, and
otherwise the higher card takes the pot.
"""

import numpy as np

from cabriola.envs import Game, register_game
from cabriola.envs.action_sets import allow
from cabriola.envs.jit import kernel, record_type
from cabriola.envs.kernels import TERMINAL, Rules
from cabriola.envs.layout import ObservationLayout, Part
from cabriola.envs.rng import below

CARDS = ("jack", "queen", "king")
ACTIONS = ("pass", "bet")
PASS, BET = range(2)

STATE = record_type(
    players=np.int64,
    player=np.int64,
    score=(np.int64, 2),  # The chips that a seat has won from the other.
    cards=(np.int64, 2),
    dealt=np.int64,
    actions=(np.int64, 3),
    turns=np.int64,
)


@kernel
def chance_weights(s, out):
    for card in range(3):
        out[card] = s.dealt == 0 or card != s.cards[0]


@kernel
def apply_chance(s, card):
    s.cards[s.dealt] = card
    s.dealt += 1
    if s.dealt == 2:
        s.player = 0


@kernel
def mark_legal(s, legal):
    allow(legal, PASS)
    allow(legal, BET)


@kernel
def apply_action(s, action):
    facing_bet = s.turns > 0 and s.actions[s.turns - 1] == BET
    s.actions[s.turns] = action
    s.turns += 1
    if facing_bet and action == PASS:  # A fold.
        s.score[1 - s.player] = 1
        s.player = TERMINAL
    elif facing_bet or (s.turns == 2 and action == PASS):  # The showdown.
        s.score[0 if s.cards[0] > s.cards[1] else 1] = 2 if facing_bet else 1
        s.player = TERMINAL
    else:
        s.player = 1 - s.player


@kernel
def payoffs(s, out):
    out[0] = s.score[0] - s.score[1]
    out[1] = -out[0]


PARTS = (
    Part("seat", (2,), "My seat"),
    Part("rank", (3,), "My card"),
    Part("actions", (3, 2), "Each turn's action"),
)
SEAT_AT, RANK_AT, ACTIONS_AT = 0, 2, 5


@kernel
def observe(s, seat, out):
    out[SEAT_AT + seat] = 1
    if s.dealt > seat:
        out[RANK_AT + s.cards[seat]] = 1
    for turn in range(s.turns):
        out[ACTIONS_AT + 2 * turn + s.actions[turn]] = 1


@kernel
def redeal(s, seat, rng):
    other = 1 - seat
    if s.player == TERMINAL or s.dealt <= other:  # At the end, another card could change who won.
        return
    s.cards[other] = (s.cards[seat] + 1 + below(rng, 2)) % 3 if s.dealt == 2 else below(rng, 3)


@register_game
class KuhnPoker(Game):
    name = "kuhn_poker"
    title = "Kuhn poker"
    state_type = STATE
    rules = Rules(
        2, mark_legal, apply_action, chance_weights, apply_chance, observe, redeal=redeal, payoffs=payoffs
    )

    def max_chance_outcomes(self):
        return 3

    def max_game_length(self):
        return 3

    def min_utility(self):
        return -2.0

    def max_utility(self):
        return 2.0

    def utility_sum(self):
        return 0.0

    def worst_total_reward(self, shaped):
        return -2.0

    def lay_out_observation(self, options):
        return ObservationLayout(PARTS, full=True)

    def secret_events(self, s, events, seat):
        return [seat] if s.dealt > seat else []

    def secret_outcomes(self, s, seat):
        return [s.cards[seat]] if s.dealt > seat else []

    def action_text(self, action):
        return ACTIONS[action]

    def outcome_text(self, outcome, position):
        return CARDS[outcome]

    def table_text(self, s, seat):
        cards = [CARDS[s.cards[other]] if seat in (None, other) else "?" for other in range(s.dealt)]
        actions = [ACTIONS[action] for action in s.actions[: s.turns]]
        return f"Cards: {', '.join(cards)}\nBetting: {', '.join(actions)}"
