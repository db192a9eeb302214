"""What a player at the table is told about Goat 'n' Goat's options, opponents, moves and deck."""

from cabriola.envs.drawing.picture import Setting, counted, joined
from cabriola.envs.goat_n_goat.cards import (
    FIRST_CLAIM,
    FIRST_DISCARD,
    FIRST_TAKE,
    HEIGHTS,
    LOWEST_MOUNTAIN,
    PASS,
    PLAYS,
    ROW_SIZE,
    VALUES,
)
from cabriola.envs.goat_n_goat.notation import step_of
from cabriola.envs.goat_n_goat.state import DISCARD, PLAY, TAKE
from cabriola.envs.jit import Record

SETTINGS = (
    Setting(
        "claim_margin",
        "A mountain needs a flock",
        {"larger than its value": 1, "as large as its value": 0},
    ),
    Setting(
        "final_round",
        "When the deck is used up",
        {"the game ends": False, "everybody has one more turn": True},
    ),
)

# A test compares each "X wins N% against Y" with the two-player rows in benchmarks/data/.
OPPONENTS = {
    "random": "Easiest. Makes any legal move.",
    "greedy": "Easy. Takes what looks best right now.",
    "expert": "Medium. Plans its whole turn. In two-player games it wins 95% against greedy.",
    "ismcts": "Tries moves out before it picks one. Much weaker than ppo.",
    "ppo": "Hard. A trained network. In two-player games it wins 98% against expert.",
    "search": "Hardest, and slower: ppo looking ahead. In two-player games it wins 60% against ppo.",
    "ppo-v0": "The first trained network. In two-player games, ppo wins 77% against it.",
}

_COLOURS = ("red", "green", "blue")
_LOW_DECK = 2 * ROW_SIZE


def goat_words(goat: int) -> str:
    """A goat's colour and value, such as `red 1`."""
    return f"{_COLOURS[goat // VALUES]} {goat % VALUES + 1}"


def mountain_words(mountain: int) -> str:
    """A mountain's colour and value, such as `blue mountain 9`."""
    return f"{_COLOURS[mountain // HEIGHTS]} mountain {mountain % HEIGHTS + LOWEST_MOUNTAIN}"


def move_words(action: int) -> str:
    """An action in full, such as `play 2 red 1s and a blue 1`."""
    step = step_of(action)
    if step == PLAY:
        value, *counts = PLAYS[action].tolist()
        goats = (
            f"a {colour} {value}" if count == 1 else f"{count} {colour} {value}s"
            for colour, count in zip(_COLOURS, counts, strict=True)
            if count
        )
        return f"play {joined(goats)}"
    if step == TAKE:
        return f"take a {goat_words(action - FIRST_TAKE)}"
    if step == DISCARD:
        return f"discard a {goat_words(action - FIRST_DISCARD)}"
    return "pass" if action == PASS else f"claim the {mountain_words(action - FIRST_CLAIM)}"


def flocks_lost(s: Record, play: int) -> dict[str, int]:
    """The size of each flock, by its colour, that a play turns into penalty cards."""
    value, *counts = PLAYS[play].tolist()
    return {
        name: int(s.flock_size[s.mover, colour])
        for colour, name in enumerate(_COLOURS)
        if counts[colour] and s.flock_top[s.mover, colour] > value
    }


def effects(s: Record, action: int) -> list[str]:
    """What the mover's `action` wins or costs."""
    step = step_of(action)
    if step == PLAY:
        lost = flocks_lost(s, action).items()
        return [f"loses the {colour} flock, which costs {counted(size, 'point')}" for colour, size in lost]
    if step == DISCARD:
        return ["costs 1 point"]
    if step == TAKE or action == PASS:
        return []
    colour, height = divmod(action - FIRST_CLAIM, HEIGHTS)
    return [f"wins {LOWEST_MOUNTAIN + height} points for a flock of {s.flock_size[s.mover, colour]}"]


def may_be_last_turn(s: Record) -> bool:
    """Whether the game can end before the mover's next turn. A turn draws up to `VALUES` goats."""
    if not s.passes_left:
        return True
    return not s.final_round and int(s.deck_size) + _second_deck(s) <= VALUES * int(s.players)


def deck_warning(s: Record) -> str:
    """A sentence about the deck once it is nearly used up, or could be within a round. Otherwise nothing."""
    if not s.passes_left:
        return "The deck is used up, so this is the last round. Only claimed mountains score."
    left, spent = f"The deck is down to {counted(s.deck_size, 'goat')}", _second_deck(s)
    if may_be_last_turn(s):
        more = f", with {spent} more to come" if spent else ""
        return f"{left}{more}, so this may be the last round. Only claimed mountains score."
    if s.deck_size > _LOW_DECK:
        return ""
    if spent:
        return f"{left}. Then the {spent} goats spent on mountains make the last deck."
    end = "everybody has one more turn" if s.final_round else "the game ends"
    return f"{left}. When it runs out {end}, and only claimed mountains score."


def _second_deck(s: Record) -> int:
    """How many spent goats are to be drawn again. Later claims can only add to them."""
    return int(s.discards.sum()) if s.passes_left > 1 else 0
