from importlib import metadata

import pytest

from cabriola.agents.networks.checkpoint import checkpoint_header
from cabriola.training.experiments.sweep_results import SweepResult

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def test_results_and_checkpoints_name_the_release_that_wrote_them(untrained):
    release = metadata.version("cabriola")
    assert SweepResult("config", {}, []).to_dict()["cabriola_version"] == release
    assert checkpoint_header(untrained("a.safetensors"))["cabriola_version"] == release
