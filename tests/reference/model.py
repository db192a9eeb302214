"""What the models have in common."""

import numpy as np

CHANCE, TERMINAL = -1, -4


class Model:
    """A subclass has `player`, `moves`, `chances`, `play`, `draw`, `scores`, `shaping` and `observation`."""

    def __init__(self, players, observation):
        self.seats = range(players)
        self.full = observation == "full"
        self.reached = set()  # The names of the rare branches that this game went through.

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
