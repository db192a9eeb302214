"""What the table tells people: opponents, warnings, results, advice and the log."""

import json
import re
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import pytest
from browsing import Visitor, is_to, play_until
from own_games.pokers import KuhnPoker
from reference.playing import positions

from cabriola.agents import load_agent
from cabriola.envs import load_game, registry
from cabriola.envs.drawing import svg
from cabriola.envs.drawing.picture import Panel, Picture, picture_of
from cabriola.training.records import GameRecord
from cabriola.training.records.commentary import narrate

NAMES = ["animouv", "goat_n_goat"]


def finished(game, seats):
    visitor = Visitor(game, seats)
    play_until(visitor.lobby, lambda game: game.session.over)
    return visitor


def test_every_built_in_opponent_has_a_line_and_every_choice_can_be_dealt():
    visitor = Visitor()
    for entry in (entry for entry in visitor.client.get("/api/menu").json if entry["name"] in NAMES):
        game = load_game(entry["name"])
        assert set(game.picture.opponents) == {"random", "ismcts", "ppo", "ppo-v0", "search", *game.scripted}
        assert game.picture.opponents.items() <= dict(entry["descriptions"]).items()
        for setting in entry["settings"]:
            for _, value in setting["choices"]:
                options = {setting["option"]: value}
                visitor.post("new", game=game.name, seats=["human", "random"], options=options)
                assert visitor.state.game == load_game(game.name, **options)


@pytest.mark.parametrize("name", NAMES)
def test_the_menus_figures_are_the_measured_ones(name):
    game, data = load_game(name), Path(__file__).parents[3] / "benchmarks" / "data"
    measured = {
        (row["Game"], row["Agent"].strip("`"), row["Against"].strip("`")): float(
            row["Win share, %"].split()[0]
        )
        for table in ("ladder", "generations")
        for row in json.loads((data / f"{table}.json").read_text(encoding="utf-8"))
        if row["Players"] == 2
    }
    with_figures = {agent: line for agent, line in game.picture.opponents.items() if re.search(r" \d", line)}
    assert "search" in with_figures
    for agent, line in with_figures.items():
        winner, share, loser = re.fullmatch(r".* (\S+) wins (\d+)% against (\S+)\.", line).groups()
        rules = f"{game.title}, lock" if "the lock" in line else game.title
        pair = (agent if each == "it" else each for each in (winner, loser))
        assert int(share) == pytest.approx(measured[rules, *pair], abs=0.5), (
            f"update drawing/words.py: {line}"
        )


def test_the_stall_warning_counts_down_and_names_who_would_win():
    game, warnings = load_game("animouv"), {}
    for state in positions(game, 0, load_agent("undoer", game)):
        if state.is_player_node():
            warnings[100 - int(state.record[0].stall)] = picture_of(state, 0).warning()
    assert [left for left, warning in warnings.items() if warning] == list(range(30, 0, -1))
    (winner,) = state.winners()
    assert warnings[12].endswith(f"in the next 12 moves, the game ends and seat {winner} wins.")
    assert "100 moves" in picture_of(state, 0).ending()


def last_turns(game, seed, agent):
    """The pictures of each seat's decisions in its last turn."""
    turns, mover = {}, None
    for state in positions(game, seed, load_agent(agent, game, seed)):
        if state.is_player_node():
            if state.current_player() != mover:
                turns[mover := state.current_player()] = []
            turns[mover].append(picture_of(state.clone(), mover))
    return [picture for turn in turns.values() for picture in turn]


@pytest.mark.parametrize("options", [{}, {"players": 5}, {"final_round": True}], ids=str)
def test_no_last_turn_of_goats_comes_unwarned_or_counts_on_another(options):
    game = load_game("goat_n_goat", **options)
    pictures = [picture for seed in range(5) for picture in last_turns(game, seed, "random")]
    assert all("the last round. Only claimed mountains score" in picture.warning() for picture in pictures)
    claims = {picture.instruction() for picture in pictures if "claim" in picture.task()}
    assert claims == {"Click a mountain to claim it, or pass. You may not get another turn."}


@pytest.mark.parametrize(("options", "agent"), [({}, "greedy"), ({"stall_limit": 8}, "random")], ids=str)
def test_no_last_turn_of_animouv_comes_unwarned(options, agent):
    game = load_game("animouv", players=4, **options)
    warnings = [picture.warning() for seed in range(3) for picture in last_turns(game, seed, agent)]
    assert len(warnings) == 12 and all("game ends" in warning for warning in warnings)


def test_an_early_turn_has_no_warning_and_may_let_a_flock_grow():
    visitor = Visitor("goat_n_goat", ["human", "greedy"])
    play_until(visitor.lobby, is_to("claim"))
    assert not visitor.view["warning"] and visitor.view["instruction"].endswith("let the flock grow.")


@pytest.mark.parametrize("players", [2, 5])
def test_goats_show_each_seats_mountains_and_each_hand_once(players):
    visitor = finished(load_game("goat_n_goat", players=players), ["human"] + ["greedy"] * (players - 1))
    view, s = visitor.view, visitor.state.record[0]
    assert view["result"]["columns"] == ["Mountains", "Penalties", "Points"] and "deck" in view["instruction"]
    shown = []
    for seat, row in enumerate(view["result"]["rows"]):
        claims = re.findall(rf"seat {seat} \(\w+\): claim \w(\d)", "\n".join(view["log"]))
        assert row["amounts"] == [sum(map(int, claims)), -s.penalties[seat], s.score[seat]]
        shown += [claims] if claims else []
    labels = re.findall(r'aria-label="claimed: (.*?)"', view["panels"][1])
    assert [re.findall(r"\d", label) for label in labels] == shown != []
    assert view["panels"][1].count('aria-label="hand:') == players - 1
    assert view["panels"][0].count('data-click="hand') == s.hand_size[0]


def test_the_log_accounts_for_every_point_of_goats():
    *_, state = positions(load_game("goat_n_goat"), 0)
    points = [0, 0]
    for line, _ in list(narrate(GameRecord(state, ["a", "b"])))[1:]:
        for verb, amount in re.findall(r"(wins|costs) (\d+) point", line):
            points[int(line.split()[2])] += int(amount) * (1 if verb == "wins" else -1)
    assert points == state.scores()


def test_the_log_keeps_a_long_game_whole():
    visitor = Visitor(load_game("animouv", stall_limit=300), ["random", "random"])
    play_until(visitor.lobby, lambda game: len(game.session.log) == 210)
    assert [int(line.split(".")[0]) for line in visitor.view["log"]] == list(range(1, 211))


@pytest.mark.parametrize(
    ("seats", "headline", "reason"),
    [
        (["human", "random"], "You win!", "won"),
        (["random", "greedy"], "Seat 1 (greedy) wins", "won"),
        (["undoer", "undoer"], "A draw: seat 0 (undoer) and seat 1 (undoer) share the win", "100 moves"),
    ],
)
def test_the_end_names_the_winner_and_the_reason(seats, headline, reason):
    view = finished("animouv", seats).view
    assert view["headline"] == headline and reason in view["instruction"] and not view["warning"]


def test_a_users_game_needs_only_panels(monkeypatch):
    class Plain(Picture):
        def panels(self):
            return [
                Panel("The table", svg.text(0, 20, self.state.game.table_text(self.s, self.viewer), 12), 40)
            ]

    monkeypatch.setitem(registry._GAMES, "kuhnpoker", KuhnPoker)
    monkeypatch.setattr(KuhnPoker, "picture", Plain)
    visitor = Visitor(KuhnPoker(), ["human", "human"])
    assert visitor.client.get("/api/menu").json[-1]["settings"] == []
    assert "Cards: ?, ?" in visitor.view["panels"][0]
    play_until(visitor.lobby, lambda game: game.session.over, lambda state: state.legal_actions()[-1])
    result, key = visitor.view["result"], visitor.view["saved_as"]
    assert result["columns"] == ["Return"] and sorted(row["amounts"] for row in result["rows"]) == [[-2], [2]]
    assert visitor.post("review", saved=key).json["moves"][-1]["words"] == "play bet"
    assert visitor.post("disputed", saved=key).json["reviewed"] == 2


def test_resigning_gives_the_game_to_the_others():
    view = Visitor("animouv", ["human", "random"]).post("resign").json
    assert (view["headline"], view["instruction"]) == ("Seat 1 (random) wins", "You resigned.")


@pytest.mark.parametrize(
    ("reward", "words"),
    [
        ("score", "expects you to lose about 0.5 cards to the other player"),
        ("lead", "\N{MINUS SIGN}0.53 for you. Higher is better. It does not count cards"),
        ("shaped", "on a scale of its own"),
        ("outcome", "\N{MINUS SIGN}0.53 for you, where +1 is a sure win"),
        (None, "on a scale of its own"),
    ],
)
def test_a_value_is_told_in_the_terms_of_its_reward(reward, words, valuer):
    adviser = valuer()
    adviser.model, adviser.value = SimpleNamespace(reward=reward), lambda state: -0.53
    assert words in Visitor("animouv", hint=adviser).post("advice").json["outlook"]


@pytest.mark.parametrize("value", [-0.11, 0.04])
@pytest.mark.parametrize("reward", ["score", "lead"])
def test_a_small_value_does_not_call_a_wide_lead_level_or_lost(reward, value, valuer):
    adviser = valuer()
    adviser.model, adviser.value = SimpleNamespace(reward=reward), lambda state: value
    outlook = Visitor("animouv", hint=adviser).post("advice").json["outlook"]
    assert "coming moves" in outlook and not re.search("level|ground", outlook)


def test_the_stakes_of_a_move_tell_of_the_movers_card_alone():
    game, seen = load_game("animouv"), set()
    for state in islice(positions(game, 0, load_agent("greedy", game)), 40):
        for action in state.legal_actions() if state.is_player_node() else ():
            mover, after = state.current_player(), state.child(action)
            mine, theirs = (after.scores()[seat] > state.scores()[seat] for seat in (mover, 1 - mover))
            assert picture_of(state, mover).stakes(action) == (["wins a card"] if mine else [])
            seen.add((mine, theirs))
    assert {(True, False), (False, True)} <= seen


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("seats", [["greedy", "human"], ["human", "human"]], ids=str)
def test_undo_is_offered_exactly_when_it_works(name, seats):
    visitor, seen = Visitor(name, seats), set()
    for _ in range(20):
        offered, moves = not visitor.view["why_no_undo"], len(visitor.view["log"])
        assert (visitor.post("undo").status_code == 200) == offered
        seen.add(offered)
        play_until(visitor.lobby, lambda game, moves=moves: len(game.session.log) >= moves)
        visitor.go_on()
    assert seen == ({False} if (name, seats[0]) == ("animouv", "human") else {False, True})
