"""The table's HTTP server, and its guards."""

import os
import re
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

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 16_384

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")  # Any port, so that a tunnel works.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
"""Flask would ask the system, and Windows may call a script plain text, which a browser will not run."""
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _NewGame(_Body):
    game: str
    seats: list[str]


class _AtPosition(_Body):
    version: int


class _Move(_AtPosition):
    move: str


class _Question(_AtPosition):
    agent: str | None = None


def open_server(lobby: Lobby, port: int) -> BaseWSGIServer:
    """A server for `lobby` that listens on `port` of the loopback address, and is not yet serving."""
    # Werkzeug would answer a busy port by ending the process, so it gets a socket that is already bound.
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise OSError(error.errno, f"cannot listen on port {port} ({reason}); choose another") from None
    with listener:
        return make_server(
            HOST, port, create_app(lobby), threaded=True, request_handler=_Quiet, fd=listener.fileno()
        )


def create_app(lobby: Lobby) -> Flask:
    """The page, and the addresses through which it plays in `lobby`."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.before_request(_refuse_other_origins)
    app.after_request(_add_headers)
    for kind in (HTTPException, ValueError, OSError, ImportError):
        app.register_error_handler(kind, _explain)
    lock = threading.Lock()

    def game_at(position: _AtPosition) -> BrowserGame:
        game = lobby.current_game()
        if position.version != game.version:
            abort(409, "the game has moved on")
        return game

    @app.get("/")
    @app.get("/<name>")
    def static_file(name: str = "index.html") -> Response:
        media_type = _MEDIA_TYPES.get(PurePath(name).suffix)
        return send_from_directory("static", name, mimetype=media_type, conditional=False, etag=False)

    @app.get("/api/menu")
    def menu() -> Response:
        with lock:
            return jsonify(lobby.menu)

    @app.get("/api/table")
    def view() -> Response:
        with lock:
            return jsonify(lobby.browser_game and lobby.browser_game.view())

    @app.post("/api/new")
    def new() -> dict[str, Any]:
        body = _NewGame.model_validate_json(request.data)
        with lock:
            lobby.start(body.game, body.seats)
            return lobby.current_game().view()

    @app.post("/api/move")
    def move() -> dict[str, Any]:
        body = _Move.model_validate_json(request.data)
        with lock:
            game = game_at(body)
            game.move(body.move)
            return game.view()

    @app.post("/api/<any(agent, undo, handover):change>")
    def change(change: str) -> dict[str, Any]:
        body = _AtPosition.model_validate_json(request.data)
        with lock:
            game = game_at(body)
            {"agent": game.move_agent, "undo": game.undo, "handover": game.hand_over}[change]()
            return game.view()

    @app.post("/api/advice")
    def advice() -> dict[str, Any]:
        body = _Question.model_validate_json(request.data)
        with lock:
            game = game_at(body)
            name, agent = lobby.adviser(body.agent)
            return {"agent": name, **game.advice(agent)}

    return app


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
