import gc
import io
import random
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("reference")

# The same examples on every run, and no failure because a machine is slow or a kernel compiles.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


# With torch and numba loaded, Python's default has the tests spend much of their time looking for garbage.
gc.set_threshold(100_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True)
def _seeded():
    """An untrained network gets the same weights on every run, whichever tests came before."""
    random.seed(0)
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)


@pytest.fixture
def cabriola(monkeypatch, capsys):
    """Runs the command in this process with some typed lines, and gives its status, stdout and stderr."""
    from cabriola.scripts.main import main

    def run(*arguments, typed=()):
        monkeypatch.setattr(sys, "argv", ["cabriola", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in typed)))
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capsys.readouterr()

    return run
