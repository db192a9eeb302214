import json
import random
import re
import signal
import socket
import subprocess
import sys
import urllib.request
from importlib import resources
from pathlib import Path

import pytest
from browsing import TOKEN, Visitor, refusal

from cabriola.envs import load_game
from cabriola.scripts.web import serve
from cabriola.scripts.web.access import load_token
from cabriola.scripts.web.lobby import Lobby
from cabriola.scripts.web.server import MAX_REQUEST_BYTES, open_server
from cabriola.training.records import GameRecord, read_record

NAMES = ["animouv", "goat_n_goat"]


# Playing


def test_the_menu_offers_each_game_with_its_player_counts():
    visitor = Visitor()
    menu = {game["name"]: game for game in visitor.client.get("/api/menu").json}
    assert (menu["animouv"]["players"], menu["goat_n_goat"]["players"]) == ([2, 3, 4], [2, 3, 4, 5])
    assert visitor.view is None
    assert "restarted" in refusal(visitor.post("agent", game_id="earlier", version=0))


def test_each_request_makes_one_move_and_the_game_is_saved():
    visitor = Visitor("goat_n_goat", ["greedy", "human", "random"])
    assert not Path("runs").exists()
    for moves in range(1, 15):
        view = visitor.go_on().json
        assert len(view["log"]) == moves and view == visitor.view
    assert read_record(view["file"]).state.history() == visitor.state.history()

    visitor.post("new", game="goat_n_goat", seats=["human", "greedy"])
    assert visitor.go_on().json["file"] != view["file"] and read_record(view["file"]).moves == 14


def test_a_new_game_keeps_the_options_and_agents_of_the_first_but_not_its_deal(valuer):
    visitor = Visitor(load_game("animouv", stall_limit=7), ["human", valuer()])
    first = visitor.state
    assert first.history() == Visitor("animouv").state.history()
    view = visitor.post("new", game="animouv", seats=["<i>valuer", "human", "random"]).json
    assert visitor.state.game == load_game("animouv", stall_limit=7, players=3)
    assert view["waiting_for"] == "agent" and visitor.state.history()[:12] != first.history()[:12]

    visitor.post("new", game="animouv", seats=["human", "random"], options={"lock_last_moved": True})
    first = visitor.state
    assert visitor.post("again").json["seats"] == ["human", "random"]
    assert visitor.state.game == first.game == load_game("animouv", stall_limit=7, lock_last_moved=True)
    assert visitor.state.history() != first.history()


def test_two_agents_of_one_name_stay_apart(valuer):
    assert Visitor("animouv", [valuer(), valuer()]).view["seats"] == ["<i>valuer", "<i>valuer+"]


def test_undo_goes_back_to_the_persons_last_move():
    visitor = Visitor("animouv", ["human", "random"])
    start = visitor.view
    assert "no move to take back" in refusal(visitor.post("undo"))
    visitor.post("move", move=start["moves"][0]["text"]), visitor.post("agent")
    undone = visitor.post("undo").json
    assert undone["panels"] == start["panels"] and "dealt afresh" in undone["notice"]


def test_undo_after_an_agents_reply_deals_its_card_afresh():
    visitor, cards = Visitor("animouv", ["human", "greedy"]), set()
    for _ in range(10):
        visitor.go_on(), visitor.go_on(), visitor.post("undo")
        cards.add(visitor.state.history()[-1])
    assert len(cards) > 5 and not visitor.view["log"]


def test_advice_is_the_agents_policy_and_value(valuer):
    visitor = Visitor("animouv", ["human", "random"], hint=valuer())
    advice, state = visitor.post("advice").json, visitor.state
    policy = valuer().action_probabilities(state)
    assert advice["ranking"] == [[state.action_to_string(a), policy[a]] for a in state.legal_actions()[:5]]
    assert sum(advice["others"]) + sum(p for _, p in advice["ranking"]) == pytest.approx(1)
    assert advice["value"] < 0 and "23 possible cards" in advice["belief"][0]
    assert visitor.post("advice", agent="greedy").json["value"] is None
    for agent, words in {"ppo": "learned", "search": "learned", "ppo-v0": "rule of thumb"}.items():
        assert words in visitor.post("advice", agent=agent).json["belief"][1]


# Hidden cards


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("seats", [["greedy", "human", "greedy"], ["human", "greedy", "human"]])
def test_no_response_depends_on_cards_that_the_viewer_cannot_see(name, seats, valuer):
    """At every step of a game, swap the hidden cards for others, and ask everything again."""
    adviser, rng = valuer(), random.Random(0)
    visitor = Visitor(name, seats, hint=adviser)
    session, viewer, swaps = visitor.lobby.browser_game.session, seats.index("human"), 0

    def all_answers():
        adviser.reseed(0)
        answers = [visitor.client.get(path, buffered=True) for path in ("/api/table", "/api/menu", "/")]
        answers += [visitor.post("advice"), visitor.post("move", move="nonsense")]
        answers += [visitor.post("move", move=session.state.game.action_text(a)) for a in illegal[::150]]
        return [(answer.status_code, list(answer.headers), answer.data) for answer in answers]

    while True:
        record, waiting_for = session.record, visitor.lobby.browser_game.waiting_for
        illegal = sorted(
            set(range(record.state.game.num_distinct_actions())) - set(record.state.legal_actions())
        )
        if record.moves < 25 or waiting_for == "nothing":
            truth = all_answers()
            twin = record.state.resample_from_infostate(viewer, rng.random)
            session.record = GameRecord(twin, record.agents)
            assert all_answers() == truth
            session.record, swaps = record, swaps + (str(twin) != str(record.state))
        if waiting_for == "nothing":
            break
        if waiting_for == "uncover":
            viewer = record.state.current_player()
        answer = visitor.go_on()
        assert record.moves >= 25 or answer.json == visitor.view, "a change is answered by the view alone"
    assert swaps > 10


def test_the_table_is_covered_between_two_people():
    visitor = Visitor("animouv", ["human", "human"])
    assert visitor.view["waiting_for"] == "uncover" and visitor.go_on().json["waiting_for"] == "move"
    mine = visitor.go_on().json
    assert mine["waiting_for"] == "cover" and not mine["moves"]
    assert "not now" in refusal(visitor.post("advice")) and "not now" in refusal(visitor.post("undo"))
    assert visitor.post("cover").json["panels"] == visitor.view["panels"] != mine["panels"]
    theirs = visitor.post("uncover").json
    assert theirs["moves"] and theirs["panels"][1] != mine["panels"][1]


def test_cards_can_be_hidden_while_an_agent_moves_between_two_people():
    visitor = Visitor("animouv", ["human", "greedy", "human"])
    visitor.go_on()
    mine, hidden = visitor.go_on().json, visitor.post("cover").json
    assert mine["waiting_for"] == hidden["waiting_for"] == "agent"
    assert hidden["covered"] and not mine["covered"] and hidden["panels"] != mine["panels"]
    assert visitor.go_on().json["waiting_for"] == "uncover"


def test_a_lone_person_cannot_take_an_agents_seat():
    visitor = Visitor("goat_n_goat", ["greedy", "human"])
    legal = visitor.state.action_to_string(visitor.state.legal_actions()[0])
    for response in (visitor.post("uncover"), visitor.post("advice"), visitor.post("move", move=legal)):
        assert refusal(response) == "not now: the table is waiting for seat 0"
    assert "several people" in refusal(visitor.post("cover"))


@pytest.mark.parametrize("name", NAMES)
def test_a_covered_tab_gets_nobodys_cards(name):
    """Whoever has asked for their cards in another tab, any deal gives this one the same answer."""
    visitor, rng = Visitor(name, ["human", "greedy", "human"]), random.Random(0)
    session, swaps = visitor.lobby.browser_game.session, 0
    for _ in range(25):
        record, truth = session.record, visitor.client.get("/api/table?covered").json
        assert truth["covered"] and truth["panels"] and truth["waiting_for"] in ("agent", "uncover")
        for seat in (0, 1):
            twin = record.state.resample_from_infostate(seat, rng.random)
            session.record, swaps = GameRecord(twin, record.agents), swaps + (str(twin) != str(record.state))
            assert visitor.client.get("/api/table?covered").json == truth
        session.record = record
        if visitor.lobby.browser_game.waiting_for == "agent":
            assert visitor.post("agent", covered=True).json == visitor.client.get("/api/table?covered").json
        else:
            visitor.go_on()
    assert swaps > 25


# Tabs that are out of date


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("move", {"move": "b2-b1"}),
        *((name, {}) for name in ("agent", "undo", "resign", "cover", "uncover", "again", "advice")),
        ("new", {"game": "animouv", "seats": ["human", "human"]}),
        ("carry-on", {"saved": "any"}),
    ],
)
def test_a_request_for_an_earlier_servers_game_changes_nothing(name, body):
    old, visitor = Visitor("animouv").view, Visitor("animouv")
    before = visitor.view
    assert old["version"] == before["version"] and old["panels"] == before["panels"]
    assert visitor.post(name, **body, game_id=old["game_id"], version=old["version"]).status_code == 409
    assert visitor.view == before


def test_a_tab_that_shows_no_game_cannot_replace_one():
    deal = {"game": "animouv", "seats": ["human", "random"], "game_id": None, "version": None}
    visitor = Visitor()
    assert [visitor.post("new", **deal).status_code for _ in range(2)] == [200, 409]


@pytest.mark.parametrize("name", ["agent", "again", "new"])
def test_a_request_must_name_its_game(name):
    visitor = Visitor("animouv", ["random", "human"])
    body = {"game": "animouv", "seats": ["human", "human"]} if name == "new" else {}
    assert "game_id" in refusal(visitor.client.post(f"/api/{name}", json={"version": 0, **body}))


# The token


@pytest.mark.parametrize("given", ["", "Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}0", "Bearer é"])
def test_without_the_token_only_the_pages_own_files_are_served(given):
    visitor = Visitor("animouv", ["random", "human"])
    before, stranger = visitor.view, visitor.client.application.test_client()
    body, headers = {key: before[key] for key in ("game_id", "version")}, {"Authorization": given}
    rules = [
        rule for rule in visitor.client.application.url_map.iter_rules() if rule.endpoint != "static_file"
    ]
    for rule in rules:
        path = re.sub(r"<any\((\w+).*>", r"\1", rule.rule)
        response = stranger.open(path, method=max(rule.methods & {"GET", "POST"}), json=body, headers=headers)
        assert response.status_code == 403 and "whole address" in response.json["error"]
    assert len(rules) >= 10 and visitor.view == before
    assert TOKEN.encode() not in stranger.get("/", buffered=True).data


@pytest.mark.skipif(sys.platform == "win32", reason="it sets a file's mode")
def test_the_token_lasts_while_only_its_owner_can_read_it(token_file):
    first = load_token()
    assert load_token() == first == token_file.read_text() and token_file.stat().st_mode & 0o777 == 0o600
    token_file.chmod(0o644)
    second = load_token()
    assert second != first and token_file.stat().st_mode & 0o777 == 0o600
    token_file.write_text("")
    assert len(load_token()) == len(first) and load_token() not in (first, second)


def test_a_token_that_cannot_be_kept_still_guards_the_table(token_file, capsys):
    token_file.parent.write_text("in the way")
    assert load_token() != load_token()
    assert "a restart will change the address" in capsys.readouterr().err


# Guards


@pytest.mark.parametrize(
    ("name", "body", "reason"),
    [
        ("move", {"move": "a1-a2"}, "no token on a1"),
        ("move", {"move": "\ud800"}, "Invalid JSON"),
        ("move", {"move": "castle"}, "not a move of Animouv"),
        ("move", {"move": 7}, "move: Input should be a valid string"),
        ("move", {"move": "b2-b1", "version": 1}, "moved on"),
        ("move", {"move": "b2-b1", "version": False}, "version"),
        ("move", {"move": "b2-b1", "seat": 1}, "seat"),
        ("move", {"move": "b" * MAX_REQUEST_BYTES}, "exceeds"),
        ("agent", {}, "not now"),
        ("advice", {"agent": "agent.safetensors"}, "unknown agent"),
        ("new", {"game": "chess", "seats": ["human", "random"]}, "unknown game"),
        ("new", {"game": "animouv", "seats": ["human"] * 5}, "players must be"),
        ("new", {"game": "animouv", "seats": []}, "players must be"),
        ("new", {"game": "animouv", "seats": ["human", "agent.safetensors"]}, "unknown agent"),
        ("new", {"game": "animouv", "seats": ["human", "."]}, "unknown agent"),
        ("new", {"game": "animouv", "seats": ["human"] * 2, "options": {"board": []}}, "unknown option"),
        (
            "new",
            {"game": "animouv", "seats": ["human"] * 2, "options": {"stall_limit": [7]}},
            "does not offer",
        ),
        ("carry-on", {"saved": "agent.safetensors"}, "no such saved game"),
        ("review", {"saved": "../agent.safetensors"}, "no such saved game"),
    ],
)
def test_a_bad_request_gets_its_reason_and_changes_nothing(name, body, reason):
    Path("agent.safetensors").touch()
    visitor = Visitor("animouv", ["human", "random"])
    before = visitor.view
    assert reason in refusal(visitor.post(name, **body))
    assert visitor.view == before


@pytest.mark.parametrize("body", [b"", b"null", b"[" * 10_000, b"\xff", b'{"version": 1e999}'], ids=len)
def test_a_body_that_is_not_the_right_json_is_refused(body):
    client = Visitor("animouv").client
    reason = refusal(client.post("/api/undo", data=body, content_type="application/json"))
    assert reason.startswith(("the request: ", "game_id: "))


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example:8000"},
        {"Host": "127.0.0.1.other.example"},
        {"Host": ""},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_other_hosts_and_origins_are_refused(headers):
    visitor = Visitor("animouv", ["random", "human"])
    assert visitor.client.get("/api/table", headers=headers).status_code == 403
    body = {"game_id": visitor.view["game_id"], "version": 0}
    assert visitor.client.post("/api/agent", json=body, headers=headers).status_code == 403
    assert not visitor.view["log"]


def test_a_form_cannot_make_a_move():
    client = Visitor("animouv", ["random", "human"]).client
    assert client.post("/api/agent", data='{"version": 0}', content_type="text/plain").status_code == 415
    assert client.get("/api/agent").status_code == 405


def test_only_the_pages_own_files_are_served():
    client, folder = Visitor().client, resources.files("cabriola.scripts.web") / "static"
    for file in folder.iterdir():
        response = client.get("/" + file.name.removesuffix("index.html"), buffered=True)
        assert response.data == file.read_bytes()
        assert (response.mimetype == "text/javascript") == file.name.endswith(".js")
        assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    Path("note.txt").write_text("private")
    for path in ("/note.txt", "/static/table.js", "/../server.py", "/%2e%2e/server.py", "/table.js/.."):
        assert client.get(path).status_code == 404


# Starting and stopping


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"port": 65536}, "port must be"),
        ({"seed": -1}, "seed must be"),
        ({"seats": ["human", "greedy"]}, "need the name of a game"),
        ({"game": "animouv", "seats": ["human", "greedi"]}, "Did you mean 'greedy'"),
        ({"game": "animouv", "hint": "nobody"}, "unknown agent"),
    ],
)
def test_bad_arguments_are_refused_before_serving(arguments, reason):
    with pytest.raises(ValueError, match=reason):
        serve(**arguments)


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(OSError, match=f"cannot listen on port {port}"):
            open_server(Lobby(), port, TOKEN)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
@pytest.mark.parametrize(
    ("game", "moves"), [("goat_n_goat", 0), pytest.param("--resume=mine.jsonl", 1, marks=pytest.mark.slow)]
)
def test_the_command_serves_on_loopback_until_interrupted(game, moves):
    Path(Visitor("goat_n_goat").go_on().json["file"]).rename("mine.jsonl")
    command = [sys.executable, "-m", "cabriola.scripts.main", "play", game, "--web", "--port", "0"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    ) as process:
        try:
            line = process.stdout.readline()
            address, token = re.search(r"(http://127\.0\.0\.1:\d+/)\?token=(\w+) ", line).groups()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with pytest.raises(OSError, match="403"):
                direct.open(f"{address}api/table")
            direct.addheaders = [("Authorization", f"Bearer {token}")]
            with direct.open(f"{address}api/table") as response:
                view = json.load(response)
            assert view["headline"].startswith("Your turn to take" if moves else "Your turn to play goats")
            assert len(view["log"]) == moves
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
