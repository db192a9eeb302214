"""The `-v0` actions, observations and move features, and the checkpoints that were trained on them."""

import numpy as np
import pytest

from release.probes import encodings, shipped_outputs, stored

GAMES = stored("games")


@pytest.mark.parametrize(("name", "expected"), stored("encodings").items(), ids=GAMES)
def test_a_fixed_game_is_encoded_as_it_was(name, expected, tmp_path):
    found = encodings(GAMES[name], tmp_path)
    for part, numbers in expected.items():
        np.testing.assert_allclose(found[part], numbers, rtol=0, atol=1e-3, err_msg=part)


@pytest.mark.parametrize("name", stored("shipped"))
def test_a_shipped_checkpoint_gives_the_same_values_and_policies(name):
    found = shipped_outputs(name, GAMES[name.removesuffix("-start")])
    for outputs, expected in zip(found, stored("shipped")[name], strict=True):
        assert outputs == pytest.approx(expected, abs=2e-4)
