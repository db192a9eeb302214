"""The table's HTTP server, and its guards."""

import os
import re
import socket
import threading
from collections.abc import Callable
from importlib import resources
from typing import Any

from flask import Flask, Response, abort, jsonify, request
from pydantic import BaseModel, ConfigDict, ValidationError
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from cabriola.scripts.web.lobby import Lobby
from cabriola.scripts.web.table import Table

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 16_384

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")  # Any port, so that a tunnel works.
_FILES = {
    "/": ("index.html", "text/html"),
    "/table.css": ("table.css", "text/css"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
    **{
        f"/{name}.js": (f"{name}.js", "text/javascript")
        for name in ("table", "advice", "gestures", "page", "setup")
    },
}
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
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.before_request(_refuse_strangers)
    app.after_request(_add_headers)
    for kind in (HTTPException, ValueError, OSError, ImportError):
        app.register_error_handler(kind, _explain)
    for address, (name, media_type) in _FILES.items():
        app.add_url_rule(address, name, _file_view(name, media_type))
    lock = threading.Lock()

    def table_at(position: _AtPosition) -> Table:
        table = lobby.current_table()
        if position.version != table.version:
            abort(409, "the game has moved on")
        return table

    @app.get("/api/menu")
    def menu() -> Response:
        with lock:
            return jsonify(lobby.menu)

    @app.get("/api/table")
    def view() -> Response:
        with lock:
            return jsonify(lobby.table and lobby.table.view())

    @app.post("/api/new")
    def new() -> dict[str, Any]:
        body = _NewGame.model_validate_json(request.data)
        with lock:
            lobby.start(body.game, body.seats)
            return lobby.current_table().view()

    @app.post("/api/move")
    def move() -> dict[str, Any]:
        body = _Move.model_validate_json(request.data)
        with lock:
            table = table_at(body)
            table.move(body.move)
            return table.view()

    @app.post("/api/<any(agent, undo, handover):change>")
    def change(change: str) -> dict[str, Any]:
        body = _AtPosition.model_validate_json(request.data)
        with lock:
            table = table_at(body)
            {"agent": table.move_agent, "undo": table.undo, "handover": table.hand_over}[change]()
            return table.view()

    @app.post("/api/advice")
    def advice() -> dict[str, Any]:
        body = _Question.model_validate_json(request.data)
        with lock:
            table = table_at(body)
            name, agent = lobby.adviser(body.agent)
            return {"agent": name, **table.advice(agent)}

    return app


def _refuse_strangers() -> None:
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


def _file_view(name: str, media_type: str) -> Callable[[], Response]:
    content = (resources.files("cabriola.scripts.web") / "static" / name).read_bytes()
    return lambda: Response(content, mimetype=media_type)


class _Quiet(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """A line for every move would bury the address."""
