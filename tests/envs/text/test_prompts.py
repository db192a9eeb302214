import re

import pytest
from own_games.pokers import KuhnPoker
from reference.playing import mid_game, positions
from reference.variants import VARIANTS, label

from cabriola.agents import load_agent
from cabriola.envs import load_game
from cabriola.envs.drawing.picture import picture_of
from cabriola.envs.text import prompt, rules_text
from envs.text.test_reader import goats


def section(state, heading, seat=None):
    return prompt(state, seat).partition(f"## {heading}\n")[2].partition("\n\n")[0]


def decisions(game, seed=0):
    played = positions(game, seed, load_agent("greedy", game, seed), limit=250)
    return [state.clone() for state in played if state.is_player_node()]


@pytest.mark.parametrize("game", VARIANTS, ids=label)
def test_it_lists_the_legal_moves_and_no_others(game):
    for state in decisions(game)[::7]:
        text = section(state, "Your legal moves")
        listed = re.findall(r"[a-h]\d-[a-h]\d|(?:play|take|discard|claim)(?: [RGB]\d)+|\bpass\b", text)
        assert set(listed) == set(map(state.action_to_string, state.legal_actions()))
        assert not section(state, "Your legal moves", (state.current_player() + 1) % game.num_players())


def test_it_marks_the_moves_that_win_a_card():
    marked = 0
    for state in decisions(load_game("animouv")):
        seat, line = state.current_player(), section(state, "Your legal moves").splitlines()[-1]
        for move in re.findall(r"[a-h]\d-[a-h]\d", line):
            assert state.child(state.string_to_action(move)).scores()[seat] == state.scores()[seat] + 1
            marked += 1
        parts = state.game.observation_layout.split(state.observation_tensor())
        assert not (parts["completions"].any() and line.endswith("none"))
    assert marked


def test_the_latest_moves_name_the_animal_and_the_card_won():
    state = next(state for state in decisions(load_game("animouv")) if any(state.scores()))
    card, last = line(prompt(state), "Cards won so far"), section(state, "The latest moves").splitlines()[-1]
    animal, completed = re.search(r"with the (\w+), completing (\S+)", last).groups()
    assert completed == card and animal in card


def test_it_marks_a_lost_flock_and_tells_the_latest_turns():
    turns = ",play R2 R2,take R1,take B1,G2,G2,play G1,take R3,R1"
    state = goats(turns)
    assert "Loses the red flock, which costs 2 points: play R1; play R1 B1" in prompt(state)
    assert section(state, "The latest moves") == "You: play R2 R2, take R1, take B1\nSeat 1: play G1, take R3"
    assert section(goats(f"{turns},play R1"), "The latest moves").splitlines() == [
        "You: play R2 R2, take R1, take B1",
        "Seat 1: play G1, take R3",
        "You, so far in this turn: play R1 (-2 for you)",
    ]
    assert section(goats(f"{turns},play R1"), "The latest moves", 1).startswith("You: play G1")


@pytest.mark.parametrize("players", [2, 4])
def test_it_holds_all_of_the_basic_observation(name, players):
    """The observation is worked out again from the words alone."""
    game = load_game(name, players=players, observation="basic")
    for state in decisions(game)[2 * players * 4 :: 5]:
        seat, text = state.current_player(), prompt(state)
        parts = game.observation_layout.split(state.observation_tensor())
        order = [(seat + turns) % players for turns in range(players)]
        latest = dict(
            re.findall(
                r"(?m)^(You|Seat \d)(?:, so far in this turn)?: (.*)", section(state, "The latest moves")
            )
        )
        turns = [latest["You" if other == seat else f"Seat {other}"] for other in order]
        (check_animouv if name == "animouv" else check_goats)(game, text, parts, order, turns)


def check_animouv(game, text, parts, order, turns):
    names, deck = game.get_parameters()["animals"], [set(card) for card in game.get_parameters()["cards"]]
    board = [row.split(" | ") for row in re.findall(r"(?m)^Row \d: (.*)", text)]
    assert [board[row][column] for _, row, column in zip(*parts["animals"].nonzero(), strict=True)] == names
    mine = {names.index(name) for name in re.findall(r"(\w+) \(on ", text)}
    assert [card == mine for card in deck] == parts["my_card"].tolist()
    won = [
        set(map(names.index, card.split("+")))
        for card in re.findall(r"\w+\+\w+\+\w+", line(text, "Cards won so far"))
    ]
    assert [card in won for card in deck] == parts["won"].tolist()
    assert int(line(text, "Cards left in the pile")) == round(24 * parts["pile"][0])
    assert f"won: {round(100 * parts['stall'][0])} of 100" in text
    for place, (seat, turn) in enumerate(zip(order, turns, strict=True)):
        score, holds = re.search(rf"Seat {seat}(?: \(you\))?: score (\d+), holds (\w+)", text).groups()
        assert (int(score), holds != "no") == (round(24 * parts["scores"][place]), parts["holding"][place])
        ends = zip(parts["last_columns"][place].argmax(1), parts["last_rows"][place].argmax(1), strict=True)
        assert turn.startswith("-".join(f"{'abcdef'[column]}{row + 1}" for column, row in ends))


def check_goats(game, text, parts, order, turns):
    def goats_in(part):
        counts = (part * [10, 8, 5, 3, 2]).round().astype(int)
        return [f"{'RGB'[c]}{v + 1}" for c in range(3) for v in range(5) for _ in range(counts[c, v])]

    def cards(words):
        return re.findall(r"[RGB]\d", words)

    assert cards(line(text, "Row")) == goats_in(parts["row"])
    spent = [
        goat
        for count, goat in re.findall(r"(\d+) ([RGB]\d)", line(text, "Goats spent on mountains"))
        for _ in range(int(count))
    ]
    assert spent == goats_in(parts["discards"])
    assert cards(line(text, "Mountains on offer")) == [
        f"{'RGB'[c]}{v + 3}" for c, v in zip(*parts["mountains"].nonzero(), strict=True)
    ]
    deck = line(text, "Goats in the deck")
    assert (int(deck.split(",")[0]), "second" in deck) == (
        round(84 * parts["deck_size"][0]),
        parts["passes_left"][0] == 1,
    )
    assert f"is to {['play', 'take', 'discard', 'claim'][parts['step'].argmax()]}" in text
    assert not parts["takes_left"][0] or f"still to take: {round(5 * parts['takes_left'][0])}" in text
    for place, (seat, turn) in enumerate(zip(order, turns, strict=True)):
        pattern = rf"Seat {seat}.*mountains (\d+) and penalty cards (\d+)\n- Hand: (.*)\n.*top: (.*)"
        claimed, penalties, hand, flocks = re.search(pattern, text).groups()
        assert (int(claimed), int(penalties)) == (
            round(126 * parts["claimed"][place]),
            round(84 * parts["penalties"][place]),
        )
        if place:
            assert hand == f"{round(12 * parts['hand_sizes'][place])} goats"
        else:
            assert cards(hand) == goats_in(parts["hand"])
        stacked = [
            f"{flock[0].upper()}{value}"
            for flock in flocks.split("; ")
            for value in re.findall(r"\d", flock.partition(")")[2])
        ]
        assert stacked == goats_in(parts["flocks"][place])
        assert cards(turn.split(",")[0]) == goats_in(parts["last_play"][place])
        assert sorted(re.findall(r"take (\w+)", turn)) == sorted(goats_in(parts["last_takes"][place]))


def line(text, label):
    return re.search(rf"(?m)^{label}: (.*)", text)[1]


@pytest.mark.parametrize(
    ("game", "option", "words"),
    [
        ("animouv", {"lock_last_moved": True}, "is locked"),
        ("animouv", {"stall_limit": 37}, "after 37 moves"),
        ("goat_n_goat", {"claim_margin": 0}, "at least as many goats as"),
        ("goat_n_goat", {"final_round": True}, "one more turn"),
        ("goat_n_goat", {"players": 3}, "second deck"),
    ],
)
def test_the_rules_follow_the_options_and_the_browser_shows_the_same(game, option, words):
    state = mid_game(load_game(game, **option))
    rules = rules_text(state.game)
    assert words in rules and words not in rules_text(load_game(game)) and rules in prompt(state)
    shown = picture_of(state, 0).rules_summary()
    assert "\n".join(f"{heading}: {text}" for heading, text in shown.items()).startswith(rules)


def test_a_user_s_game_gets_a_plain_prompt_at_every_node():
    for state in positions(KuhnPoker(), 0):
        text = prompt(state, 0)
        assert state.observation_string(0) in text and "## Rules" not in text
        if state.current_player() == 0:
            assert section(state, "Your legal moves").split() == list(
                map(state.action_to_string, state.legal_actions())
            )
    assert text.endswith(f"You {'win' if state.returns()[0] > 0 else 'lose'}. The game is over.")
