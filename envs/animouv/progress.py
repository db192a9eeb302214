"""How near each card is to a line, and what a move would do to that."""

from cabriola.envs.animouv.geometry import line_distance
from cabriola.envs.jit import Record, inline_kernel
from cabriola.envs.jit.bits import bit_at, lowest_bit, shift_up, without_lowest_bit


@inline_kernel
def completions(s: Record, card: int, place: int) -> int:
    """The cells to which the animal in one of a card's three places can legally move to complete it."""
    animal = s.deck[card, place]
    return 0 if bit_at(s.locked, animal) else s.reach[animal] & s.wanted[card, place]


@inline_kernel
def card_distance(s: Record, card: int) -> int:
    """The fewest steps that would line up a card's animals, were the board otherwise empty and endless."""
    return line_distance(s.cell[s.deck[card, 0]], s.cell[s.deck[card, 1]], s.cell[s.deck[card, 2]])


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
def _partner_cells(s: Record, card: int, animal: int) -> tuple[int, int]:
    """The cells of the two other animals on a card that shows `animal`."""
    a, b, c = s.deck[card, 0], s.deck[card, 1], s.deck[card, 2]
    return s.cell[c if a == animal else a], s.cell[c if b == animal else b]


@inline_kernel
def steps_gained(s: Record, card: int, animal: int, target: int) -> int:
    """How many steps closer to a line a card that shows `animal` gets if that moves to `target`."""
    b, c = _partner_cells(s, card, animal)
    return line_distance(b, c, s.cell[animal]) - line_distance(b, c, target)


@inline_kernel
def changed_distances(s: Record, animal: int, target: int) -> tuple[int, int]:
    """The sets of cards that moving `animal` to `target` brings closer to a line, and takes farther."""
    closer, farther, cards = 0, 0, s.cards_showing[animal]
    while cards:
        card, cards = lowest_bit(cards), without_lowest_bit(cards)
        gain = steps_gained(s, card, animal, target)
        closer |= shift_up(gain > 0, card)
        farther |= shift_up(gain < 0, card)
    return closer, farther
