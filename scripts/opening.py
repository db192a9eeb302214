"""Starting a game, or carrying on a saved one, for the terminal and the browser alike."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cabriola.agents.loading import game_for
from cabriola.agents.refs import AgentRef, AgentSpec, agent_names
from cabriola.agents.shipped import known_generation
from cabriola.envs import Game
from cabriola.envs.registry import as_game
from cabriola.scripts.save_file import SaveFile, only_game_in
from cabriola.scripts.session import PERSON, GameSession, is_over, parse_seats
from cabriola.storage.folders import FilePath, as_path
from cabriola.training.analysis import default_agent
from cabriola.training.records import GameRecord


class OpenGame(NamedTuple):
    """A game that is ready to play, who plays it, and where it is kept."""

    session: GameSession
    seats: Sequence[AgentRef]
    file: SaveFile


def open_game(
    game: Game | str | None, seats: Sequence[AgentSpec] | None, resume: "FilePath | None", seed: int | None
) -> OpenGame:
    """Deal `game`, or carry on the one in the file `resume`. `seed` fixes the cards and the agents' choices.

    Without `seats`, a person starts against the default agent, and a saved game keeps its own.
    """
    if resume is not None:
        file, saved = SaveFile(as_path(resume)), only_game_in(resume)
        if is_over(saved):
            raise ValueError(f"the game in {resume} is over; see it with `cabriola replay`")
        if game is not None and as_game(game).name != saved.state.game.name:
            raise ValueError(f"{resume} holds a game of {saved.state.game.name}, not {as_game(game).name}")
        if isinstance(game, Game) and game != saved.state.game:
            raise ValueError(f"{resume} holds a game of {saved.state.game!r}, not {game!r}")
        refs = parse_seats(seats, saved.state.game) if seats else saved_seats(saved, as_path(resume))
        return OpenGame(GameSession(saved.state, refs, seed), refs, file)
    if game is None:
        raise ValueError("name a game to play, or a saved one to resume")
    refs = parse_seats(seats or (), as_game(game))
    if refs and isinstance(game, str):
        game = game_for(game, refs, players=len(refs))
    game = as_game(game)
    refs = refs or [PERSON, *[AgentRef(default_agent(game))] * (game.num_players() - 1)]
    return OpenGame(GameSession(game.new_initial_state(), refs, seed), refs, SaveFile())


def saved_seats(saved: GameRecord, path: Path) -> list[AgentRef]:
    """Who played the game that was saved at `path`. A name is an agent's, and `ppo` means what it meant."""
    game, generation = saved.state.game, known_generation(path, saved.ppo)
    specs = [AgentRef(name) if name in agent_names(game) else name for name in saved.agents]
    return [ref.under(generation) for ref in parse_seats(specs, game)]
