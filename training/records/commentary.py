"""Moves and results in words. Nothing here tells more than every seat at the table knows."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

import numpy as np

from cabriola.envs import State
from cabriola.envs.drawing.picture import picture_of
from cabriola.envs.engine.returns import win_shares
from cabriola.storage.text import printable
from cabriola.training.records.record import GameRecord


def seat_name(seat: int, agents: Sequence[str]) -> str:
    """A seat's number, and its name among `agents`."""
    return f"seat {seat} ({printable(agents[seat])})"


def cards_shown(before: State, after: State) -> list[tuple[int, int]]:
    """The seat and the place in the history of each card that was secret `before`, and is not `after`."""
    game, seats = before.game, range(before.game.num_players())

    def cards(state: State) -> list[list[int]]:
        return [game.secret_outcomes(state.record[0], seat) for seat in seats]

    def places(state: State, seat: int) -> set[int]:
        return set(game.secret_events(state.record[0], state.events, seat))

    # Finding the places reads the whole history, and most moves neither draw a card nor change one.
    if after.move_number() == before.move_number() + 1 and cards(before) == cards(after):
        return []
    return [(seat, place) for seat in seats for place in sorted(places(before, seat) - places(after, seat))]


def move_line(number: int, before: State, action: int, after: State, agents: Sequence[str]) -> str:
    """The move with this `number`, which led from `before` to `after`, with what it won or cost."""
    effects = picture_of(before, None).effects(action, after) if before.game.picture else []
    effects = effects or _cards_and_points(before, after)
    line = f"{number}. {seat_name(before.current_player(), agents)}: {before.game.action_text(action)}"
    return f"{line}  [{', '.join(effects)}]" if effects else line


def _cards_and_points(before: State, after: State) -> list[str]:
    effects = [
        f"seat {seat} shows {after.game.outcome_text(~after.events[place], place)}"
        for seat, place in cards_shown(before, after)
    ]
    for seat, (old, new) in enumerate(zip(before.scores(), after.scores(), strict=True)):
        if new != old:
            effects.append(f"seat {seat} scores {new - old:+}")
    return effects


def narrate(record: GameRecord) -> Iterator[tuple[str, State]]:
    """The position after the deal and after each move, with the line that tells how it came about."""
    steps = chain(record.decisions(), [(record.state, -1)])
    start = next(steps)
    seats = ", ".join(seat_name(seat, record.agents) for seat in range(len(record.agents)))
    yield f"{record.state.game.title}: {seats}", start[0]
    for number, ((before, action), (after, _)) in enumerate(pairwise(chain([start], steps)), 1):
        yield move_line(number, before, action, after, record.agents), after


def winners_of(record: GameRecord) -> list[int]:
    """The seats that share the win. After a resignation, they are the others with the best score."""
    if record.resigned is None:
        return record.state.winners()
    scores = np.array(record.state.scores(), float)
    scores[record.resigned] = -np.inf
    return [seat for seat in np.flatnonzero(win_shares(scores)).tolist() if seat != record.resigned]


def result_line(record: GameRecord) -> str:
    """How the game ended or stands. A finished game that pays its own returns gives those, not its scores."""
    state, scores = record.state, record.state.scores()
    standing = f"Scores: {', '.join(map(str, scores))}."
    winners = [seat_name(seat, record.agents) for seat in winners_of(record)]
    outcome = f"{' and '.join(winners)} {'wins' if len(winners) == 1 else 'share the win'}"
    if record.resigned is not None:
        consequence = f", so {outcome}" if winners else ""  # A game for one has nobody left.
        resigner = seat_name(record.resigned, record.agents)
        return f"The game is over: {resigner} resigned{consequence}. {standing}"
    if not state.is_terminal():
        return f"The game is unfinished. {standing}"
    if state.game.pays_own_returns:
        standing = f"Returns: {returns_text(state)}."
    return f"The game is over ({state.game.ending(state.record[0])}): {outcome}. {standing}"


def returns_text(state: State) -> str:
    """Every seat's return, as in `+2, -2`."""
    return ", ".join(f"{value:+zg}" for value in state.returns())
