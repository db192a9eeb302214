"""The networks' other primitives as kernels. A `_backward` one passes gradients back through its twin."""

import math

import numpy as np

from cabriola.agents.networks.architectures import LEAST_FORGETTING, LOWEST_LOG_ODDS
from cabriola.envs.jit import Array, entry_kernel, inline_kernel

_ONE = np.float32(1)
_FLOOR = np.float32(LOWEST_LOG_ODDS)


@entry_kernel("networks")
def policy(scores: Array, starts: Array, log_probabilities: Array, values: Array) -> None:
    """Write each move's log-probability among its position's, and add their mean outlook to its value."""
    for i in range(len(values)):
        highest = scores[starts[i], 0]
        for move in range(starts[i], starts[i + 1]):
            highest = max(highest, scores[move, 0])
        odds = outlook = np.float32(0)
        for move in range(starts[i], starts[i + 1]):
            gap = scores[move, 0] - highest
            log_probabilities[move] = _FLOOR if gap < _FLOOR else gap
            weight = np.exp(log_probabilities[move])
            odds, outlook = odds + weight, outlook + weight * scores[move, scores.shape[1] - 1]
        if scores.shape[1] > 1:
            values[i] += outlook / odds
        normaliser = np.log(odds)
        for move in range(starts[i], starts[i + 1]):
            log_probabilities[move] -= normaliser


@entry_kernel("networks")
def policy_backward(
    scores: Array,
    starts: Array,
    probabilities: Array,
    grad_log_probabilities: Array,
    grad_values: Array,
    grad_scores: Array,
) -> None:
    """The mean outlook passes no gradient to the probabilities."""
    for i in range(len(grad_values)):
        summed, highest = np.float32(0), scores[starts[i], 0]
        for move in range(starts[i], starts[i + 1]):
            summed, highest = summed + grad_log_probabilities[move], max(highest, scores[move, 0])
        for move in range(starts[i], starts[i + 1]):
            counts = scores[move, 0] - highest >= _FLOOR
            grad_scores[move, 0] = counts * (grad_log_probabilities[move] - probabilities[move] * summed)
            if scores.shape[1] > 1:
                grad_scores[move, 1] = probabilities[move] * grad_values[i]


@inline_kernel
def _write_scale(forgotten: float) -> np.float32:
    return np.float32(math.sqrt(forgotten + np.float32(LEAST_FORGETTING)))


@entry_kernel("networks")
def cell(forgotten: Array, written: Array, memory: Array, follows: Array, out: Array) -> None:
    """The recurrent cell, one row after another."""
    for i in range(len(out)):
        old = out[i - 1] if follows[i] else memory[i]
        for k in range(out.shape[1]):
            out[i, k] = (_ONE - forgotten[i, k]) * old[k] + _write_scale(forgotten[i, k]) * written[i, k]


@entry_kernel("networks")
def cell_backward(
    forgotten: Array,
    written: Array,
    memory: Array,
    follows: Array,
    out: Array,
    grad_out: Array,
    grad_gates: Array,
) -> None:
    """`grad_gates` has the forget gates, then the write gates. `grad_out` gains what later rows pass back."""
    for i in range(len(out) - 1, -1, -1):
        old = out[i - 1] if follows[i] else memory[i]
        for k in range(out.shape[1]):
            share, scale = forgotten[i, k], _write_scale(forgotten[i, k])
            slope = written[i, k] / (scale + scale) - old[k]
            grad_gates[0, i, k] = grad_out[i, k] * slope * share * (_ONE - share)
            grad_gates[1, i, k] = grad_out[i, k] * scale
        if follows[i]:
            for k in range(out.shape[1]):
                grad_out[i - 1, k] += (_ONE - forgotten[i, k]) * grad_out[i, k]
