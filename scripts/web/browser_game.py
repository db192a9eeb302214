"""One game in the browser: what the page may do to it, and what it is told."""

from typing import Any

from cabriola.agents import Agent
from cabriola.envs.drawing.picture import Picture, picture_of
from cabriola.envs.files.text import printable
from cabriola.scripts.save_file import SaveFile
from cabriola.scripts.session import REDEAL_NOTICE, GameSession
from cabriola.training.analysis import opinion_of
from cabriola.training.records.commentary import returns_text

_LOG_LINES = 200
_ADVISED_MOVES = 5


class BrowserGame:
    """The page only ever gets the viewer's picture and moves, and what the whole table knows."""

    def __init__(self, session: GameSession, seats: list[str], version: int) -> None:
        self.session = session
        self.seats = seats
        """Their names on the menu."""
        self.version = version
        """Counts changes, so that a second click or a second tab cannot act on a position that is gone."""
        self._viewer = session.people[0] if session.people else None
        self._covered = False
        self._notice = ""
        self._file = SaveFile()

    @property
    def waiting_for(self) -> str:
        """`move` from the viewer, `agent`, `cover` and then `uncover` between two people, or `nothing`."""
        mover = self.session.state.current_player()
        if self.session.over:
            return "nothing"
        if mover not in self.session.people:
            return "agent"
        if mover == self._viewer:
            return "move"
        return "uncover" if self._covered else "cover"

    # Changes

    def move(self, text: str) -> None:
        """Make the viewer's move, given in the game's notation."""
        self._expect("move")
        self.session.move(self.session.state.string_to_action(text))
        self._changed()

    def move_agent(self) -> None:
        """Let the agent whose turn it is make one move."""
        self._expect("agent")
        self.session.move_agent()
        self._changed()

    def undo(self) -> None:
        """Go back to the viewer's previous decision."""
        self._expect("move")
        redealt = self.session.undo()
        self._changed(REDEAL_NOTICE if redealt else "")

    def hand_over(self) -> None:
        """First cover the table, then show it as the next person sees it."""
        self._expect("cover", "uncover")
        if self._covered:
            self._viewer = self.session.state.current_player()
        self._covered = not self._covered
        self._changed()

    def _expect(self, *allowed: str) -> None:
        if self.session.over:
            raise ValueError("the game is over")
        if self.waiting_for not in allowed:
            raise ValueError(f"not now: the table is waiting for seat {self.session.state.current_player()}")

    def _changed(self, notice: str = "") -> None:
        self.version += 1
        self._notice = notice
        self._file.write(self.session.record)

    # What the page is told

    def view(self) -> dict[str, Any]:
        """Everything that the page shows, as JSON values."""
        session, picture = self.session, self._picture()
        state, my_move = session.state, self.waiting_for == "move"
        headline, instruction = self._prompt(picture)
        return {
            "version": self.version,
            "game": state.game.name,
            "title": state.game.title,
            "seats": self.seats,
            "waiting_for": self.waiting_for,
            "headline": headline,
            "instruction": instruction,
            "notice": self._notice,
            "last_move": picture.last_move(),
            "panels": [] if self._covered else [panel.to_svg() for panel in picture.panels()],
            "moves": [
                {"text": state.action_to_string(action), **picture.gesture(action)._asdict()}
                for action in (state.legal_actions() if my_move else ())
            ],
            "log": session.log[-_LOG_LINES:],
            "rules": list(picture.rules_summary().items()),
            "file": self._file.path and printable(str(self._file.path)),
        }

    def advice(self, agent: Agent) -> dict[str, Any]:
        """The likeliest moves and the value of `agent` for the viewer, and the belief about hidden cards."""
        self._expect("move")
        opinion = opinion_of(agent, self.session.state, len(self.session.log) + 1)
        return {
            "version": self.version,
            "ranking": opinion.ranking[:_ADVISED_MOVES],
            "others": [p for _, p in opinion.ranking[_ADVISED_MOVES:]],
            "value": opinion.value,
            "belief": self._picture().belief(),
        }

    def _picture(self) -> Picture:
        names = ["you" if seat == self._viewer else name for seat, name in enumerate(self.seats)]
        return picture_of(self.session.state, self._viewer, names)

    def _prompt(self, picture: Picture) -> tuple[str, str]:
        state, alone = self.session.state, len(self.session.people) == 1
        mover = state.current_player()
        match self.waiting_for:
            case "move":
                return f"Your turn to {picture.task()}" if alone else picture.status(), picture.instruction()
            case "agent":
                return picture.status(), f"Waiting for {self.seats[mover]}."
            case "cover":
                return picture.status(), f"Hide your cards, then pass the screen to seat {mover}."
            case "uncover":
                return picture.status(), f"Seat {mover}, go on when nobody else is looking."
        headline, winners = picture.status(), picture.state.winners()
        if alone and self._viewer in winners:
            headline = "You win!" if len(winners) == 1 else "You share the win!"
        if state.game.pays_own_returns:
            return headline, f"Returns: {returns_text(state)}."
        return headline, f"Final scores: {', '.join(map(str, state.scores()))}."
