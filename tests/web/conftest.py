import pytest

from cabriola.agents import Agent


class Valuer(Agent):
    """Likes each legal move half as much as the one before. Its value tries to give the hidden cards away."""

    name = "<i>valuer"

    def action_probabilities(self, state):
        actions = state.legal_actions()
        return {action: 0.5 ** (rank + 1) / (1 - 0.5 ** len(actions)) for rank, action in enumerate(actions)}

    def value(self, state):
        return -sum(state.history()) / 100


@pytest.fixture
def valuer():
    return Valuer


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
