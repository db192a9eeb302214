"""The game of tricks, for tests that name it. Import `with_tricks` into a module to turn it on there."""

from unittest import mock

import pytest

from cabriola.envs import registry

with mock.patch.dict(registry._GAMES):  # Other tests expect the shipped games alone.
    from own_games.tricks import Tricks


@pytest.fixture(autouse=True)
def with_tricks(monkeypatch):
    monkeypatch.setitem(registry._GAMES, Tricks.name, Tricks)
