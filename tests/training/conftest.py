import shutil

import pytest
from tiny_runs import train_tiny

from cabriola.training.selfplay.trainer import Trainer


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """The folder of a finished tiny run, only to be read."""
    return train_tiny(tmp_path_factory.mktemp("unbroken")).parent


@pytest.fixture
def finished(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "finished")


@pytest.fixture
def iterations(monkeypatch):
    """The steps at each iteration. Each takes one second by the run's clock, and `stop_at` meets Ctrl-C."""

    class Iterations(list):
        stop_at = None

        def perf_counter(self):
            return float(len(self))

    done, iterate = Iterations(), Trainer.iterate

    def spy(trainer, callback):
        if len(done) == done.stop_at:
            done.stop_at = None
            raise KeyboardInterrupt
        done.append(trainer.learner.num_timesteps)
        return iterate(trainer, callback)

    monkeypatch.setattr(Trainer, "iterate", spy)
    monkeypatch.setattr("cabriola.training.run.loop.time", done)
    return done
