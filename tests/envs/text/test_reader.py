import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from own_games.pokers import LeducPoker
from reference.playing import positions
from reference.variants import VARIANTS, label

from cabriola.envs import load_game
from cabriola.envs.text import ReplyError, read_move
from cabriola.envs.text.reader import MAX_REPLY

FORMS = [
    "{}",
    "  {}.\n",
    "I choose {}, since it looks best.",
    "**{}**",
    "_{}_",
    "`{}`",
    "```\n{}\n```",
    "\u201c{}\u201d",
    "'{}'",
    '{{"move": "{}"}}',
    '```json\n{{\n  "reasoning": "{other} is weaker",\n  "action": "{}"\n}}\n```',
    '{{"move": "{}", "why": "better than {other}"}}',
    "<think>Perhaps {other}? No.</think>\n{}",
    "Perhaps {other}?</think>{}",
    "{other} looks weak.\n\n**Move:** {}",
    "I considered {other}. Final answer: {}",
    "{other} is tempting. <answer>{}</answer>",
    "{other} is good too. My move is {}.",
    r"Unlike {other}, \boxed{{{}}}",
]


def after(name, history, **options):
    state = load_game(name, **options).new_initial_state()
    for text in history.split(","):
        state.apply_action(state.string_to_action(text))
    return state


def goats(more=""):
    return after("goat_n_goat", f"R2,R2,B2,G1,G1,G4,B5,R1,R3,G2,G3,B1,B1{more}")


def animals():
    return after("animouv", "ant,bee,cat,dog,elk,fox,gnu,hen,koi,owl,pig,ram,card 0,card 1")


@pytest.mark.parametrize("game", [*VARIANTS, LeducPoker()], ids=label)
def test_every_ordinary_form_is_read(game):
    states = [state.clone() for state in positions(game, 0, limit=100) if state.is_player_node()]
    for number, state in enumerate(states[:30]):
        legal = state.legal_actions()
        action, other = legal[number % len(legal)], state.action_to_string(legal[number % len(legal) - 1])
        for form in FORMS:
            reply = form.format(state.action_to_string(action), other=other)
            assert read_move(state, reply) == read_move(state, reply.upper()) == action, reply


@pytest.mark.parametrize(
    ("position", "reply", "move"),
    [
        (animals, "b2 to b1", "b2-b1"),
        (animals, "b2\u2013b1", "b2-b1"),
        (animals, "b2 \u2192 b1", "b2-b1"),
        (animals, "B2B1", "b2-b1"),
        (animals, "I move the ant to b1.", "b2-b1"),
        (animals, "ant: b2-b1", "b2-b1"),
        (animals, "The ant goes from b2 to b1, next to a1.", "b2-b1"),
        (animals, '{"from": "b2", "to": "b1"}', "b2-b1"),
        (animals, "The bee jumps over the ant to a2, winning my card!", "c2-a2"),
        (animals, "c2 hops over the ant on b2 to a2", "c2-a2"),
        (animals, "Step the ant up to b1.", "b2-b1"),
        (animals, "Ant from b2 up to b1, lining up with the bee on c2.", "b2-b1"),
        (animals, '{"animal": "ant", "from": "b2", "to": "b1"}', "b2-b1"),
        (animals, "c2 > a2", "c2-a2"),
        (animals, "b2-b1. Yes, b2-b1.", "b2-b1"),
        (goats, "play B2, R2 and R2", "play R2 R2 B2"),
        (goats, "I'm playing two red 2s and a blue 2.", "play R2 R2 B2"),
        (goats, "play R2 x2", "play R2 R2"),
        (goats, "Let me play both of my red 2s.", "play R2 R2"),
        (lambda: goats(",play R2"), '{"action":"take","card":"G3"}', "take G3"),
        (goats, "R2 B2", "play R2 B2"),
        (goats, "In this pass I play R2, since I keep B2.", "play R2"),
        (lambda: goats(",play R2"), "I take the green 3", "take G3"),
        (lambda: goats(",play R2"), "g3", "take G3"),
    ],
)
def test_other_spellings_are_read(position, reply, move):
    assert read_move(state := position(), reply) == state.string_to_action(move)


@pytest.mark.parametrize(
    ("position", "reply", "reason"),
    [
        (animals, "", "names no move"),
        (animals, "42", "names no move"),
        (animals, "b2-b1 or b2-a2", "2 different moves"),
        (animals, "b2-b1, b2-a2", "2 different moves"),
        (animals, "b2-b1 b2-a2", "2 different moves"),
        (animals, "Move: b2-b1\nMove: b2-a2", "2 different moves"),
        (animals, "The bee leaps past the ant to a2.", "2 different moves"),
        (animals, "From c2, across b2, to a2.", "2 different moves"),
        (animals, "Put the ant next to b1.", "names no move"),
        (animals, "If I choose b2-b1 I lose. So b2-a2.", "2 different moves"),
        (animals, "a1-a2", "there is no token on a1"),
        (animals, "b2-b11", "not a single move"),
        (animals, "I won't play b2-b1.", "ruling out"),
        (animals, "<think>b2-b1", "middle of its thinking"),
        (animals, "<think>b2-b1</think>", "names no move"),
        (animals, "b2-b1" + " " * MAX_REPLY, "limit of 100,000"),
        (goats, "play R2 R2 R2", "the hand lacks R2"),
        (goats, "play R2 twice", "not a single move"),
        (goats, "play R2, along with B2", "not a single move"),
        (goats, "play R2 and then B2", "not a single move"),
        (goats, "play R2 or B2", "not a single move"),
        (goats, "play R2 and another R2", "not a single move"),
        (goats, "play R2, then take G3", "2 different moves"),
        (goats, "take G3", "it is time to play"),
        (goats, "pass", "it is time to play"),
        (lambda: goats(",play R2"), "take G3 R1", "not a single move"),
    ],
    ids=lambda value: str(getattr(value, "__name__", value))[:30],
)
def test_a_doubtful_reply_gets_a_reason(position, reply, reason):
    with pytest.raises(ReplyError, match=reason):
        read_move(position(), reply)


@pytest.mark.parametrize("position", [animals, goats])
def test_any_text_gives_a_legal_move_or_a_short_reason(position):
    state = position()
    pieces = [
        "play ",
        "R2 ",
        "b2",
        "-",
        "b1",
        "move:",
        "<think>",
        "</think>",
        "{",
        "\n",
        "_",
        "'",
        " ",
        "not ",
        "ant ",
        "over ",
        "b2 up ",
    ]

    @settings(max_examples=200)
    @given(st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=12).map("".join))
    def check(reply):
        try:
            assert read_move(state, reply) in state.legal_actions()
        except ReplyError as reason:
            assert len(str(reason)) < 400

    check()
    for piece in pieces:  # A pattern that backtracks would never finish these.
        with contextlib.suppress(ReplyError):
            read_move(state, piece * (MAX_REPLY // len(piece)))
