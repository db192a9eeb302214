"""The end of a game in a player's words: who won, why it ended, and whose score is whose."""

from collections.abc import Sequence
from typing import Any

from cabriola.envs.drawing.picture import joined, picture_of
from cabriola.training.records import GameRecord
from cabriola.training.records.commentary import seat_name, winners_of


def result_of(record: GameRecord, seats: Sequence[str], you: int | None = None) -> dict[str, Any]:
    """The result of a game that is over, as JSON values. `seats` are names, and `you` the reader's seat."""
    state, picture = record.state, picture_of(record.state, None)
    everyone, scores, winners = range(len(seats)), state.scores(), winners_of(record)
    names = ["you" if seat == you else seat_name(seat, seats) for seat in everyone]
    if record.resigned is None:
        reason = picture.ending()
    else:
        reason = f"{_capital(names[record.resigned])} resigned"
        reason += ", so the best of the other scores wins." if len(seats) > 2 else "."

    amounts: list[dict[str, float]] = [
        {**picture.score_parts(seat), f"{picture.point.capitalize()}s": scores[seat]} for seat in everyone
    ]
    if state.game.pays_own_returns and state.is_terminal():
        amounts = [{"Return": value} for value in state.returns()]
    return {
        "headline": _headline([names[seat] for seat in winners], len(seats)),
        "reason": reason,
        "columns": list(amounts[0]),
        "rows": [
            {"name": _capital(names[seat]), "won": seat in winners, "amounts": list(amounts[seat].values())}
            for seat in everyone
        ],
    }


def _headline(winners: list[str], players: int) -> str:
    if not winners:  # The only player has resigned.
        return "The game is over"
    if len(winners) == 1:
        return "You win!" if winners == ["you"] else f"{_capital(winners[0])} wins"
    shared = f"{joined(winners)} share the win"
    return f"A draw: {shared}" if len(winners) == players else _capital(shared)


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
