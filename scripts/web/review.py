"""Stepping through a game that is over, with the analysis that `cabriola analyse` gives."""

import copy
from itertools import islice
from typing import Any

from cabriola.agents import Agent, load_agent
from cabriola.agents.refs import AgentSpec
from cabriola.envs.checks import whole_number
from cabriola.envs.drawing.picture import ONLOOKER
from cabriola.scripts.session import is_over, is_person
from cabriola.scripts.web.advice import advice_view
from cabriola.scripts.web.result import result_of
from cabriola.scripts.web.view import legal_moves, position_view
from cabriola.storage.text import printable
from cabriola.training.analysis import analyse
from cabriola.training.records import GameRecord
from cabriola.training.records.commentary import narrate, seat_name


class Review:
    """The moves of `seat` in `record`, or with `None` everybody's. Positions are those before a move.

    A game that was played to its end is shown face up. One that was resigned never was, and a copy of it may
    still go on. So it shows only what a person in `seat` saw, and nobody else's moves are analysed.
    """

    def __init__(self, record: GameRecord, seat: int | None) -> None:
        if not is_over(record):
            raise ValueError("that game is unfinished, so it cannot be reviewed yet")
        self.record, self.seat = record, seat
        self.face_up = record.state.is_terminal()
        self.names = list(map(printable, record.agents))
        self.people = [seat for seat, name in enumerate(record.agents) if is_person(name)]
        self.open_seats = list(range(len(self.names))) if self.face_up else self.people
        if seat is not None and seat not in self.open_seats:
            raise ValueError("that seat cannot be reviewed in this game")

    def view(self, move: int) -> dict[str, Any]:
        """What the page shows before move number `move`. The number after the last gives the end."""
        moves = self.record.moves
        move = whole_number("move", move, 1, moves + 1)
        lines, states = zip(*islice(narrate(self.record), move + 1), strict=True)
        state, result = states[move - 1], result_of(self.record, self.names) if move > moves else None
        viewer = None if self.face_up else ONLOOKER if self.seat is None else self.seat
        analysable = result is None and self._may_analyse(state.current_player())
        return {
            **position_view(state, viewer, self.names, result),
            "waiting_for": "review",
            "headline": result["headline"] if result else f"Before move {move} of {moves}",
            "instruction": result["reason"] if result else f"Next, {lines[move].partition(' ')[2]}",
            "log": lines[1:move],
            "moves": legal_moves(state) if analysable else [],
            "move": move,
            "last": moves + 1,
            "face_up": self.face_up,
            "people": self.people,
            "open_seats": [[seat, seat_name(seat, self.names)] for seat in self.open_seats],
        }

    def opinion(self, spec: AgentSpec, move: int) -> dict[str, Any]:
        """What the agent `spec` thinks of move number `move`."""
        move = whole_number("move", move, 1, self.record.moves)
        state, _ = next(islice(self.record.decisions(), move - 1, None))
        if not self._may_analyse(state.current_player()):
            raise ValueError("analysing that move would show cards that this game never showed")
        agent = self._load(spec)
        (opinion,) = analyse(self.record, agent, move=move, reveal=True).opinions
        return advice_view(opinion, agent, state, f"seat {opinion.seat}")

    def disputed(self, spec: AgentSpec) -> dict[str, Any]:
        """The moves that the agent `spec` disagrees with most."""
        if self.seat is None and not self.face_up:
            raise ValueError("this game was resigned, so only your own moves can be analysed: pick your seat")
        analysis = analyse(self.record, self._load(spec), seat=self.seat)
        worst = [
            {"move": each.move, "seat": each.seat, "played": each.played, "preferred": each.ranking[0][0]}
            for each in analysis.opinions
        ]
        return {"reviewed": analysis.reviewed, "disputed": analysis.disputed, "worst": worst}

    def _may_analyse(self, mover: int) -> bool:
        return self.face_up or mover == self.seat

    def _load(self, spec: AgentSpec) -> Agent:
        """A copy, since the same object may be playing on another thread."""
        return copy.copy(load_agent(spec, self.record.state.game))
