"""The table's HTTP server, and its guards."""

import os
import re
import secrets
import socket
import threading
from pathlib import PurePath
from typing import Any

from flask import Flask, Response, abort, jsonify, request, send_from_directory
from pydantic import BaseModel, ConfigDict, ValidationError
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from cabriola.scripts.web.browser_game import BrowserGame
from cabriola.scripts.web.lobby import Lobby
from cabriola.scripts.web.review import Review

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 16_384

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")  # Any port, so that a tunnel works.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
"""Flask would ask the system, and Windows may call a script plain text, which a browser will not run."""
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _FromTab(_Body):
    """Says which game and position its tab shows. Both are `None` if it shows no game."""

    game_id: str | None
    version: int | None


class _NewGame(_FromTab):
    game: str
    seats: list[str]
    options: dict[str, Any] = {}


class _CarryOn(_FromTab):
    saved: str


class _AtPosition(_FromTab):
    game_id: str
    version: int
    covered: bool = False


class _Move(_AtPosition):
    move: str


class _Question(_AtPosition):
    agent: str | None = None


class _InReview(_Body):
    saved: str
    seat: int | None = None
    move: int = 1
    agent: str | None = None


_CHANGES = {
    "agent": BrowserGame.move_agent,
    "undo": BrowserGame.undo,
    "resign": BrowserGame.resign,
    "cover": BrowserGame.cover,
    "uncover": BrowserGame.uncover,
}


def open_server(lobby: Lobby, port: int, token: str) -> BaseWSGIServer:
    """A server for `lobby` that listens on `port` of the loopback address, and is not yet serving."""
    # Werkzeug would answer a busy port by ending the process, so it gets a socket that is already bound.
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise OSError(error.errno, f"cannot listen on port {port} ({reason}); choose another") from None
    with listener:
        return make_server(
            HOST, port, create_app(lobby, token), threaded=True, request_handler=_Quiet, fd=listener.fileno()
        )


def create_app(lobby: Lobby, token: str) -> Flask:
    """The page, and the addresses through which it plays in `lobby`. Those answer only to `token`."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.before_request(_refuse_other_origins)
    app.before_request(lambda: _require_token(token))
    app.after_request(_add_headers)
    for kind in (HTTPException, ValueError, OSError, ImportError):
        app.register_error_handler(kind, _explain)

    @app.get("/")
    @app.get("/<name>")
    def static_file(name: str = "index.html") -> Response:
        media_type = _MEDIA_TYPES.get(PurePath(name).suffix)
        return send_from_directory("static", name, mimetype=media_type, conditional=False, etag=False)

    @app.get("/api/menu")
    def menu() -> Response:
        return jsonify(lobby.menu.entries())

    _add_play_routes(app, lobby)
    _add_review_routes(app, lobby)
    return app


def _add_play_routes(app: Flask, lobby: Lobby) -> None:
    lock = threading.Lock()

    def latest_game() -> BrowserGame | None:
        if lobby.browser_game:
            lobby.browser_game.catch_up()
        return lobby.browser_game

    def refuse_if_other_game(tab: _FromTab) -> None:
        """Replacing a game needs no latest position, which a second tab never has while agents play."""
        if (game := latest_game()) and tab.game_id != game.id:
            abort(409, "another game is on the table")

    def game_at(position: _AtPosition) -> BrowserGame:
        if not (game := latest_game()):
            abort(409, "the table has been restarted")
        if (position.game_id, position.version) != (game.id, game.version):
            abort(409, "the game has moved on")
        return game

    def view(covered: bool) -> dict[str, Any]:
        game = lobby.current_game()
        return {**game.view(covered), "agents": list(lobby.menu.agents(game.session.state.game))}

    @app.get("/api/table")
    def table() -> Response:
        with lock:
            return jsonify(latest_game() and view("covered" in request.args))

    @app.post("/api/new")
    def new() -> dict[str, Any]:
        body = _NewGame.model_validate_json(request.data)
        with lock:
            refuse_if_other_game(body)
            lobby.start(body.game, body.seats, body.options)
            return view(covered=True)

    @app.post("/api/again")
    def again() -> dict[str, Any]:
        body = _AtPosition.model_validate_json(request.data)
        with lock:
            game_at(body)
            lobby.play_again()
            return view(covered=True)

    @app.post("/api/carry-on")
    def carry_on() -> dict[str, Any]:
        body = _CarryOn.model_validate_json(request.data)
        with lock:
            refuse_if_other_game(body)
            lobby.carry_on(body.saved)
            return view(covered=True)

    @app.post("/api/move")
    def move() -> dict[str, Any]:
        body = _Move.model_validate_json(request.data)
        with lock:
            game_at(body).move(body.move)
            return view(body.covered)

    @app.post(f"/api/<any({', '.join(_CHANGES)}):change>")
    def change(change: str) -> dict[str, Any]:
        body = _AtPosition.model_validate_json(request.data)
        with lock:
            _CHANGES[change](game_at(body))
            return view(body.covered and change != "uncover")

    @app.post("/api/advice")
    def advice() -> dict[str, Any]:
        body = _Question.model_validate_json(request.data)
        with lock:
            game = game_at(body)
            name, agent = lobby.adviser(body.agent)
            return {"agent": name, **game.advice(agent)}


def _add_review_routes(app: Flask, lobby: Lobby) -> None:
    """These only read files, and take no lock, so a long analysis holds up no game."""

    @app.get("/api/saved")
    def saved() -> dict[str, Any]:
        return lobby.saved_games.page(max(request.args.get("start", 0, int), 0), lobby.menu)

    @app.post("/api/<any(review, opinion, disputed):question>")
    def review(question: str) -> dict[str, Any]:
        body = _InReview.model_validate_json(request.data)
        record = lobby.saved_games.record(lobby.saved_games.path(body.saved))
        review, game = Review(record, body.seat), record.state.game
        if question == "review":
            return {**review.view(body.move), "agents": list(lobby.menu.agents(game))}
        name = lobby.default_adviser(game) if body.agent is None else body.agent
        spec = lobby.menu.agent(name, game)
        answer = review.opinion(spec, body.move) if question == "opinion" else review.disputed(spec)
        return {"agent": name, **answer}


def _refuse_other_origins() -> None:
    """Any site that the user visits can send requests here, or have its own name resolve to this address."""
    host = request.headers.get("Host", "")
    if not _OWN_HOST.fullmatch(host):
        abort(403, f"the table answers only to {HOST} and localhost")
    foreign_origin = request.headers.get("Origin", f"http://{host}") != f"http://{host}"
    foreign_page = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if foreign_origin or (foreign_page and request.path != "/"):  # A link may lead to the front page.
        abort(403, "the table answers only to its own page")
    if request.method == "POST" and request.mimetype != "application/json":
        abort(415, "a request's body must be application/json")


def _require_token(token: str) -> None:
    """It comes in a header, since a browser would send a cookie to other users' ports too.

    The page's own files need none: they are the same for everybody.
    """
    given = request.headers.get("Authorization", "").encode()
    if request.endpoint != "static_file" and not secrets.compare_digest(given, f"Bearer {token}".encode()):
        abort(403, "to reach this table, open the whole address that cabriola play --web printed")


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _explain(error: Exception) -> tuple[dict[str, str], int]:
    if isinstance(error, HTTPException):
        return {"error": error.description or error.name}, error.code or 500
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return {"error": f"{'.'.join(map(str, first['loc'])) or 'the request'}: {first['msg']}"}, 400
    return {"error": str(error)}, 400


class _Quiet(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """A line for every move would bury the address."""
