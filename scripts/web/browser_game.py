"""One game in the browser: what the page may do to it, and what it is told."""

import secrets
from typing import Any

from cabriola.agents import Agent
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.search import GuidedSearchAgent
from cabriola.envs import State
from cabriola.envs.drawing.picture import ONLOOKER, picture_of
from cabriola.scripts.save_file import SaveFile
from cabriola.scripts.session import REDEAL_NOTICE, GameSession
from cabriola.scripts.web.advice import advice_view
from cabriola.scripts.web.result import result_of
from cabriola.scripts.web.saved_games import key_of
from cabriola.scripts.web.view import legal_moves, position_view
from cabriola.storage.text import printable
from cabriola.training.analysis import opinion_of
from cabriola.training.records.commentary import seat_name


class BrowserGame:
    """The page only ever gets the viewer's picture and moves, and what the whole table knows."""

    def __init__(self, session: GameSession, seats: list[str], file: SaveFile, version: int) -> None:
        self.session, self.file = session, file
        self.seats = seats
        """Their names on the menu."""
        self.id = secrets.token_hex(8)
        """Tells this game from every other, those of an earlier server included."""
        self.version = version
        """Counts changes, so that a second tab cannot act on a position that is gone."""
        self._shared = len(session.people) > 1
        self._viewer = ONLOOKER if self._shared else next(iter(session.people), None)
        self._notice = self._announcement = ""

    @property
    def waiting_for(self) -> str:
        """`move` from the viewer, `agent`, `cover` and then `uncover` between two people, or `nothing`."""
        return self._waiting_for(self._viewer)

    @property
    def saved_as(self) -> str | None:
        """The game's key among the saved games, while a file holds it."""
        return key_of(self.file.path) if self.file.path and self.file.holds_game else None

    # Changes

    def move(self, text: str) -> None:
        """Make the viewer's move, given in the game's notation."""
        self._expect("move")
        before = self.session.state
        self.session.move(before.string_to_action(text))
        self._save(announcement=self._announce_move(before))

    def move_agent(self) -> None:
        """Let the agent whose turn it is make one move."""
        self._expect("agent")
        before = self.session.state
        self.session.move_agent()
        self._save(announcement=self._announce_move(before))

    def undo(self) -> None:
        """Go back to the viewer's previous decision."""
        self._expect("move")
        redealt = self.session.undo()
        self._save(REDEAL_NOTICE if redealt else "")

    def resign(self) -> None:
        """End the game with the viewer's resignation."""
        self._expect("move")
        self.session.resign()
        self._save()

    def cover(self) -> None:
        """Hide the viewer's cards at a shared screen."""
        if not self._shared:
            raise ValueError("cards are hidden only where several people share the screen")
        self._viewer = ONLOOKER
        self._changed()

    def uncover(self) -> None:
        """Show the cards of the person whose turn it is."""
        self._expect("cover", "uncover", "move")  # One tab may be covered while another is not.
        self._viewer = self.session.state.current_player()
        self._changed()

    def catch_up(self) -> None:
        """Take over the moves that another table, such as the terminal, has saved in this game's file."""
        if (later := self.file.read_continuation(self.session.record)) is not None:
            self.session.follow(later)
            if self._shared:
                self._viewer = ONLOOKER
            self._changed()

    def _expect(self, *allowed: str) -> None:
        if self.session.over:
            raise ValueError("the game is over")
        if self.waiting_for not in allowed:
            raise ValueError(f"not now: the table is waiting for seat {self.session.state.current_player()}")

    def _changed(self, notice: str = "", announcement: str = "") -> None:
        self.version += 1
        self._notice, self._announcement = notice, announcement

    def _save(self, notice: str = "", announcement: str = "") -> None:
        self._changed(notice, announcement)
        self._notice = f"{notice} {self.file.write(self.session.record)}".strip()

    def _announce_move(self, before: State) -> str:
        """The move that was made in `before`, as a screen reader should say it."""
        mover, action = before.current_player(), self.session.state.events[before.move_number()]
        return f"{seat_name(mover, self.seats)} chose to {picture_of(before, mover).move_words(action)}"

    # What the page is told

    def view(self, covered: bool = False) -> dict[str, Any]:
        """Everything that the page shows, as JSON values.

        `covered` is for a tab in which nobody has asked for their cards: at a shared screen, it gets none.
        """
        session, state = self.session, self.session.state
        viewer = ONLOOKER if covered and self._shared else self._viewer
        waiting_for = self._waiting_for(viewer)
        names = ["you" if seat == viewer else name for seat, name in enumerate(self.seats)]
        you = None if self._shared else viewer
        result = result_of(session.record, self.seats, you) if session.over else None
        headline, instruction = (
            (result["headline"], result["reason"]) if result else self._prompt(waiting_for)
        )
        return {
            **position_view(state, viewer, names, result),
            "game_id": self.id,
            "version": self.version,
            "options": state.game.get_parameters(),
            "seats": self.seats,
            "mover": state.current_player(),
            "shared": self._shared,
            "covered": viewer == ONLOOKER,
            "waiting_for": waiting_for,
            "headline": headline,
            "instruction": instruction,
            "opening_notice": session.opening_notice,
            "notice": self._notice,
            "announcement": self._announcement,
            "moves": legal_moves(state) if waiting_for == "move" else [],
            "why_no_undo": session.why_no_undo() if waiting_for == "move" else "it is not your turn",
            "log": session.log.copy(),
            "file": self.file.path and printable(str(self.file.path)),
            "saved_as": self.saved_as,
        }

    def advice(self, agent: Agent) -> dict[str, Any]:
        """The likeliest moves and the value of `agent` for the viewer, and the belief about hidden cards."""
        self._expect("move")
        state = self.session.state
        opinion = opinion_of(agent, state, len(self.session.log) + 1)
        picture = picture_of(state, self._viewer)
        learned = agent.learned_belief(state) if isinstance(agent, NetworkAgent | GuidedSearchAgent) else None
        return {
            "version": self.version,
            **advice_view(opinion, agent, state, "you"),
            "belief": picture.belief(learned),
        }

    def _waiting_for(self, viewer: int | None) -> str:
        mover = self.session.state.current_player()
        if self.session.over:
            return "nothing"
        if mover not in self.session.people:
            return "agent"
        if mover == viewer:
            return "move"
        return "uncover" if viewer == ONLOOKER else "cover"

    def _prompt(self, waiting_for: str) -> tuple[str, str]:
        mover = self.session.state.current_player()
        picture = picture_of(self.session.state, mover)
        if waiting_for == "move":
            return (
                picture.status() if self._shared else f"Your turn to {picture.task()}",
                picture.instruction(),
            )
        return picture.status(), {
            "agent": f"Waiting for {self.seats[mover]}.",
            "cover": f"Hide your cards, then pass the screen to seat {mover}.",
            "uncover": "Every secret card is hidden.",
        }[waiting_for]
