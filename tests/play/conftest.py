import pytest
from reference.playing import positions

from cabriola.agents import load_agent
from cabriola.envs import load_game
from cabriola.training.records import GameRecord, write_records


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["animouv", "goat_n_goat"])
def record(request):
    """A finished game between greedy players, which is also in game.jsonl."""
    game = load_game(request.param, players=3)
    *_, final = positions(game, 0, load_agent("greedy", game))
    assert final.is_terminal()
    record = GameRecord(final, ["first", "second", "third"])
    write_records("game.jsonl", [record])
    return record
