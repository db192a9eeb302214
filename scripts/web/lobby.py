"""The one game that the server plays, and the ways to replace it."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from cabriola.agents import Agent
from cabriola.agents.refs import AgentRef, AgentSpec
from cabriola.agents.shipped import NEWEST, known_generation
from cabriola.envs import Game, State
from cabriola.envs.checks import MAX_SEED, whole_number
from cabriola.scripts.opening import open_game
from cabriola.scripts.save_file import SaveFile
from cabriola.scripts.session import PERSON, GameSession, is_over, is_person
from cabriola.scripts.web.browser_game import BrowserGame
from cabriola.scripts.web.menu import Menu
from cabriola.scripts.web.saved_games import SavedGames, why_not_resumable
from cabriola.storage.folders import FilePath
from cabriola.storage.text import printable
from cabriola.training.analysis import default_agent
from cabriola.training.records.record import HUMAN


class Lobby:
    """The menu, the saved games and the current game. The arguments are those of `serve`."""

    def __init__(
        self,
        game: Game | str | None = None,
        seats: Sequence[AgentSpec] | None = None,
        hint: "AgentSpec | None" = None,
        seed: int | None = None,
        resume: "FilePath | None" = None,
    ) -> None:
        self.browser_game: BrowserGame | None = None
        self.saved_games = SavedGames()
        self._seed = None if seed is None else whole_number("seed", seed, 0, MAX_SEED)
        self._hint: str | None = None
        self._advisers: dict[str, Agent] = {}
        self._usual_adviser: str | None = None
        if game is None and resume is None:
            if seats or hint is not None:
                raise ValueError("seats and an agent for hints need the name of a game")
            self.menu = Menu()
            return

        session, seats, file = open_game(game, seats, resume, self._seed)
        opened = session.state.game
        self.menu = Menu(opened)
        names = [
            HUMAN if is_person(ref) else self.menu.add_agent(name, ref.under(NEWEST), opened)
            for name, ref in zip(session.record.agents, seats, strict=True)
        ]
        self._begin(session, names, file)
        if hint is not None:
            ref = AgentRef.parse(hint, opened)
            adviser = ref.load(opened, seed)
            self._hint = self.menu.add_agent(adviser.name, ref, opened)
            self._advisers[self._hint] = adviser

    def current_game(self) -> BrowserGame:
        """The game in progress. Raises `ValueError` if none has been started."""
        if self.browser_game is None:
            raise ValueError("no game has been started")
        return self.browser_game

    def start(self, name: str, seats: list[str], options: Mapping[str, Any]) -> None:
        """Deal the game `name` with `options`, and with `"human"` or an agent of the menu in `seats`."""
        self._seat(self.menu.game(name, len(seats), options).new_initial_state(), seats, SaveFile())

    def play_again(self) -> None:
        """Deal the current game anew, with the same options and seats."""
        current = self.current_game()
        self._seat(current.session.state.game.new_initial_state(), current.seats, SaveFile())

    def carry_on(self, key: str) -> None:
        """Make the unfinished saved game with this `key` the current one."""
        path, current = self.saved_games.path(key), self.browser_game
        if current and current.saved_as == key:
            return
        file, record = SaveFile(path), self.saved_games.record(path)
        if is_over(record):
            raise ValueError("that game is over")
        if reason := why_not_resumable(record, path, self.menu):
            raise ValueError(reason)
        seats = [HUMAN if is_person(name) else printable(name) for name in record.agents]
        self._seat(record.state, seats, file, known_generation(path, record.ppo))

    def adviser(self, name: str | None) -> tuple[str, Agent]:
        """The menu's agent `name` for the current game, with its name. `None` gives the default."""
        game = self.current_game().session.state.game
        if name is None:
            name = self._usual_adviser = self._usual_adviser or self.default_adviser(game)
        if name not in self._advisers:
            self._advisers[name] = self.menu.agent(name, game).load(game, self._seed)
        return name, self._advisers[name]

    def default_adviser(self, game: Game) -> str:
        """The name of the first that fits `game`: the agent of `hint`, `ppo`, or a scripted one."""
        for name in filter(None, (self._hint, "ppo")):
            with contextlib.suppress(ValueError, ImportError):
                self.menu.agent(name, game).load(game)
                return name
        return default_agent(game)

    def _seat(self, state: State, seats: list[str], file: SaveFile, generation: str = NEWEST) -> None:
        refs = [
            PERSON if seat == HUMAN else self.menu.agent(seat, state.game).under(generation) for seat in seats
        ]
        self._begin(GameSession(state, refs, self._seed), seats, file)

    def _begin(self, session: GameSession, seats: list[str], file: SaveFile) -> None:
        version = self.browser_game.version + 1 if self.browser_game else 0
        self.browser_game = BrowserGame(session, seats, file, version)
        self.saved_games.watch(file)
        self._advisers, self._usual_adviser = {}, None
        if self._seed is not None:
            self._seed = (self._seed + 1) % MAX_SEED
