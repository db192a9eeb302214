"""The one place that turns an ended game into returns, and returns into winners."""

from cabriola.envs.jit import Array, Record, kernel


@kernel
def write_returns(s: Record, out: Array) -> None:
    """The highest score wins, and ties share the win."""
    best = s.score[0]
    for seat in range(s.players):
        best = max(best, s.score[seat])
    winners = 0
    for seat in range(s.players):
        winners += s.score[seat] == best
    for seat in range(s.players):
        share = s.players / winners if s.score[seat] == best else 0.0
        out[seat] = (share - 1) / (s.players - 1)


def win_shares(returns: Array) -> Array:
    """1 for a win, 1/k for a tie among k, and 0 for a loss. Seats are the last axis."""
    winners = returns == returns.max(axis=-1, keepdims=True)
    return winners / winners.sum(axis=-1, keepdims=True)
