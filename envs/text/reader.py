"""Finding the move in a reply. A reply is untrusted text: it is searched, and never parsed or run."""

import re
import unicodedata

from cabriola.envs.checks import brief
from cabriola.envs.state import State
from cabriola.envs.text.wording import Mention, wording_of

MAX_REPLY = 100_000
"""In characters."""

_THOUGHT_START, _THOUGHT_END = (re.compile(rf"<{slash}(?:think|thinking|reasoning)>") for slash in ("", "/"))
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\u2018\u2019", "'")
    | dict.fromkeys('*`"\u201c\u201d', " ")
)
_MARKUP = re.compile(r"\\n|\\text(?:bf|tt)?\b|(?<!\w)[_']+|[_']+(?!\w)")
# Where a reply marks its answer: after a label or a JSON key, in a tag or LaTeX's box, or as its last words.
_ANSWERS = re.compile(
    r"(?:^|[{,.!])[ \t#>-]{0,20}(?:(?:my|final|chosen|best)[ _]){0,2}(?:move|answer|action)"
    r"[ \t]{0,20}:\s{0,20}((?:(?!,\s{1,20}\w{1,30} {1,20}:).){0,200})"
    r"|<(?:answer|move|action)>((?s:.){0,200}?)</"
    r"|\\boxed\{(.{0,200})"
    r"|(?:^|[.!])[ ]{0,20}(?:i choose|my move is) ([^.!?\n]{0,200})[.!\s]{0,20}\Z",
    re.MULTILINE,
)
_NEGATION = re.compile(r"(?:\b(?:not|never|cannot|avoid|instead of|rather than)|n't) +(?:\w+ +){0,2}$")
_MOVES_QUOTED = 3


class ReplyError(ValueError):
    """A reply names no single legal move. The message says why, in words that can be sent back."""


def read_move(state: State, reply: str) -> int:
    """The legal action that `reply` names for the mover. It raises `ReplyError` rather than guess."""
    if not state.is_player_node():
        raise ValueError("no seat is to move, so there is no move to read")
    if not isinstance(reply, str):
        raise ValueError(f"a reply must be text, not {brief(reply)}")
    if len(reply) > MAX_REPLY:
        raise ReplyError(f"The reply is longer than the limit of {MAX_REPLY:,} characters.")

    game, wording, text = state.game, wording_of(state.game), _plain(reply)
    answers = "\n".join(found[found.lastindex or 0] for found in _ANSWERS.finditer(text))
    if mentions := list(wording.mentions(state, answers)):
        text = answers
    else:
        mentions = list(wording.mentions(state, text))
    name = _only_move(state, text, mentions)

    if (action := game.actions_by_text.get(game.normal_text(name))) is None:
        raise ReplyError(f"{brief(name)} is not a single move of {game.title}.")
    if action not in state.legal_actions():
        raise ReplyError(
            f"{game.action_text(action)} is not legal: {game.why_illegal(state.record[0], action)}."
        )
    return action


def _plain(reply: str) -> str:
    """What follows any thoughts, in small letters and without markup."""
    text = _THOUGHT_END.split(unicodedata.normalize("NFKC", reply).casefold())[-1]
    if _THOUGHT_START.search(text):
        raise ReplyError("The reply ends in the middle of its thinking, before any move.")
    return _MARKUP.sub(lambda found: "\n" if found[0] == r"\n" else " ", text.translate(_TYPOGRAPHY))


def _only_move(state: State, text: str, mentions: list[Mention]) -> str:
    names = list({state.game.normal_text(each.move): each.move for each in mentions}.values())
    if not names:
        raise ReplyError("The reply names no move. Write one just as it stands in the list of legal moves.")
    if len(names) > 1:
        quoted = ", ".join(map(brief, names[:_MOVES_QUOTED]))
        more = " and more" if len(names) > _MOVES_QUOTED else ""
        raise ReplyError(f"The reply names {len(names):,} different moves: {quoted}{more}. Name only one.")
    if any(_NEGATION.search(text[max(start - 60, 0) : start]) for start, _ in mentions):
        raise ReplyError(f"The reply may be ruling out {brief(names[0])}. Name only the move that you make.")
    return names[0]
