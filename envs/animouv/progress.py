"""How near each card is to a line, and what a move would do to that."""

from cabriola.envs.animouv.geometry import ANIMALS, CARD_ANIMALS, PARTNERS, ROLE_CARDS, ROLES, line_distance
from cabriola.envs.animouv.rules import move_token
from cabriola.envs.jit import Record, inline_kernel
from cabriola.envs.jit.bits import shift_up
from cabriola.envs.jit.lanes import load, store


@inline_kernel
def completions(s: Record, card: int, place: int) -> int:
    """The cells to which the animal in one of a card's three places can move to complete it."""
    animal = CARD_ANIMALS[card, place]
    return s.reach[animal] & s.wanted[3 * (card >= ANIMALS) + place, animal]


@inline_kernel
def card_distance(s: Record, card: int) -> int:
    """The fewest steps that would line up a card's animals, were the board otherwise empty and endless."""
    a, b, c = CARD_ANIMALS[card, 0], CARD_ANIMALS[card, 1], CARD_ANIMALS[card, 2]
    return line_distance(s.cell[a], s.cell[b], s.cell[c])


@inline_kernel
def steps_gained(s: Record, animal: int, role: int, target: int) -> int:
    """How many steps closer to a line the card on which `animal` has `role` gets if it moves to `target`."""
    b, c = s.cell[PARTNERS[animal, role, 0]], s.cell[PARTNERS[animal, role, 1]]
    return line_distance(b, c, s.cell[animal]) - line_distance(b, c, target)


@inline_kernel
def changed_distances(s: Record, animal: int, target: int) -> tuple[int, int]:
    """The sets of cards that moving `animal` to `target` brings closer to a line, and takes farther."""
    closer = farther = 0
    for role in range(ROLES):
        gain = steps_gained(s, animal, role, target)
        closer |= shift_up(gain > 0, ROLE_CARDS[animal, role])
        farther |= shift_up(gain < 0, ROLE_CARDS[animal, role])
    return closer, farther


@inline_kernel
def try_move(s: Record, trial: Record, animal: int, target: int) -> None:
    """Give `trial` the tokens of `s` after `animal` moves to the cell `target`. No card is won."""
    trial.occupied = s.occupied
    store(load(s.cell, ANIMALS), trial.cell, 0)
    for role in range(ROLES):
        store(load(s.wanted[role], ANIMALS), trial.wanted[role], 0)
    move_token(trial, animal, target)
