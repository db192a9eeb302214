"""Goat 'n' Goat. A card is its name, such as "G3", and a pile is a Counter."""

import itertools
from collections import Counter

from reference.model import CHANCE, TERMINAL, Model, marks

COLOURS = "RGB"
COPIES = {f"{colour}{value}": n for colour in COLOURS for value, n in enumerate([10, 8, 5, 3, 2], 1)}
GOATS = list(COPIES)
HAND_SIZES = [3, 4, 4, 5, 5]


def value(card):
    return int(card[1])


def shares(goats):
    counts = Counter(goats)
    return [[counts[goat] / COPIES[goat] for goat in GOATS if goat[0] == colour] for colour in COLOURS]


class GoatModel(Model):
    def __init__(self, players, claim_margin, final_round, mountains, observation):
        super().__init__(players, observation)
        self.claim_margin, self.final_round = claim_margin, final_round
        self.all_mountains = Counter(f"{colour}{height}" for colour in COLOURS for height in mountains)
        self.mountains = self.all_mountains.copy()
        self.deck, self.row, self.discards = Counter(COPIES), Counter(), Counter()
        self.passes_left = 1 if players == 2 else 2
        self.reshuffled = False
        self.hands = [Counter() for _ in self.seats]
        self.known = [Counter() for _ in self.seats]
        self.flocks = [{colour: [] for colour in COLOURS} for _ in self.seats]
        self.claimed, self.penalties = [0] * players, [0] * players
        self.last_play, self.last_takes = [[] for _ in self.seats], [[] for _ in self.seats]
        self.to_deal = [seat for seat in self.seats for _ in range(HAND_SIZES[seat])]
        self.step, self.turn, self.takes_left, self.final_turns = "deal", 0, 0, 0

    # The rules

    @property
    def player(self):
        return {"deal": CHANCE, "refill": CHANCE, "over": TERMINAL}.get(self.step, self.turn)

    def scores(self):
        return [self.claimed[seat] - self.penalties[seat] for seat in self.seats]

    def chances(self):
        return {GOATS.index(goat): n / self.deck.total() for goat, n in self.deck.items()}

    def draw(self, outcome):
        goat = Counter([GOATS[outcome]])
        self.deck -= goat
        (self.hands[self.to_deal.pop(0)] if self.to_deal else self.row).update(goat)
        while self.passes_left and not self.deck:
            self.passes_left -= 1
            if self.passes_left:
                self.reached.add("reshuffle" if self.discards else "nothing to reshuffle")
                self.deck, self.discards, self.reshuffled = self.discards, Counter(), True
        if not self.passes_left:
            self.final_turns = len(self.seats) if self.final_round else 0
            self.next_turn()
        elif self.row.total() == 6:
            self.next_turn()

    def next_turn(self):
        self.turn = 0 if self.step == "deal" else (self.turn + 1) % len(self.seats)
        self.step = "play" if self.passes_left or self.final_turns else "over"

    def claims(self):
        flocks = self.flocks[self.turn]
        return [m for m in self.mountains if len(flocks[m[0]]) >= value(m) + self.claim_margin]

    def moves(self):
        hand = self.hands[self.turn]
        if self.step == "take":
            return {f"take {goat}" for goat in self.row}
        if self.step == "discard":
            return {f"discard {goat}" for goat in hand}
        if self.step == "claim":
            return {"pass", *(f"claim {mountain}" for mountain in self.claims())}
        goats = sorted(hand.elements(), key=GOATS.index)
        groups = [[goat for goat in goats if value(goat) == wanted] for wanted in range(1, 6)]
        return {
            "play " + " ".join(chosen)
            for group in groups
            for count in range(1, len(group) + 1)
            for chosen in itertools.combinations(group, count)
        }

    def play(self, move):
        verb, *cards = move.split()
        seat = self.turn
        flocks = self.flocks[seat]
        if verb in ("play", "discard"):
            self.hands[seat] -= Counter(cards)
            self.known[seat] -= Counter(cards)
        if verb == "play":
            for goat in cards:
                flock = flocks[goat[0]]
                if flock and value(flock[-1]) > value(goat):
                    self.penalties[seat] += len(flock)
                    flock.clear()
                flock.append(goat)
            self.last_play[seat], self.last_takes[seat] = cards, []
            self.takes_left = min(value(cards[0]), self.row.total())
            if self.takes_left < value(cards[0]):
                self.reached.add("short row" if self.row else "empty row")
        elif verb == "take":
            self.row -= Counter(cards)
            self.hands[seat].update(cards)
            self.known[seat].update(cards)
            self.last_takes[seat] += cards
            self.takes_left -= 1
        elif verb == "discard":
            self.penalties[seat] += 1
            self.reached.add("discard")
        elif verb == "claim":
            self.mountains -= Counter(cards)
            self.claimed[seat] += value(cards[0])
            self.discards.update(flocks[cards[0][0]])
            flocks[cards[0][0]].clear()
            if not self.mountains:
                self.reached.add("all mountains claimed")

        if self.takes_left:
            self.step = "take"
        elif self.hands[seat].total() > 8:
            self.step = "discard"
        elif self.step != "claim" and self.claims():
            self.step = "claim"
        elif self.passes_left:
            self.step = "refill"
        else:
            self.final_turns -= 1
            self.next_turn()

    # What a seat sees

    def shaping(self, move):
        verb, *cards = move.split()
        flocks = self.flocks[self.turn]
        if verb == "play":
            toppled = {c for c, v in cards if flocks[c] and value(flocks[c][-1]) > int(v)}
            return 0.5 * (len(cards) - sum(len(flocks[colour]) for colour in toppled))
        return -0.5 * len(flocks[cards[0][0]]) if verb == "claim" else 0

    def secrets(self, viewer):
        """For each other seat, where in the history it was dealt its goats."""
        dealt = [seat for seat in self.seats for _ in range(HAND_SIZES[seat])][: len(self.history)]
        return {s: [i for i, to in enumerate(dealt) if to == s] for s in self.seats if s != viewer}

    def observation(self, viewer):
        order, players = self.seats_from(viewer), len(self.seats)
        flocks = [self.flocks[seat].values() for seat in order]
        most, total = max(self.all_mountains.values()), sum(map(value, self.all_mountains.elements()))
        tops = [[(i, value(flock[-1]) - 1) for i, flock in enumerate(own) if flock] for own in flocks]
        parts = {
            "hand": shares(self.hands[viewer]),
            "row": shares(self.row),
            "discards": shares(self.discards),
            "mountains": [
                [self.mountains[f"{c}{height}"] / most for height in range(3, 10)] for c in COLOURS
            ],
            "step": [self.step == step for step in ("play", "take", "discard", "claim")],
            "takes_left": [self.takes_left / 5],
            "deck_size": [self.deck.total() / 84],
            "passes_left": [self.passes_left / 2],
            "final_turns": [self.final_turns / players],
            "to_move": [seat == self.player for seat in order],
            "hand_sizes": [self.hands[seat].total() / 12 for seat in order],
            "claimed": [self.claimed[seat] / total for seat in order],
            "penalties": [self.penalties[seat] / 84 for seat in order],
            "flock_sizes": [[len(flock) / 28 for flock in own] for own in flocks],
            "flock_tops": [marks((3, 5), own) for own in tops],
            "flocks": [shares(itertools.chain(*own)) for own in flocks],
            "last_play": [shares(self.last_play[seat]) for seat in order],
            "last_takes": [shares(self.last_takes[seat]) for seat in order],
        }
        if self.full:
            unknown = [self.hands[seat] - self.known[seat] for seat in order[1:]]
            parts["known"] = [shares(self.known[seat]) for seat in order]
            parts["unseen"] = shares(sum(unknown, self.deck))
            parts["deck"] = shares(self.deck if self.reshuffled else [])
        return parts
