"""Nash averaging: a ranking that copies of an agent cannot sway."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from cabriola.envs.jit import Array


def nash_mixture(payoffs: Array, agents: Sequence[int] | None = None) -> Array:
    """The maximum-entropy Nash equilibrium of a symmetric zero-sum game, as a weight for each row.

    `payoffs[i, j]` is what row i gains against column j. It is antisymmetric, so an equilibrium is a mixture
    that no row gains against.

    Rows with the same number in `agents` are copies of one agent, which differ only by luck, so their payoffs
    are pooled. Copies count once and share their weight, as do agents whose payoffs are all equal.
    Otherwise the entropy would favour them wherever there are several equilibria.
    """
    copies = _shares(np.arange(len(payoffs)) if agents is None else np.array(agents))
    pooled = copies @ payoffs @ copies.T
    pooled = ((pooled - pooled.T) / 2).round(12)  # Rounding errors must not break a tie.
    equals = _shares(pooled)
    distinct = equals.argmax(axis=1)
    return _max_entropy_equilibrium(pooled[np.ix_(distinct, distinct)]) @ equals @ copies


def _shares(items: Array) -> Array:
    """A row for each distinct item, which spreads a weight of 1 evenly over the places where it occurs."""
    kinds = np.unique(items, axis=0, return_inverse=True)[1].ravel()
    members = np.eye(kinds.max() + 1)[:, kinds]
    return members / members.sum(axis=1, keepdims=True)


def _max_entropy_equilibrium(payoffs: Array) -> Array:
    support = _support(payoffs)
    columns = payoffs[:, support]

    def dual(multipliers: Array) -> tuple[float, Array]:
        logits = -multipliers @ columns
        return special.logsumexp(logits), -columns @ special.softmax(logits)

    multipliers = optimize.minimize(
        dual,
        np.zeros(len(payoffs)),
        jac=True,
        method="L-BFGS-B",
        bounds=[(None if used else 0, None) for used in support],
        options={"ftol": 0, "gtol": 1e-10},
    ).x
    mixture = np.zeros(len(payoffs))
    mixture[support] = special.softmax(-multipliers @ columns)
    return mixture


def _support(payoffs: Array) -> Array:
    """The rows that some equilibrium plays.

    By Tucker's theorem there is an equilibrium that plays all of them, and beats every other row.
    """
    count = len(payoffs)
    # Weights of any scale, such that no row gains, and each row's weight and loss add up to at least 1.
    weights = optimize.linprog(
        np.ones(count),
        A_ub=np.vstack([payoffs, payoffs - np.eye(count)]),
        b_ub=np.repeat([0, -1], count),
    ).x
    return weights > 0.5
