"""Recorded games as NumPy arrays, for imitation and offline learning."""

import itertools
import os
from collections.abc import Iterable

import numpy as np

from cabriola.envs import Game, State
from cabriola.envs.checks import one_of, whole_number
from cabriola.envs.engine.single import REWARDS
from cabriola.envs.jit import Array, copied
from cabriola.envs.kernels import MAX_CHANCE_RUN
from cabriola.envs.rng import streams
from cabriola.storage.folders import FilePath
from cabriola.training.records.files import read_records
from cabriola.training.records.record import GameRecord

MAX_ARRAY_BYTES = 4 * 2**30


def records_to_arrays(
    records: "FilePath | Iterable[GameRecord]", max_bytes: int = MAX_ARRAY_BYTES, *, reward: str | None = None
) -> dict[str, Array]:
    """One row a decision: `observation`, `action_mask`, `action`, `seat`, `return` and `episode`.

    `records` is a file or the games themselves, all of one game with the same options. `return` is what the
    mover got at the end, or NaN if the game was not played out, and `episode` is the game's index. Arrays of
    more than `max_bytes` in all are refused.

    Name a `reward` (`"outcome"`, `"score"` or `"shaped"`) to make each row a transition, which runs to the
    same seat's next decision. That adds `reward`, `next_observation`, `next_action_mask`, `terminated` and
    `truncated`, and about doubles the size.
    """
    max_bytes = whole_number("max_bytes", max_bytes, 1, 2**62)
    one_of("reward", reward, (None, *REWARDS))
    source = iter(read_records(records) if isinstance(records, str | os.PathLike) else records)
    first = next(source, None)
    if first is None:
        raise ValueError("there are no games to turn into arrays")
    game = first.state.game
    columns = _columns(game, transitions=reward is not None)
    games, rows, row_bytes = [], 0, sum(column.itemsize for column in columns.values())
    for record in itertools.chain([first], source):
        games.append(record)
        if record.state.game != game:
            raise ValueError(f"game {len(games):,} is of {record.state.game!r}, but the first is of {game!r}")
        rows += record.moves
        if rows * row_bytes > max_bytes:
            raise ValueError(
                f"by game {len(games):,} the arrays are past the limit of {max_bytes:,} bytes; "
                "convert fewer games at a time, or raise max_bytes"
            )

    arrays, end = {name: np.zeros(rows, column) for name, column in columns.items()}, 0
    for episode, record in enumerate(games):
        start, end = end, end + record.moves
        own_rows = {name: array[start:end] for name, array in arrays.items()}
        own_rows["episode"][:] = episode
        _write_decisions(record, own_rows)
        if reward is not None:
            _write_transitions(record, _step_rewards(record, reward), own_rows)
    return arrays


def _columns(game: Game, transitions: bool) -> dict[str, np.dtype]:
    observation = np.dtype((np.float32, (game.observation_layout.size,)))
    mask = np.dtype((np.int8, (game.num_distinct_actions(),)))
    columns: dict[str, np.dtype] = {
        "observation": observation,
        "action_mask": mask,
        "action": np.dtype(np.int64),
        "seat": np.dtype(np.int64),
        "return": np.dtype(np.float32),
        "episode": np.dtype(np.int64),
    }
    if transitions:
        columns |= {
            "reward": np.dtype(np.float32),
            "next_observation": observation,
            "next_action_mask": mask,
            "terminated": np.dtype(np.bool_),
            "truncated": np.dtype(np.bool_),
        }
    return columns


def _write_decisions(record: GameRecord, rows: dict[str, Array]) -> None:
    for row, (state, action) in enumerate(record.decisions()):
        rows["observation"][row] = state.observation_tensor()
        rows["action_mask"][row] = state.legal_actions_mask()
        rows["action"][row], rows["seat"][row] = action, state.current_player()
    final = record.state
    rows["return"][:] = np.array(final.returns())[rows["seat"]] if final.is_terminal() else np.nan


def _write_transitions(record: GameRecord, step_rewards: Array, rows: dict[str, Array]) -> None:
    final = record.state
    for seat in np.unique(rows["seat"]).tolist():
        own = np.flatnonzero(rows["seat"] == seat)
        rows["reward"][own] = np.add.reduceat(step_rewards[:, seat], own)
        rows["next_observation"][own[:-1]] = rows["observation"][own[1:]]
        rows["next_action_mask"][own[:-1]] = rows["action_mask"][own[1:]]
        last = own[-1]
        rows["next_observation"][last] = final.observation_tensor(seat)
        if final.current_player() == seat:
            rows["next_action_mask"][last] = final.legal_actions_mask()
        rows["terminated" if final.is_terminal() else "truncated"][last] = True


def _step_rewards(record: GameRecord, reward: str) -> Array:
    """What an environment pays for each decision and the chance after it: a row each, and a column a seat."""
    final, players = record.state, record.state.game.num_players()
    if reward == "outcome":
        rewards = np.zeros((record.moves, players))
        rewards[-1:] = final.returns()
        return rewards
    gains = np.diff([*(state.scores() for state, _ in record.decisions()), final.scores()], axis=0)
    rewards = (gains * players - gains.sum(axis=1, keepdims=True)) / (players - 1)
    if reward == "shaped":
        for row, (state, action) in enumerate(record.decisions()):
            rewards[row, state.current_player()] += _shaping_bonus(state, action)
    return rewards


def _shaping_bonus(state: State, action: int) -> float:
    """The engine draws its own cards after a move. With equal draws, two rewards differ by the bonus."""
    shaped, score = np.zeros((2, state.game.num_players()))
    events = np.zeros(1 + MAX_CHANCE_RUN, np.int16)
    for kind, paid in (("shaped", shaped), ("score", score)):
        state.game.engine.play(copied(state.record), action, streams([0]), events, REWARDS.index(kind), paid)
    return float((shaped - score)[state.current_player()])
