"""The one place that turns an ended game into returns, and returns into winners."""

from collections.abc import Callable

from cabriola.envs.jit import Array, Record, kernel
from cabriola.envs.kernels import Rules
from cabriola.envs.memory import fill


def build_write_returns(rules: Rules) -> Callable[[Record, Array], None]:
    """The kernel `(s, out)` that overwrites `out` with each seat's return for a game that has ended."""
    payoffs = rules.payoffs
    if payoffs is None:
        return _highest_score_wins

    @kernel
    def write_payoffs(s: Record, out: Array) -> None:
        fill(out, 0)
        payoffs(s, out)

    return write_payoffs


@kernel
def _highest_score_wins(s: Record, out: Array) -> None:
    """A sole winner gets 1, ties share the win, and the returns add up to 0."""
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
