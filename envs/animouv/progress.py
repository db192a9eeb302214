"""How near each card is to a line, and what a move would do to that."""

from cabriola.envs.jit import Record, inline_kernel
from cabriola.envs.jit.bits import bit_at
from cabriola.envs.jit.lanes import Lanes, pack


@inline_kernel
def completions(s: Record, card: int, place: int) -> int:
    """The cells to which the animal in one of a card's three places can legally move to complete it."""
    animal = s.deck[card, place]
    return 0 if bit_at(s.locked, animal) else s.reach[animal] & s.wanted[card, place]


@inline_kernel
def card_distance(s: Record, card: int) -> int:
    """The fewest steps that would line up a card's animals, were the board otherwise empty and endless."""
    return int(s.distance[card])


@inline_kernel
def cells_after(s: Record, card: int, animal: int, target: int) -> tuple[int, int, int]:
    """The cells of a card's three animals once `animal`, which need not be on it, has moved to `target`."""
    a, b, c = s.deck[card, 0], s.deck[card, 1], s.deck[card, 2]
    cell_a, cell_b, cell_c = s.cell[a], s.cell[b], s.cell[c]
    return (
        target if a == animal else cell_a,
        target if b == animal else cell_b,
        target if c == animal else cell_c,
    )


@inline_kernel
def changed_distances(before: Lanes, after: Lanes) -> tuple[int, int]:
    """The sets of cards that got closer to a line, and farther, between two values of `s.distance`."""
    return pack(after < before), pack(after > before)
