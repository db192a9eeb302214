"""The games, options and agents that the page may choose from."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cabriola.agents.refs import AgentRef, agent_names
from cabriola.envs import Game
from cabriola.envs.checks import brief, unknown
from cabriola.envs.drawing.picture import Setting, picture_class, picture_of
from cabriola.envs.registry import as_game, game_class, game_names
from cabriola.scripts.session import is_person
from cabriola.storage.text import printable
from cabriola.training.analysis import default_agent
from cabriola.training.records.record import HUMAN

MAX_SEATS = 12

_IN_ANY_GAME = {
    HUMAN: "A person at this screen.",
    "random": "Makes any legal move.",
    "ismcts": "Tries moves out before it picks one.",
    "ppo": "The trained network, if one is shipped for this game.",
    "search": "It is ppo looking ahead.",
    "ppo-v1": "The same as ppo.",
}
_UNRATED = "Its strength is not known here: `cabriola evaluate` measures it."


class Menu:
    """Each game that has a picture, with its agents. `own_game`, from the command line, keeps its options.

    A request picks from the menu, so nothing that it says is ever taken for a path.
    """

    def __init__(self, own_game: Game | None = None) -> None:
        self._games: dict[str, Game | str] = {name: name for name in game_names() if game_class(name).picture}
        self._own_agents: dict[str, dict[str, AgentRef]] = {}
        """The agents from the command line, by their game and their names on the menu."""
        if own_game is not None:
            picture_class(own_game)
            self._games[own_game.name] = own_game

    def add_agent(self, name: str, ref: AgentRef, game: Game) -> str:
        """Offer the agent `ref` in `game`. Return its name on the menu, which is `name` if that is free."""
        name = printable(name)
        while is_person(name) or self.agents(game).get(name, ref).identity != ref.identity:
            name += "+"
        self._own_agents.setdefault(game.name, {})[name] = ref
        return name

    def agents(self, game: Game) -> dict[str, AgentRef]:
        """The agents on offer in `game`, by name."""
        return {**{name: AgentRef(name) for name in agent_names(game)}, **self._own_agents.get(game.name, {})}

    def agent(self, name: str, game: Game) -> AgentRef:
        """The agent that is offered as `name` in `game`."""
        agents = self.agents(game)
        if name not in agents:
            raise unknown("agent", name, agents)
        return agents[name]

    def game(self, name: str, players: int, options: Mapping[str, Any]) -> Game:
        """The game `name` for so many `players`, with `options` that its set-up offers."""
        if name not in self._games:
            raise unknown("game", name, self._games)
        offered = {setting.option: setting for setting in _settings(as_game(self._games[name]))}
        for option, value in options.items():
            if option not in offered:
                raise unknown("option", option, offered)
            if value not in offered[option].choices.values():
                raise ValueError(f"the set-up does not offer {brief(value)} for {option}")
        return as_game(self._games[name], players=players, **options)

    def entries(self) -> list[dict[str, Any]]:
        """What the set-up shows of each game, as JSON values."""
        return [self._entry(as_game(game)) for game in self._games.values()]

    def _entry(self, game: Game) -> dict[str, Any]:
        sample, rng = game.new_initial_state(), np.random.default_rng(0)
        while sample.is_chance_node():
            sample.apply_action(rng.choice(sample.legal_actions()))
        picture = picture_of(sample, 0)
        lines = {**_IN_ANY_GAME, **picture.opponents}
        return {
            "name": game.name,
            "title": game.title,
            "about": next(iter(picture.rules_summary().values()), ""),
            "sample": picture.panels()[0].to_svg(),
            "players": [count for count in range(1, MAX_SEATS + 1) if _allows(game, count)],
            "agents": list(self.agents(game)),
            "descriptions": [[name, lines.get(name, _UNRATED)] for name in (HUMAN, *self.agents(game))],
            "opponent": default_agent(game),
            "options": game.get_parameters(),
            "settings": [
                {**setting._asdict(), "choices": list(setting.choices.items())} for setting in _settings(game)
            ],
        }


def _settings(game: Game) -> list[Setting]:
    """The game's own value of an option is always among the choices."""
    settings, options = [], game.get_parameters()
    for setting in picture_class(game).settings:
        value = options[setting.option]
        own = {} if value in setting.choices.values() else {str(value): value}
        settings.append(setting._replace(choices={**own, **setting.choices}))
    return settings


def _allows(game: Game, players: int) -> bool:
    try:
        as_game(game, players=players)
    except ValueError:
        return False
    return True
