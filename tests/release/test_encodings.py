"""The `-v0` actions and observations, each set of move features, and the checkpoints that read them."""

import numpy as np
import pytest

from release.probes import (
    FIXTURES,
    FIXTURES_0_2,
    checkpoint_outputs,
    encodings,
    shipped_outputs,
    stored,
    stored_cases,
    table_of,
)

ENCODINGS = {
    "v0": ("encodings", FIXTURES),
    "v1": ("encodings-v1", FIXTURES_0_2),
    "events": ("encodings-events", FIXTURES_0_2),
}


def assert_same_outputs(found, expected):
    for outputs, before in zip(found, expected, strict=True):
        assert outputs == pytest.approx(before, abs=2e-4)


@pytest.mark.parametrize(
    ("features", "name"), [(key, name) for key, file in ENCODINGS.items() for name in stored(*file)]
)
def test_a_fixed_game_is_encoded_as_it_was(features, name, tmp_path):
    file, release = ENCODINGS[features]
    found = encodings(stored("games", release)[name], tmp_path, features)
    for part, numbers in stored(file, release)[name].items():
        np.testing.assert_allclose(found[part], numbers, rtol=0, atol=1e-3, err_msg=part)


@pytest.mark.parametrize(("release", "name"), stored_cases("shipped"))
def test_a_shipped_checkpoint_gives_the_same_values_and_policies(release, name):
    found = shipped_outputs(name, stored("games", release)[table_of(name)])
    assert_same_outputs(found, stored("shipped", release)[name])


@pytest.mark.parametrize("name", stored("checkpoints", FIXTURES_0_2))
def test_a_trained_checkpoint_gives_the_same_values_and_policies(name):
    game = stored("games", FIXTURES_0_2)[f"{name.partition('-')[0]}-2p"]
    assert_same_outputs(
        checkpoint_outputs(FIXTURES_0_2 / f"{name}.safetensors", game),
        stored("checkpoints", FIXTURES_0_2)[name],
    )
