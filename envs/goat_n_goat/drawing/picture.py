"""Goat 'n' Goat as a picture."""

import functools
import itertools

from cabriola.envs.drawing import svg
from cabriola.envs.drawing.picture import ONLOOKER, PANEL_WIDTH, Gesture, Panel, Picture, counted
from cabriola.envs.goat_n_goat.cards import (
    COLOURS,
    DECK_SIZE,
    FIRST_CLAIM,
    FIRST_TAKE,
    HAND_LIMIT,
    HEIGHTS,
    PASS,
    PLAY_PILES,
    ROW_SIZE,
    VALUES,
)
from cabriola.envs.goat_n_goat.drawing import art, words
from cabriola.envs.goat_n_goat.drawing.art import CARD_HEIGHT, CARD_WIDTH, MOUNTAIN_HEIGHT, MOUNTAIN_WIDTH
from cabriola.envs.goat_n_goat.notation import (
    COLOUR_LETTERS,
    action_text,
    goat_name,
    listed,
    mountain_name,
    step_of,
)
from cabriola.envs.goat_n_goat.state import CLAIM, DISCARD, PLAY, TAKE
from cabriola.envs.state import State

_HEIGHT = 480
_GAP = 6
_PLACES = {PLAY: "hand", TAKE: "row", DISCARD: "hand", CLAIM: "mountain"}
_PAST = {"play": "played", "take": "took", "discard": "discarded", "claim": "claimed", "pass": "passed"}


class GoatPicture(Picture):
    """A picture of a Goat 'n' Goat table."""

    settings = words.SETTINGS
    opponents = words.OPPONENTS

    def panels(self) -> list[Panel]:
        middle = self._mountains() + svg.at(0, 210, self._row()) + svg.at(0, 352, self._own_hand())
        seats = self.seats()
        pitch = (_HEIGHT + _GAP) / len(seats)
        boxes = (svg.at(0, i * pitch, self._seat(seat, pitch - _GAP)) for i, seat in enumerate(seats))
        return [
            Panel("The middle", middle, _HEIGHT),
            Panel("The seats", "".join(boxes), _HEIGHT),
        ]

    def task(self) -> str:
        s = self.s
        task = {
            PLAY: "play goats",
            TAKE: f"take {counted(s.takes_left, 'goat')}",
            DISCARD: f"discard {counted(s.hand_size[s.mover] - HAND_LIMIT, 'goat')}",
            CLAIM: "claim a mountain",
        }[s.step]
        return task if s.passes_left else f"{task} (last turn)"

    def last_move(self) -> str:
        moves = [action_text(action).split() for action in self._last_turn]
        deeds = [
            " ".join([_PAST[verb], *(card for move in same for card in move[1:])])
            for verb, same in itertools.groupby(moves, key=lambda move: move[0])
        ]
        return f"Seat {self._last_mover} {', '.join(deeds)}" if deeds else ""

    def instruction(self) -> str:
        passing = (
            ". You may not get another turn" if words.may_be_last_turn(self.s) else " and let the flock grow"
        )
        return {
            PLAY: "Click one or more goats of one value in your hand, then play them.",
            TAKE: f"Click a goat in the row to take it ({self.s.takes_left} to go).",
            DISCARD: f"You may keep {HAND_LIMIT} goats. Click one to discard it for a penalty.",
            CLAIM: f"Click a mountain to claim it, or pass{passing}.",
        }[self.s.step]

    def gesture(self, action: int) -> Gesture:
        step, cards = step_of(action), action_text(action).split()[1:]
        clicks = [f"{_PLACES[step]} {card}" for card in cards]
        if step != PLAY:
            return Gesture(clicks)
        lost = sum(words.flocks_lost(self.s, action).values())
        return Gesture(clicks, True, f"That turns {counted(lost, 'goat')} into penalties." if lost else "")

    def move_words(self, action: int) -> str:
        return words.move_words(action)

    def effects(self, action: int, after: State) -> list[str]:
        return words.effects(self.s, action)

    def stakes(self, action: int) -> list[str]:
        return words.effects(self.s, action)

    def warning(self) -> str:
        return words.deck_warning(self.s)

    def ending(self) -> str:
        again = " for the second time" if self.s.reshuffled and self._second_deck_was_dealt else ""
        final_round = ", and everybody had one more turn" if self.s.final_round else ""
        return f"The deck ran out{again}{final_round}."

    def score_parts(self, seat: int) -> dict[str, int]:
        score, penalties = int(self.s.score[seat]), int(self.s.penalties[seat])
        return {"Mountains": score + penalties, "Penalties": -penalties}

    def rules_summary(self) -> dict[str, str]:
        return super().rules_summary() | {
            "The table": "Red goats carry a diamond, green ones a triangle and blue ones a disc. Goats that "
            "a player was seen to take stay face up in that hand.",
        }

    @functools.cached_property
    def _last_turn(self) -> list[int]:
        """The actions since the latest play, itself included."""
        actions = [event for event in self.state.events if event >= 0]
        plays = [position for position, action in enumerate(actions) if step_of(action) == PLAY]
        return actions[plays[-1] :] if plays else []

    @functools.cached_property
    def _last_mover(self) -> int:
        s = self.s
        return int(s.mover - (s.player >= 0 and s.step == PLAY)) % int(s.players)

    @functools.cached_property
    def _claimed(self) -> list[list[int]]:
        """Each seat's mountains. Only the history knows, and there every turn begins with a play."""
        claimed: list[list[int]] = [[] for _ in range(self.s.players)]
        turn = -1
        for event in self.state.events:
            turn += 0 <= event < FIRST_TAKE
            if FIRST_CLAIM <= event < PASS:
                claimed[turn % len(claimed)].append(event - FIRST_CLAIM)
        return claimed

    @property
    def _second_deck_was_dealt(self) -> bool:
        """It is empty if nobody claimed a mountain in time."""
        return sum(event < 0 for event in self.state.events) > DECK_SIZE

    @property
    def _seat_in_front(self) -> int | None:
        """Whose hand is drawn large: the viewer's, or on the full table the mover's."""
        if self.viewer == ONLOOKER:
            return None
        return int(self.s.mover) if self.viewer is None else self.viewer

    # The middle of the table

    def _mountains(self) -> str:
        parts = [_heading("Mountains")]
        for colour in range(COLOURS):
            y = 24 + colour * (MOUNTAIN_HEIGHT + _GAP)
            parts.append(svg.text(9, y + 46, COLOUR_LETTERS[colour], 17, art.STRONG[colour], "middle", True))
            for height in range(HEIGHTS):
                number = colour * HEIGHTS + height
                key = f"mountain {mountain_name(number)}"
                drawn = art.mountain(number, self.s.mountains[colour, height])
                outline = (-1, -1, MOUNTAIN_WIDTH + 2, MOUNTAIN_HEIGHT + 3, 8)
                parts.append(
                    svg.at(
                        26 + 63 * height, y, svg.clickable(key, words.mountain_words(number), outline, drawn)
                    )
                )
        return "".join(parts)

    def _row(self) -> str:
        s = self.s
        deck = f"{s.deck_size} left in the deck"
        if s.passes_left > 1:
            deck += f", then {s.discards.sum()} discarded"
        cards = [_large_card("row", goat) for goat in listed(s.row)]
        cards += [art.EMPTY_PLACE] * (ROW_SIZE - len(cards))
        return _heading("Row", deck, alarm=bool(self.warning())) + svg.at(2, 26, _fan(cards, PANEL_WIDTH - 4))

    def _own_hand(self) -> str:
        if (seat := self._seat_in_front) is None:
            return _heading("Hand", "hidden, but for goats that all saw taken") + svg.at(
                2, 30, _fan([art.EMPTY_PLACE] * ROW_SIZE, PANEL_WIDTH - 4)
            )
        goats = sorted(listed(self.s.hand[seat]), key=_by_value)
        cards = [_large_card("hand", goat) for goat in goats]
        if self._last_turn and seat == self._last_mover and step_of(self._last_turn[-1]) == TAKE:
            newest = goats.index(self._last_turn[-1] - FIRST_TAKE)
            cards[newest] = _large_card("hand", goats[newest], just_taken=True)
        heading = _heading(f"Hand of seat {seat}", counted(len(goats), "goat"))
        return heading + svg.at(2, 30, _fan(cards, PANEL_WIDTH - 4))

    # The seats

    def _seat(self, seat: int, height: float) -> str:
        s = self.s
        score = str(s.score[seat]).replace("-", "\N{MINUS SIGN}")
        parts = [
            self.seat_box(seat, height),
            svg.text(404, 23, f"penalties {s.penalties[seat]}", 14, svg.MUTED, "end"),
            svg.text(PANEL_WIDTH - 12, 26, score, 24, anchor="end", bold=True),
        ]
        if s.players > 2:  # The mountains share the heading's line.
            parts.append(svg.at(184, 5, self._badges(seat, 132)))
        if s.players > 3:  # Flocks and hand share a line.
            scale = 0.48 if s.players == 5 else 0.56
            y = 30 + (height - 36 - CARD_HEIGHT * scale) / 2
            flocks, hand = self._flocks(seat, 78 / scale), self._hand(seat, 204 / scale)
            return "".join(parts) + svg.at(12, y, flocks, scale=scale) + svg.at(250, y, hand, scale=scale)
        top = 32
        if s.players == 2:
            parts += [
                svg.text(12, 62, "claimed", 14, svg.MUTED),
                svg.at(78, 38, self._badges(seat, 270), scale=1.4),
            ]
            top = 76
        line = (height - top - 4) / 2
        scale = min((line - 10) / CARD_HEIGHT, 0.72)
        rows = {"flocks": self._flocks(seat, 126 / scale), "hand": self._hand(seat, 374 / scale)}
        for index, (label, cards) in enumerate(rows.items()):
            y = top + line * (index + 0.5)
            parts.append(svg.text(12, y + 4, label, 14, svg.MUTED))
            if cards:
                parts.append(svg.at(78, y - CARD_HEIGHT * scale / 2, cards, scale=scale))
            else:
                parts.append(svg.text(78, y + 4, "below the row", 14, svg.MUTED))
        return "".join(parts)

    def _badges(self, seat: int, width: float) -> str:
        """The mountains that a seat has claimed, shrunk if they need more than `width`."""
        mountains, pitch = self._claimed[seat], art.BADGE_WIDTH + 2
        if not mountains:
            return ""
        badges = (svg.at(pitch * i, 0, art.small_mountain(number)) for i, number in enumerate(mountains))
        row = svg.at(0, 0, *badges, scale=min(1, width / (pitch * len(mountains))))
        return svg.described(f"claimed: {', '.join(map(words.mountain_words, mountains))}", row)

    def _flocks(self, seat: int, width: float) -> str:
        played = PLAY_PILES[self._last_turn[0]] if self._last_turn and seat == self._last_mover else None
        parts = []
        for colour in range(COLOURS):
            goats = [goat for goat in listed(self.s.flocks[seat]) if goat // VALUES == colour]
            drawn = art.empty_flock(colour)
            if goats:
                step = min(9, (width - CARD_WIDTH - 62) / len(goats))
                right = step * (len(goats) - 1) + CARD_WIDTH
                drawn = "".join(svg.at(step * i, 0, self._small(goat)) for i, goat in enumerate(goats))
                grew = played is not None and played[goats[-1]]
                if grew and len(self._last_turn) == 1:
                    drawn = svg.arriving([(0, CARD_HEIGHT / 2), (0, 0)], drawn)
                size = f"\N{MULTIPLICATION SIGN}{len(goats)}"
                drawn += svg.text(right + 5, 60, size, 30, svg.ACCENT if grew else svg.INK, bold=True)
                drawn = svg.described(
                    f"flock of {len(goats)}, with {words.goat_words(goats[-1])} on top", drawn
                )
            parts.append(svg.at(colour * width, 0, drawn))
        return "".join(parts)

    def _hand(self, seat: int, width: float) -> str:
        s = self.s
        if seat == self._seat_in_front:
            return ""
        goats = sorted(listed(s.hand[seat] if self.sees(seat) else s.known[seat]), key=_by_value)
        taken = listed(s.last_takes[seat]) if seat == self._last_mover else []
        cards = []
        for goat in goats:
            cards.append(self._small(goat) + art.JUST_MOVED * (goat in taken))
            if goat in taken:
                taken.remove(goat)
        hidden = int(s.hand_size[seat]) - len(goats)
        label = ", ".join([*map(words.goat_words, goats), f"{hidden} hidden"])
        return svg.described(f"hand: {label}", _fan(cards + [art.CARD_BACK] * hidden, width))

    def _small(self, goat: int) -> str:
        return art.large_card(goat) if self.s.players == 2 else art.small_card(goat)


def _by_value(goat: int) -> tuple[int, int]:
    return goat % VALUES, goat


def _heading(title: str, note: str = "", alarm: bool = False) -> str:
    colour = svg.ALARM if alarm else svg.MUTED
    return svg.text(0, 16, title, 15, bold=True) + svg.text(PANEL_WIDTH, 16, note, 14, colour, "end", alarm)


def _large_card(place: str, goat: int, just_taken: bool = False) -> str:
    key = f"{place} {goat_name(goat)}"
    label = f"{words.goat_words(goat)} in the {place}"
    drawn = art.large_card(goat)
    if just_taken:
        drawn = svg.arriving([(0, -CARD_HEIGHT), (0, 0)], drawn)
    return svg.clickable(key, label, (-2, -2, CARD_WIDTH + 4, CARD_HEIGHT + 4, 10), drawn)


def _fan(cards: list[str], width: float) -> str:
    """Side by side if they fit, and otherwise overlapping."""
    step = min(CARD_WIDTH + 8, (width - CARD_WIDTH) / max(len(cards) - 1, 1))
    return "".join(svg.at(step * index, 0, card) for index, card in enumerate(cards))
