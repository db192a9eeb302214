"""What the page shows of a position, in play and in a review alike."""

from collections.abc import Sequence
from typing import Any

from cabriola.envs import State
from cabriola.envs.drawing.picture import picture_class


def position_view(
    state: State, viewer: int | None, names: Sequence[str], result: dict[str, Any] | None
) -> dict[str, Any]:
    """`state` for a seat, for `ONLOOKER`, or face up for `None`, as JSON values.

    `names` label the seats, and `result` is that of a game that is over.
    """
    picture = picture_class(state.game)(state, viewer, names)
    return {
        "game": state.game.name,
        "title": state.game.title,
        "last_move": picture.last_move(),
        "warning": "" if result else picture.warning(),
        "result": result,
        "panels": [panel.to_svg() for panel in picture.panels()],
        "rules": list(picture.rules_summary().items()),
    }


def legal_moves(state: State) -> list[dict[str, Any]]:
    """Each legal move in notation, in words and as clicks. They may tell the mover's secret cards."""
    picture = picture_class(state.game)(state, state.current_player())
    return [
        {
            "text": state.action_to_string(action),
            "words": picture.move_words(action),
            **picture.gesture(action)._asdict(),
        }
        for action in state.legal_actions()
    ]
