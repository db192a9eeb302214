"""What a language model is told."""

import itertools

import numpy as np

from cabriola.envs.checks import whole_number
from cabriola.envs.game import Game
from cabriola.envs.state import State
from cabriola.envs.text.wording import wording_of

ANSWER_FORM = (
    'Reply with exactly one of the legal moves. If you think aloud, end with a line "Move: " and that move.'
)


def rules_text(game: Game) -> str:
    """The rules of `game` under its options. They are empty for a game that states none."""
    return "\n".join(f"{heading}: {text}" for heading, text in wording_of(game).rules().items())


def prompt(state: State, player: int | None = None) -> str:
    """The rules, what a seat sees, the latest moves and, on its turn, its legal moves.

    `player` is the seat, by default the mover. Nothing in the text is hidden from it.
    """
    game, wording = state.game, wording_of(state.game)
    seat = state.current_player() if player is None and state.is_player_node() else player
    seat = whole_number("player", seat, 0, game.num_players() - 1)
    sections = {
        "Rules": rules_text(game),
        "The table": wording.view(state, seat),
        "The latest moves": _latest_moves(state, seat),
    }
    if seat == state.current_player():
        sections["Your legal moves"], last_line = wording.moves(state), ANSWER_FORM
    else:
        last_line = _outcome(state, seat) if state.is_terminal() else "It is not your turn."
    opening = (
        f"You are playing {game.title} as seat {seat}. "
        f"There are {game.num_players()} players, in seats numbered from 0."
    )
    return "\n\n".join(
        [opening, *(f"## {name}\n{text}" for name, text in sections.items() if text), last_line]
    )


def _outcome(state: State, seat: int) -> str:
    winners = state.winners()
    verdict = "lose" if seat not in winners else "win" if len(winners) == 1 else "share the win"
    return f"You {verdict}. The game is over."


def _latest_moves(state: State, seat: int) -> str:
    """A line for each turn, from the seat's last whole one on, with the points that it brought."""
    replay, decisions = state.game.new_initial_state(), []
    for action in state.history():
        mover, before = replay.current_player(), replay.scores()
        move = wording_of(state.game).move_made(replay, action) if mover >= 0 else ""
        replay.apply_action(action)
        if mover >= 0:
            decisions.append((mover, move, np.subtract(replay.scores(), before)))
    turns = [(mover, list(own)) for mover, own in itertools.groupby(decisions, key=lambda each: each[0])]
    is_under_way = bool(turns) and turns[-1][0] == state.current_player()
    whole = turns[:-1] if is_under_way else turns
    first = max((index for index, (mover, _) in enumerate(whole) if mover == seat), default=0)

    def name(other: int) -> str:
        return "you" if other == seat else f"seat {other}"

    lines = []
    for index, (mover, own) in enumerate(turns[first:], first):
        moves = ", ".join(move for _, move, _ in own)
        gains = np.sum([gain for _, _, gain in own], axis=0)
        points = ", ".join(f"{gains[other]:+} for {name(other)}" for other in np.flatnonzero(gains).tolist())
        so_far = ", so far in this turn" if index == len(whole) else ""
        lines.append(f"{name(mover).capitalize()}{so_far}: {moves}" + (f" ({points})" if points else ""))
    return "\n".join(lines)
