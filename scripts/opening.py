"""Starting a game, or carrying on a saved one, for the terminal and the browser alike."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from cabriola.agents.loading import AgentSpec, game_for
from cabriola.agents.shipped import PPO, meaning_of_ppo, ppo_meaning, stored_generation
from cabriola.envs import Game
from cabriola.envs.registry import as_game
from cabriola.scripts.save_file import SaveFile
from cabriola.scripts.session import GameSession, is_over, is_person
from cabriola.storage.folders import FilePath, as_path
from cabriola.training.analysis import default_agent
from cabriola.training.records import GameRecord, read_records
from cabriola.training.records.record import HUMAN


class OpenGame(NamedTuple):
    """A game that is ready to play, who plays it, and where it is kept."""

    session: GameSession
    seats: Sequence[AgentSpec]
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
        with ppo_meaning(meaning_of_ppo() if seats else generation_of(saved, as_path(resume))):
            seats = seats or saved.agents
            return OpenGame(GameSession(saved.state, seats, seed), seats, file)
    if game is None:
        raise ValueError("name a game to play, or a saved one to resume")
    if seats and isinstance(game, str):
        game = game_for(game, [seat for seat in seats if not is_person(seat)], players=len(seats))
    game = as_game(game)
    seats = seats or [HUMAN, *[default_agent(game)] * (game.num_players() - 1)]
    return OpenGame(GameSession(game.new_initial_state(), seats, seed), seats, SaveFile())


def generation_of(saved: GameRecord, path: Path) -> str:
    """What `ppo` meant in the game that was saved at `path`, and so means when it is carried on."""
    return stored_generation(path, {PPO: saved.ppo})


def only_game_in(path: FilePath) -> GameRecord:
    """The game in a file that holds just one. Saving it there again can then lose no other."""
    records = list(islice(read_records(path), 2))
    if len(records) != 1:
        raise ValueError(f"{path} must hold one game to continue; copy that game's line to a file of its own")
    return records[0]
