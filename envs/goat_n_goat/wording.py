"""Goat 'n' Goat for a reader: the rules, a seat's view, its moves, and how a reply may name one."""

import re
from collections.abc import Iterator

from cabriola.envs.goat_n_goat.cards import COLOURS, HAND_LIMIT, ROW_SIZE, VALUES
from cabriola.envs.goat_n_goat.drawing.words import effects
from cabriola.envs.goat_n_goat.notation import STEP_NAMES, goat_name, listed, mountain_name
from cabriola.envs.goat_n_goat.state import CLAIM, TAKE
from cabriola.envs.jit import Array, Record
from cabriola.envs.state import State
from cabriola.envs.text.wording import Mention, Wording

_COLOURS = ("red", "green", "blue")
_COUNTS = {"a": 1, "one": 1, "both": 2, "two": 2, "three": 3, "four": 4} | {str(n): n for n in range(1, 9)}
_CARD = (
    rf"(?:(?:the|my) +)?(?:({'|'.join(_COUNTS)})(?: *x *| +of +(?:the|my) +| +))?"
    r"(?:(?:goat|mountain) +)?(?:([rgb])|(red|green|blue) +(?:goat +|mountain +)?(?:worth +)?)"
    r"(\d)s?(?: *x *([1-8]))?(?!\w)"
)
_GAP = r"[ ,+&]{1,9}(?:and +)?"
_CARDS = rf"{_CARD}(?:{_GAP}{_CARD})*"
# Words after the last card that add more of them, in a way that is not read.
_ALSO = r"(?:or|plus|as well as|(?:along |together )?with|followed by|(?:and )?(?:then|also))"
_MORE = rf"(?P<more> +twice| *\(? *x *\d|{_GAP}(?:an)?other|{_GAP}all\b|[ ,]{{1,9}}{_ALSO} +{_CARD})?"
_VERB = (
    r"\b(?P<verb>play|tak|discard|claim)(?:e?s?|ing)(?:[\s,]{1,20}(?:card|goat|mountain)s? *:)?[ :\[]{1,9}"
)
_MOVE = re.compile(rf"{_VERB}(?P<cards>{_CARDS}){_MORE}")
_BARE = re.compile(rf"\W*(?P<cards>{_CARDS})\W*")
_PASS = re.compile(r"\bpass(?:ing)?\b(?! +(?:through|of)\b)")


class GoatWording(Wording):
    """A move is a verb and cards. A reply may spell the colours out, count the cards, or give them alone."""

    def rules(self) -> dict[str, str]:
        options = self.game.get_parameters()
        needed = "more goats than" if options["claim_margin"] else "at least as many goats as"
        deck = "deck" if options["players"] == 2 else "second deck"
        second = (
            "" if options["players"] == 2 else "When the deck runs out, the spent goats become a second one. "
        )
        ending = (
            "everybody has one more turn, and then the game ends"
            if options["final_round"]
            else "the game ends"
        )
        return {
            "Aim": "Build flocks of goats and spend them on mountains. Your score is the value of your "
            "mountains, less one for each penalty card. The highest score wins, and ties share the win.",
            "The cards": "Goats and mountains are red, green or blue. Each colour has ten goats of value 1, "
            "eight of 2, five of 3, three of 4 and two of 5. You have one flock of each colour. "
            "A turn has these four steps, and skips any that has nothing to do.",
            "1. Play": "Play one or more goats of one value from your hand, in any colours. Each goes on top "
            "of your flock of its colour. If that flock's top goat is higher, the whole old flock first "
            "becomes penalty cards. An equal value is safe.",
            "2. Take": "Take goats from the row into your hand, one at a time: as many as the value that you "
            "played, however many goats that was.",
            "3. Discard": f"Discard down to {HAND_LIMIT} goats in hand, one at a time. "
            "Each is a penalty card.",
            "4. Claim": f"Claim one mountain, or pass. Your flock of its colour needs {needed} the "
            "mountain's value, whatever the goats' own values: a mountain of 3 needs "
            f"{3 + options['claim_margin']} goats. That spends the whole flock, and the mountain is gone "
            "for the others.",
            "The end": f"After every turn, the row is refilled to {ROW_SIZE} from the deck. {second}"
            f"When a refill takes the last goat of the {deck}, {ending}. "
            "Goats in hands and flocks then count for nothing.",
        }

    def view(self, state: State, seat: int) -> str:
        s = state.record[0]
        lines = [
            "A card is its colour's letter and its value, so G3 is a green 3.",
            f"Mountains on offer: {' '.join(map(mountain_name, listed(s.mountains))) or 'none'}",
            f"Row: {_goats(s.row)}",
            f"Goats in the deck: {s.deck_size}"
            + (", and a second deck is to come" if s.passes_left > 1 else ""),
            f"Goats spent on mountains: {_counted(s.discards)}",
        ]
        if not s.passes_left and not state.is_terminal():
            lines.append(f"Turns left in the final round, this one included: {s.final_turns}")
        for other in range(s.players):
            lines += _seat_lines(s, other, other == seat)
        if state.is_player_node():
            takes = f" (goats still to take: {s.takes_left}; name only one now)" if s.step == TAKE else ""
            lines.append(f"Seat {s.player} is to {STEP_NAMES[s.step]}{takes}.")
        return "\n".join(lines)

    def moves(self, state: State) -> str:
        by_effect: dict[str, list[str]] = {}
        for action in state.legal_actions():
            effect = ", and ".join(effects(state.record[0], action)) or "no points change"
            by_effect.setdefault(effect, []).append(self.game.action_text(action))
        return "\n".join(f"{effect.capitalize()}: {'; '.join(moves)}" for effect, moves in by_effect.items())

    def mentions(self, state: State, text: str) -> Iterator[Mention]:
        step = state.record[0].step
        if len(text) < 200 and (bare := _BARE.fullmatch(text)):
            yield Mention(0, f"{STEP_NAMES[step].split()[0]} {_cards(bare['cards'])}")
        moves = list(_MOVE.finditer(text))
        for found in moves:
            verb = found["verb"].replace("tak", "take")
            yield Mention(found.start(), f"{verb} {_cards(found['cards'])}{found['more'] or ''}")
        if step == CLAIM or not moves:  # At other steps, the word beside a move is an ordinary one.
            yield from (Mention(found.start(), "pass") for found in _PASS.finditer(text))


def _cards(text: str) -> str:
    return " ".join(
        " ".join([f"{letter or colour[0]}{value}"] * _COUNTS.get(before, 1) * int(times or 1))
        for before, letter, colour, value, times in re.findall(_CARD, text)
    )


def _goats(pile: Array) -> str:
    return " ".join(map(goat_name, listed(pile))) or "none"


def _counted(pile: Array) -> str:
    return ", ".join(f"{count} {goat_name(goat)}" for goat, count in enumerate(pile) if count) or "none"


def _seat_lines(s: Record, seat: int, is_mine: bool) -> list[str]:
    flocks = []
    for colour in range(COLOURS):
        values = [str(value + 1) for value in listed(s.flocks[seat, colour * VALUES : (colour + 1) * VALUES])]
        flocks.append(f"{_COLOURS[colour]} (size {len(values)}) {' '.join(values)}".strip())
    hand = _goats(s.hand[seat]) if is_mine else f"{s.hand_size[seat]} goats"
    if not is_mine and s.full and s.known[seat].any():
        all_known = s.known[seat].sum() == s.hand_size[seat]
        hand += f", {'namely' if all_known else 'among them'} {_goats(s.known[seat])}"
    return [
        f"Seat {seat}{' (you)' if is_mine else ''}: score {s.score[seat]}, "
        f"from mountains {s.score[seat] + s.penalties[seat]} and penalty cards {s.penalties[seat]}",
        f"- Hand: {hand}",
        f"- Flocks, bottom to top: {'; '.join(flocks)}",
    ]
