"""What the models have in common."""

import numpy as np

CHANCE, TERMINAL = -1, -4


class Model:
    """A subclass adds the rules (`player`, `moves`, `chances`, `play`, `draw`, `scores`) and the views."""

    def __init__(self, players, observation):
        self.seats = range(players)
        self.full = observation == "full"
        self.history = []
        self.reached = set()  # The names of the rare branches that this game went through.

    def apply(self, event):
        """A chance outcome's number, or a move's string."""
        (self.draw if self.player == CHANCE else self.play)(event)
        self.history.append(event)

    def returns(self):
        scores, n = self.scores(), len(self.seats)
        if self.player != TERMINAL:
            return [0.0] * n
        winners = scores.count(max(scores))
        return [(n / winners - 1) / (n - 1) if score == max(scores) else -1 / (n - 1) for score in scores]

    def seats_from(self, seat):
        return [*self.seats[seat:], *self.seats[:seat]]


def marks(shape, places):
    array = np.zeros(shape)
    for place in places:
        array[place] = 1
    return array
