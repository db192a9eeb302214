"""Animouv for a reader: the rules, a seat's view, its moves, and the ways in which a reply names one."""

import re
import string
from collections.abc import Iterator

from cabriola.envs.animouv.geometry import ALL_CARDS, ANIMALS, CARDS, MAX_SIDE
from cabriola.envs.animouv.notation import cell_name, locked_animal
from cabriola.envs.animouv.state import NO_CARD
from cabriola.envs.jit import Record
from cabriola.envs.jit.bits import bit_at, count_bits, set_bits
from cabriola.envs.state import State
from cabriola.envs.text.wording import Mention, Wording

_SQUARE = r"[a-z]\d{1,2}"
_PLACE = r"[a-zA-Z]\d{1,2}"
"""A square, or in capitals the square of an animal that the reply names."""
_FILLER = r"(?:and|then|go(?:es)?|(?:move|jump|hop|step|slide)s?|back|up|down|left|right)"
_TO = rf"[\s,:)]{{1,80}}(?:{_FILLER}[\s,]{{1,80}}){{0,4}}to[\s:]{{1,12}}"
_ARROW = r"[ ]{0,3}(?:-{1,2}>?|=?>|\u2192)[ ]{0,3}"
_PATH = re.compile(rf"(?<!\w){_PLACE}(?:(?:{_ARROW}|(?P<in_words>{_TO}))?{_SQUARE})+(?!\w)")
_JUMPED = re.compile(rf"\bover(?:[ ,]{{1,40}}(?:the|and|on|{_PLACE})\b){{1,12}}")


class AnimouvWording(Wording):
    """A move is two squares. A reply may also give the whole chain, or an animal and its target."""

    def rules(self) -> dict[str, str]:
        options = self.game.get_parameters()
        lock = "The animal that has just moved is locked: it cannot move in the very next turn."
        no_lock = "You may take the last move straight back."
        return {
            "Aim": "Your secret card shows three animals. Get them onto three squares in an unbroken line, "
            "across, down or diagonally, in any order. Whoever wins the most cards wins the game.",
            "Your turn": "Move any one animal, on your card or not, along a row or a column, never "
            "diagonally. It either steps to a free square beside it, or jumps. A jump starts beside another "
            "animal, clears the whole unbroken run of animals in that direction, and lands on the free "
            "square right behind it. After a jump it may turn and jump again, but it may not also step. "
            f"Nothing is captured, and you cannot pass. {lock if options['lock_last_moved'] else no_lock}",
            "Winning a card": "After every move, whoever made it, each player whose animals are in line "
            "wins that card, scores a point, and draws another while the pile lasts. A card that is in line "
            "when drawn must wait for the next move. So watch what the others are building. Once the pile "
            "is empty, a player without a card keeps moving, and can only block.",
            "The end": f"The game ends when all {CARDS} cards are won, or after {options['stall_limit']} "
            "moves in a row that win none. Ties share the win.",
        }

    def view(self, state: State, seat: int) -> str:
        s, names = state.record[0], self._names
        placed = {int(s.cell[a]): names[a] for a in range(ANIMALS) if not bit_at(s.unplaced, a)}

        def holding(other: int) -> str:
            if other != seat or s.card[seat] == NO_CARD:
                return "no card" if s.card[other] == NO_CARD else "a secret card"
            animals = sorted(s.deck[s.card[seat]])
            return "the card with " + ", ".join(f"{names[a]} (on {cell_name(s.cell[a])})" for a in animals)

        mine = 0 if s.card[seat] == NO_CARD else 1 << int(s.card[seat])
        lines = [
            f"A square is named by its column, a to {string.ascii_lowercase[s.columns - 1]} from the left, "
            "and its row. A dot is a free square.",
            *(
                f"Row {row + 1}: " + " | ".join(placed.get(row * MAX_SIDE + i, ".") for i in range(s.columns))
                for row in range(s.rows)
            ),
            *(
                f"Seat {other}{' (you)' if other == seat else ''}: "
                f"score {s.score[other]}, holds {holding(other)}"
                for other in range(s.players)
            ),
            f"Cards won so far: {self._cards(s, s.won) or 'none'}",
            f"Cards in the pile or held by others: {self._cards(s, ALL_CARDS & ~s.won & ~mine) or 'none'}",
            f"Cards left in the pile: {count_bits(s.pile)}",
            f"Moves in a row without a card won: {s.stall} of {s.stall_limit}",
        ]
        if (locked := locked_animal(s)) is not None:
            lines.append(f"Locked: {names[locked]} on {cell_name(s.cell[locked])}")
        return "\n".join(lines)

    def moves(self, state: State) -> str:
        seat, by_square, winning = state.current_player(), dict[str, list[str]](), []
        for action in state.legal_actions():
            move = self.game.action_text(action)
            by_square.setdefault(move.partition("-")[0], []).append(move)
            if state.child(action).scores()[seat] > state.scores()[seat]:
                winning.append(move)
        animals = {square: name for name, square in self._squares(state).items()}
        return "\n".join(
            [
                "A move is written as its first and last square, however many jumps it takes.",
                *(f"{animals[square]}: {' '.join(moves)}" for square, moves in by_square.items()),
                f"Of these, the moves that win your card at once: {' '.join(winning) or 'none'}",
            ]
        )

    def move_made(self, state: State, action: int) -> str:
        move, s = self.game.action_text(action), state.record[0]
        (animal,) = (name for name, square in self._squares(state).items() if move.startswith(square))
        won = self._cards(s, state.child(action).record[0].won & ~s.won)
        return f"{move} with the {animal}" + (f", completing {won}" if won else "")

    def mentions(self, state: State, text: str) -> Iterator[Mention]:
        # Replacements are padded, so that the rest of the text keeps its place.
        for name, square in sorted(self._squares(state).items(), key=lambda each: -len(each[0])):
            text = re.sub(
                rf"(?<!\w){re.escape(name.casefold())}(?!\w)", square.upper().rjust(len(name)), text
            )
        text, previous_end = _JUMPED.sub(lambda found: " " * len(found[0]), text), 0
        for found in _PATH.finditer(text):
            origin, *_, target = re.findall(_PLACE, found[0])
            origins = [origin]
            if found["in_words"]:  # In "the dog passes the fox to f3", either may be the one that moves.
                origins += re.findall(
                    rf"\b{_PLACE}\b", re.split(r"[.!?\n]", text[previous_end : found.start()])[-1]
                )
            yield from (Mention(found.start(), f"{each.lower()}-{target}") for each in origins)
            previous_end = found.end()

    def _cards(self, s: Record, some: int) -> str:
        names = self._names
        return "; ".join("+".join(names[a] for a in sorted(s.deck[card])) for card in set_bits(some))

    @property
    def _names(self) -> list[str]:
        return self.game.get_parameters()["animals"]

    def _squares(self, state: State) -> dict[str, str]:
        return {name: cell_name(cell) for name, cell in zip(self._names, state.record[0].cell, strict=False)}
