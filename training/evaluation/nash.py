"""Nash averaging: a ranking that copies of an agent cannot sway."""

import numpy as np
from scipy import optimize, special

from cabriola.envs.jit import Array


def nash_mixture(payoffs: Array) -> Array:
    """The maximum-entropy Nash equilibrium of a symmetric zero-sum game, as a weight for each row.

    `payoffs[i, j]` is what row i gains against column j. It is antisymmetric, so an equilibrium is a mixture
    that no row gains against.
    """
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
