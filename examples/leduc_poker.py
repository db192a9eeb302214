"""Leduc poker: two jacks, two queens and two kings, one card each, one on the board, and two betting rounds.

Both seats put in a chip. Seat 0 opens both rounds, and the board's card is dealt between them. A round allows
two raises, of 2 chips in the first and 4 in the second. A pair with the board wins, and else the higher rank.
"""

import numpy as np

from cabriola.envs import Game, register_game
from cabriola.envs.action_sets import allow
from cabriola.envs.jit import kernel, record_type
from cabriola.envs.kernels import CHANCE, TERMINAL, Rules
from cabriola.envs.layout import ObservationLayout, Part, offsets_type
from cabriola.envs.memory import local_zeros
from cabriola.envs.rng import weighted

RANKS, SUITS = ("jack", "queen", "king"), ("spades", "hearts")
DECK = 6  # A card is 2 * rank + suit.
BOARD = 2  # It is the third card dealt.
ACTIONS = ("fold", "call", "raise")
FOLD, CALL, RAISE = range(3)
RAISE_SIZES = (2, 4)
MAX_RAISES, MAX_TURNS = 2, 4  # In one round.
MAX_STAKE = 1 + MAX_RAISES * sum(RAISE_SIZES)

PARTS = (
    Part("seat", (2,), "My seat"),
    Part("rank", (3,), "My card's rank"),
    Part("board", (3,), "The board's rank"),
    Part("pair", (1,), "Whether the two are the same"),
    Part("actions", (2, MAX_TURNS, 3), "Each turn's action, by round"),
    # Suits never matter, but without them two information states would look alike.
    Part("suits", (2,), "My card's suit, and the board's", full_only=True),
)
STATE = record_type(
    players=np.int64,
    player=np.int64,
    score=(np.int64, 2),  # The chips that a seat has won from the other.
    stake=(np.int64, 2),
    cards=(np.int64, 3),
    dealt=np.int64,
    actions=(np.int64, (2, MAX_TURNS)),
    turns=(np.int64, 2),
    raises=np.int64,
    shows_suits=np.int64,
    at=offsets_type(PARTS),
)


@kernel
def chance_weights(s, out):
    for card in range(DECK):
        out[card] = 1
    for place in range(s.dealt):
        out[s.cards[place]] = 0


@kernel
def apply_chance(s, card):
    s.cards[s.dealt] = card
    s.dealt += 1
    if s.dealt >= 2:
        s.player, s.raises = 0, 0


@kernel
def mark_legal(s, legal):
    if s.stake[s.player] < s.stake[1 - s.player]:
        allow(legal, FOLD)
    allow(legal, CALL)
    if s.raises < MAX_RAISES:
        allow(legal, RAISE)


@kernel
def strength(s, seat):
    rank = s.cards[seat] // 2
    return rank + 3 * (rank == s.cards[BOARD] // 2)


@kernel
def apply_action(s, action):
    seat, other, street = s.player, 1 - s.player, s.dealt - 2
    s.actions[street, s.turns[street]] = action
    s.turns[street] += 1
    if action == FOLD:
        s.score[other], s.player = s.stake[seat], TERMINAL
        return
    s.stake[seat] = s.stake[other] + (action == RAISE) * RAISE_SIZES[street]
    s.raises += action == RAISE
    if action == RAISE or s.turns[street] == 1:
        s.player = other
    elif street == 0:
        s.player = CHANCE
    else:
        for each in range(2):
            s.score[each] = s.stake[each] * (strength(s, each) > strength(s, 1 - each))
        s.player = TERMINAL


@kernel
def payoffs(s, out):
    out[0] = s.score[0] - s.score[1]
    out[1] = -out[0]


@kernel
def observe(s, seat, out):
    out[int(s.at.seat) + seat] = 1
    if s.dealt > seat:
        out[int(s.at.rank) + s.cards[seat] // 2] = 1
        if s.shows_suits:
            out[int(s.at.suits)] = s.cards[seat] % 2
    if s.dealt > BOARD:
        out[int(s.at.board) + s.cards[BOARD] // 2] = 1
        out[int(s.at.pair)] = s.cards[seat] // 2 == s.cards[BOARD] // 2
        if s.shows_suits:
            out[int(s.at.suits) + 1] = s.cards[BOARD] % 2
    for street in range(2):
        for turn in range(s.turns[street]):
            out[int(s.at.actions) + 3 * (MAX_TURNS * street + turn) + s.actions[street, turn]] = 1


@kernel
def redeal(s, seat, rng):
    other = 1 - seat
    if s.player == TERMINAL or s.dealt <= other:  # At the end, another card could change who won.
        return
    unseen = local_zeros(DECK, np.int64)
    chance_weights(s, unseen)
    unseen[s.cards[other]] = 1
    s.cards[other] = weighted(rng, unseen)


def card_name(card):
    return f"{RANKS[card // 2]} of {SUITS[card % 2]}"


@register_game
class LeducPoker(Game):
    name = "leduc_poker"
    title = "Leduc poker"
    state_type = STATE
    rules = Rules(
        3, mark_legal, apply_action, chance_weights, apply_chance, observe, redeal=redeal, payoffs=payoffs
    )

    def max_chance_outcomes(self):
        return DECK

    def max_game_length(self):
        return 2 * MAX_TURNS

    def min_utility(self):
        return -float(MAX_STAKE)

    def max_utility(self):
        return float(MAX_STAKE)

    def utility_sum(self):
        return 0.0

    def worst_total_reward(self, shaped):
        return self.min_utility()

    def lay_out_observation(self, options):
        return ObservationLayout(PARTS, options["observation"] == "full")

    def set_up(self, s, options):
        super().set_up(s, options)
        s.stake[:], s.shows_suits = 1, options["observation"] == "full"
        self.observation_layout.write_offsets(s.at)

    def secret_events(self, s, events, seat):
        return [seat] if s.dealt > seat else []

    def secret_outcomes(self, s, seat):
        return [s.cards[seat]] if s.dealt > seat else []

    def hidden_cards(self, records):
        """The same as `secret_outcomes` gives, for many games at once: a privileged critic trains faster."""
        return (records["cards"][:, :2, None] == np.arange(DECK)).view(np.int8)

    def action_text(self, action):
        return ACTIONS[action]

    def outcome_text(self, outcome, position):
        return card_name(outcome)

    def table_text(self, s, seat):
        lines = []
        for other in range(min(s.dealt, 2)):
            card = card_name(s.cards[other]) if seat in (None, other) else "?"
            lines.append(f"Seat {other}: {card}, stake {s.stake[other]}")
        if s.dealt > BOARD:
            lines.append(f"Board: {card_name(s.cards[BOARD])}")
        for street in range(s.dealt - 1):
            actions = [ACTIONS[action] for action in s.actions[street, : s.turns[street]]]
            lines.append(f"Round {street + 1}: {', '.join(actions)}")
        return "\n".join(lines)
