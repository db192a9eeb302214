"""A table in the browser. This needs the `web` extra."""

from collections.abc import Sequence

from cabriola.agents.refs import AgentSpec
from cabriola.envs import Game
from cabriola.envs.checks import require_extra, whole_number
from cabriola.scripts.web.access import load_token
from cabriola.scripts.web.lobby import Lobby
from cabriola.storage.atomic import cleanup_on_termination
from cabriola.storage.folders import FilePath

__all__ = ["serve"]


def serve(
    game: Game | str | None = None,
    seats: Sequence[AgentSpec] | None = None,
    port: int = 8000,
    seed: int | None = None,
    *,
    hint: "AgentSpec | None" = None,
    resume: "FilePath | None" = None,
) -> None:
    """Serve a table on this computer alone, until Ctrl-C. A `port` of 0 takes any free one.

    The address that it prints holds a token, without which nobody can reach the game.

    A `game` is dealt at once, with `"human"` or an agent in each of `seats`. Without one, the page asks. It
    offers the built-in agents, and those named here. `hint` is the agent that gives advice, and `seed` fixes
    the deals and the agents' choices. Games are kept in runs/games/. `resume` is the file of a game to carry
    on, with its saved seats unless `seats` gives others.
    """
    require_extra("web", "flask")
    from cabriola.scripts.web.server import open_server

    port = whole_number("port", port, 0, 65535)
    lobby, token = Lobby(game, seats, hint, seed, resume), load_token()
    server = open_server(lobby, port, token)
    print(f"The table is at http://{server.host}:{server.port}/?token={token} (Ctrl-C stops it).", flush=True)
    with cleanup_on_termination():  # Games are saved on other threads.
        server.serve_forever()
