"""What the page may choose from, and the one game that it plays."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from cabriola.agents import Agent, load_agent
from cabriola.agents.loading import AgentSpec, agent_names
from cabriola.envs import Game
from cabriola.envs.checks import MAX_SEED, unknown, whole_number
from cabriola.envs.drawing.picture import picture_class, picture_of
from cabriola.envs.files.text import printable
from cabriola.envs.registry import as_game, game_class, game_names
from cabriola.scripts.session import GameSession
from cabriola.scripts.web.browser_game import BrowserGame
from cabriola.training.analysis import default_agent
from cabriola.training.records.record import HUMAN

MAX_SEATS = 12


class Lobby:
    """The menu and the current game. The arguments are those of `serve`.

    A request picks games and agents from the menu, so nothing that it says is ever taken for a path.
    """

    def __init__(
        self,
        game: Game | str | None = None,
        seats: Sequence[AgentSpec] | None = None,
        hint: "AgentSpec | None" = None,
        seed: int | None = None,
    ) -> None:
        self.browser_game: BrowserGame | None = None
        self._seed = None if seed is None else whole_number("seed", seed, 0, MAX_SEED)
        self._games: dict[str, Game | str] = {name: name for name in game_names() if game_class(name).picture}
        self._own_agents: dict[str, AgentSpec] = {}
        """The agents that came with the game that the server was started with, by their names on the menu."""
        self._own_game: str | None = None
        self._hint: str | None = None
        self._advisers: dict[str, Agent] = {}
        if game is None:
            if seats or hint is not None:
                raise ValueError("seats and an agent for hints need the name of a game")
            return

        game = as_game(game, players=len(seats)) if seats and isinstance(game, str) else as_game(game)
        picture_class(game)
        self._games[game.name], self._own_game = game, game.name
        seats = seats or [HUMAN, *[default_agent(game)] * (game.num_players() - 1)]
        session = GameSession(game.new_initial_state(), seats, self._seed)
        names = list(session.record.agents)
        for seat, spec in enumerate(seats):
            if seat not in session.people:
                names[seat] = self._add_to_menu(names[seat], spec, game)
        self._begin(session, names)
        if hint is not None:
            adviser = load_agent(hint, game, seed)
            self._hint = self._add_to_menu(adviser.name, hint, game)
            self._advisers[self._hint] = adviser

    @functools.cached_property
    def menu(self) -> list[dict[str, Any]]:
        """Each game that has a picture, with its numbers of players and its agents."""
        return [self._menu_entry(as_game(game)) for game in self._games.values()]

    def start(self, name: str, seats: list[str]) -> None:
        """Deal the game `name`, with `"human"` or an agent of the menu in each of `seats`."""
        if name not in self._games:
            raise unknown("game", name, self._games)
        game = as_game(self._games[name], players=len(seats))
        specs = [HUMAN if seat == HUMAN else self._spec(seat, game) for seat in seats]
        self._begin(GameSession(game.new_initial_state(), specs, self._seed), seats)

    def current_game(self) -> BrowserGame:
        """The game in progress. Raises `ValueError` if none has been started."""
        if self.browser_game is None:
            raise ValueError("no game has been started")
        return self.browser_game

    def adviser(self, name: str | None) -> tuple[str, Agent]:
        """The menu's agent `name`, with its name. `None` gives that of `hint`, or else `ppo` if it loads."""
        game = self.current_game().session.state.game
        if name is None:
            for favourite in filter(None, (self._hint, "ppo")):
                with contextlib.suppress(ValueError, ImportError):
                    return self.adviser(favourite)
            name = default_agent(game)
        if name not in self._advisers:
            self._advisers[name] = load_agent(self._spec(name, game), game, self._seed)
        return name, self._advisers[name]

    def _begin(self, session: GameSession, seats: list[str]) -> None:
        self.browser_game = BrowserGame(
            session, seats, self.browser_game.version + 1 if self.browser_game else 0
        )
        self._advisers.clear()
        if self._seed is not None:
            self._seed = (self._seed + 1) % MAX_SEED

    def _add_to_menu(self, name: str, spec: AgentSpec, game: Game) -> str:
        name = printable(name)
        while name == HUMAN or self._agents(game).get(name, spec) != spec:
            name += "+"
        self._own_agents[name] = spec
        return name

    def _agents(self, game: Game) -> dict[str, AgentSpec]:
        own_agents = self._own_agents if game.name == self._own_game else {}
        return {**{name: name for name in agent_names(game)}, **own_agents}

    def _spec(self, name: str, game: Game) -> AgentSpec:
        agents = self._agents(game)
        if name not in agents:
            raise unknown("agent", name, agents)
        return agents[name]

    def _menu_entry(self, game: Game) -> dict[str, Any]:
        sample, rng = game.new_initial_state(), np.random.default_rng(0)
        while sample.is_chance_node():
            sample.apply_action(rng.choice(sample.legal_actions()))
        picture = picture_of(sample, 0)
        return {
            "name": game.name,
            "title": game.title,
            "about": next(iter(picture.rules_summary().values()), ""),
            "sample": picture.panels()[0].to_svg(),
            "players": [count for count in range(1, MAX_SEATS + 1) if _allows(game, count)],
            "agents": list(self._agents(game)),
            "opponent": default_agent(game),
        }


def _allows(game: Game, players: int) -> bool:
    try:
        as_game(game, players=players)
    except ValueError:
        return False
    return True
