"""Moves and results in words. Nothing here tells more than every seat at the table knows."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from cabriola.envs import State
from cabriola.envs.files.text import printable
from cabriola.training.records import GameRecord


def seat_name(seat: int, agents: Sequence[str]) -> str:
    return f"seat {seat} ({printable(agents[seat])})"


def cards_shown(before: State, after: State) -> list[tuple[int, int]]:
    """The seat and the place in the history of each card that was secret before, and is not now."""

    def secrets(state: State, seat: int) -> set[int]:
        return set(state.game.secret_events(state.record[0], state.events, seat))

    seats = range(before.game.num_players())
    return [(seat, place) for seat in seats for place in sorted(secrets(before, seat) - secrets(after, seat))]


def move_line(number: int, before: State, after: State, agents: Sequence[str]) -> str:
    """One move, with the cards that it turned up and the points that it made."""
    move = before.action_to_string(after.events[len(before.events)])
    effects = [
        f"seat {seat} shows {after.game.outcome_text(~after.events[place], place)}"
        for seat, place in cards_shown(before, after)
    ]
    for seat, (old, new) in enumerate(zip(before.scores(), after.scores(), strict=True)):
        if new != old:
            effects.append(f"seat {seat} scores {new - old:+}")
    line = f"{number}. {seat_name(before.current_player(), agents)}: {move}"
    return f"{line}  [{', '.join(effects)}]" if effects else line


def narrate(record: GameRecord) -> Iterator[tuple[str, State]]:
    """The position after the deal and after each move, with the line that tells how it came about."""
    states = chain((state for state, _ in record.decisions()), [record.state])
    start = next(states)
    seats = ", ".join(seat_name(seat, record.agents) for seat in range(len(record.agents)))
    yield f"{record.state.game.title}: {seats}", start
    for number, (before, after) in enumerate(pairwise(chain([start], states)), 1):
        yield move_line(number, before, after, record.agents), after


def result_line(record: GameRecord) -> str:
    state, scores = record.state, record.state.scores()
    standing = f"Scores: {', '.join(map(str, scores))}."
    if record.resigned is not None:
        return f"The game is over: {seat_name(record.resigned, record.agents)} resigned. {standing}"
    if not state.is_terminal():
        return f"The game is unfinished. {standing}"
    winners = [seat_name(seat, record.agents) for seat in state.winners()]
    outcome = f"{' and '.join(winners)} {'wins' if len(winners) == 1 else 'share the win'}"
    return f"The game is over ({state.game.ending(state.record[0])}): {outcome}. {standing}"
