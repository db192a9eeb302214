"""Animouv. A square is (row, column)."""

import functools
import itertools

import numpy as np

from reference.model import CHANCE, TERMINAL, Model, marks

CARDS = [[(i + gap) % 12 for gap in gaps] for gaps in [(0, 1, 3), (0, 4, 9)] for i in range(12)]
DIRECTIONS = [(0, 1), (0, -1), (1, 0), (-1, 0)]
LINES = [(0, 1), (1, 0), (1, 1), (1, -1)]


def name(square):
    return "abcdefgh"[square[1]] + str(square[0] + 1)


def squares_of(move):
    return [(int(text[1]) - 1, "abcdefgh".index(text[0])) for text in move.split("-")]


def shifted(square, direction):
    return square[0] + direction[0], square[1] + direction[1]


def in_line(squares):
    a, b, c = sorted(squares)
    direction = b[0] - a[0], b[1] - a[1]
    return direction in LINES and shifted(b, direction) == c


@functools.cache
def distance_to_line(*squares):
    """The fewest steps to a line on an empty, endless board."""
    totals = []
    for (down, right), order in itertools.product(LINES, itertools.permutations(squares)):
        # Where each token would like the line to start. The median suits them best.
        rows = [row - i * down for i, (row, _) in enumerate(order)]
        columns = [column - i * right for i, (_, column) in enumerate(order)]
        totals.append(max(rows) - min(rows) + max(columns) - min(columns))
    return min(totals)


class AnimouvModel(Model):
    def __init__(self, players, board, stall_limit, lock_last_moved, cards, animals, observation):
        super().__init__(players, observation)
        self.shape = len(board), len(board[0])
        self.board = set(np.ndindex(self.shape))
        self.grey = [(row, column) for row, column in sorted(self.board) if board[row][column] == "#"]
        self.stall_limit, self.stall = stall_limit, 0
        self.cards, self.names = cards, animals
        self.locks, self.locked = lock_last_moved, None
        self.at = {}
        self.pile = set(range(24))
        self.card, self.drawn_at = [None] * players, {}
        self.won = [[] for _ in self.seats]
        self.drawers = list(self.seats)
        self.turn = 0
        self.last_move = [None] * players
        self.ruled_out = [set() for _ in self.seats]
        self.clues = np.zeros((players, 4, 24))

    # The rules

    @property
    def player(self):
        if sum(self.scores()) == 24 or self.stall == self.stall_limit:
            return TERMINAL
        return CHANCE if self.drawers else self.turn

    def scores(self):
        return [len(cards) for cards in self.won]

    def chances(self):
        outcomes = set(range(12)) - set(self.at) or self.pile
        return dict.fromkeys(outcomes, 1 / len(outcomes))

    def draw(self, outcome):
        if len(self.at) < 12:
            self.at[outcome] = self.grey[len(self.at)]
            if len(self.at) == 12:
                self.update_reach()
            return
        seat = self.drawers.pop(0)
        self.card[seat], self.drawn_at[seat] = outcome, len(self.history)
        self.pile.remove(outcome)
        if self.aligned(outcome):
            self.reached.add("aligned when drawn")

    def moves(self):
        free = self.at.keys() - {self.locked}
        return {f"{name(self.at[animal])}-{name(end)}" for animal in free for end in self.reach[animal]}

    def hops(self, square, others):
        """Where one step leads, and where one jump does."""
        steps, jumps = set(), set()
        for direction in DIRECTIONS:
            end = beside = shifted(square, direction)
            while end in others:
                end = shifted(end, direction)
            if end in self.board:
                (steps if end == beside else jumps).add(end)
        return steps, jumps

    def distances(self, start):
        """For each square that the token on `start` can move to, the fewest hops that it takes."""
        others = set(self.at.values()) - {start}
        hops, queue = {start: 0}, [start]
        for square in queue:
            for end in self.hops(square, others)[1] - hops.keys():
                hops[end] = hops[square] + 1
                queue.append(end)
        del hops[start]
        return hops | dict.fromkeys(self.hops(start, others)[0], 1)

    def update_reach(self):
        self.reach = {animal: self.distances(square) for animal, square in self.at.items()}
        self.near = [self.aligned(card) or bool(self.finishes(card)) for card in range(24)]
        self.ready = [self.aligned(card) or bool(self.completions(card)) for card in range(24)]
        if self.near != self.ready:
            self.reached.add("only the locked token could finish")

    def aligned(self, card):
        return in_line(self.at[animal] for animal in self.cards[card])

    def after(self, move):
        start, end = squares_of(move)
        return {animal: end if square == start else square for animal, square in self.at.items()}

    def play(self, move):
        mover, was_near, was_ready = self.turn, self.near, self.ready
        gains = [self.gain(card, move) for card in range(24)]
        self.at = self.after(move)
        if self.locks:
            (self.locked,) = (animal for animal, square in self.at.items() if square == squares_of(move)[1])
        self.update_reach()
        self.last_move[mover] = squares_of(move)
        aligned = {card for card in range(24) if self.aligned(card)}
        for card, gain in enumerate(gains):
            set_up = self.near[card] and not was_near[card]
            passed_up = was_ready[card] and card not in aligned
            self.clues[mover, :, card] += [gain > 0, gain < 0, set_up, passed_up]
        for seat in self.seats:
            self.ruled_out[seat] |= aligned

        winners = [seat for seat in self.seats_from(mover) if self.card[seat] in aligned]
        for seat in winners:
            self.won[seat].append(self.card[seat])
            self.card[seat], self.ruled_out[seat], self.clues[seat] = None, set(), 0
        self.drawers = winners[: len(self.pile)]
        branches = {
            "several winners": len(winners) > 1,
            "locked by a winning move": winners and self.locks,
            "won off turn": set(winners) - {mover},
            "empty pile": winners and not self.pile,
            "too few cards for the winners": 0 < len(self.pile) < len(winners),
            "moved without a card": self.card[mover] is None and mover not in winners,
            "won on the last allowed move": winners and self.stall + 1 == self.stall_limit,
            "all cards won": sum(self.scores()) == 24,
            "stalled": not winners and self.stall + 1 == self.stall_limit,
        }
        self.reached |= {branch for branch, taken in branches.items() if taken}
        self.stall = 0 if winners else self.stall + 1
        self.turn = (mover + 1) % len(self.seats)

    # What a seat sees

    def gain(self, card, move):
        before, after = ([at[animal] for animal in self.cards[card]] for at in (self.at, self.after(move)))
        return distance_to_line(*before) - distance_to_line(*after)

    def shaping(self, move):
        card = self.card[self.turn]
        return 0 if card is None else 0.1 * self.gain(card, move)

    def secrets(self, viewer):
        """For each other seat that holds a card, where in the history it drew it."""
        return {s: [self.drawn_at[s]] for s in self.seats if s != viewer and self.card[s] is not None}

    def completions(self, card):
        """The legal moves of the card's own animals that align it."""
        return [(start, end) for start, end in self.finishes(card) if start != self.at.get(self.locked)]

    def finishes(self, card):
        """The same, were no token locked."""
        found = []
        for animal in self.cards[card]:
            rest = [self.at[other] for other in self.cards[card] if other != animal]
            found += [(self.at[animal], end) for end in self.reach[animal] if in_line([*rest, end])]
        return found

    def publicly_possible(self, seat):
        if self.card[seat] is None:
            return set()
        return set(range(24)).difference(self.ruled_out[seat], *self.won)

    def deals(self, viewer):
        """Every way to give the seats their cards that fits what `viewer` has seen."""
        choices = [
            [card] if seat == viewer or card is None else self.publicly_possible(seat)
            for seat, card in enumerate(self.card)
        ]
        for deal in itertools.product(*choices):
            held = [card for card in deal if card is not None]
            if len(set(held)) == len(held):
                yield deal

    def observation(self, viewer):
        order, card, (rows, columns) = self.seats_from(viewer), self.card[viewer], self.shape
        mine = [] if card is None else [card]
        last = [list(enumerate(self.last_move[seat] or [])) for seat in order]
        parts = {
            "animals": marks((12, *self.shape), [(animal, *square) for animal, square in self.at.items()]),
            "occupied": marks(self.shape, self.at.values()),
            "my_card": marks(24, mine),
            "my_tokens": marks(self.shape, [self.at[animal] for card in mine for animal in self.cards[card]]),
            "won": marks(24, itertools.chain(*self.won)),
            "scores": [len(self.won[seat]) / 24 for seat in order],
            "holding": [self.card[seat] is not None for seat in order],
            "to_move": [seat == self.player for seat in order],
            "pile": [len(self.pile) / 24],
            "stall": [self.stall / self.stall_limit],
            "last_rows": [marks((2, rows), [(i, square[0]) for i, square in ends]) for ends in last],
            "last_columns": [marks((2, columns), [(i, square[1]) for i, square in ends]) for ends in last],
        }
        if self.full:
            moves = [move for card in mine for move in self.completions(card)]
            possible = [set(cards) - {None} for cards in zip(*self.deals(viewer), strict=True)]
            possible[viewer] = self.publicly_possible(viewer)
            parts["completions"] = [marks(self.shape, [move[end] for move in moves]) for end in (0, 1)]
            parts["possible"] = [marks(24, possible[seat]) for seat in order]
            parts["clues"] = np.minimum(self.clues[order] / 16, 1)
        return parts
