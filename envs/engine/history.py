"""The kernel that shows what one seat saw along a history."""

import functools
from collections.abc import Callable

from cabriola.envs.jit import Array, entry_kernel
from cabriola.envs.kernels import Rules


@functools.cache
def build_history_reader(name: str, rules: Rules) -> Callable[[Array, Array, int, Array], int]:
    """Specialise `follow` for one game."""
    apply_action, apply_chance, observe = rules.apply_action, rules.apply_chance, rules.observe

    @entry_kernel(name)
    def follow(state: Array, events: Array, seat: int, observations: Array) -> int:
        """Apply events that are known to be legal, and return how many of them were the seat's decisions.

        What it saw before each goes into the rows of `observations`, which hold zeros, while they last.
        """
        s, count = state[0], 0
        for event in events:
            if s.player == seat:
                if count < len(observations):
                    observe(s, seat, observations[count])
                count += 1
            if event < 0:
                apply_chance(s, ~int(event))
            else:
                apply_action(s, int(event))
        return count

    return follow
