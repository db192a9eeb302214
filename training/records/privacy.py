"""Whose cards a recorded game may show to somebody who has not asked for more."""

from cabriola.training.records.record import HUMAN, GameRecord

HOW_TO_REVEAL = "add --reveal (in Python, reveal=True)"


def own_seat(record: GameRecord) -> int | None:
    """The seat of the person whose game was not played to its end, or `None` if any card may be shown.

    A resigned game counts, since a copy of it may still go on. With several people, nothing tells which of
    them is looking, so this raises `ValueError`.
    """
    people = [seat for seat, name in enumerate(record.agents) if name.casefold() == HUMAN]
    if record.state.is_terminal() or not people:
        return None
    if len(people) > 1:
        raise ValueError(
            "several people have hidden cards in this game, which was not played to its end; "
            f"name your own seat with --seat, or to see anybody's cards {HOW_TO_REVEAL}"
        )
    return people[0]
