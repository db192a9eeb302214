"""What a batch has stored still opens after its game has gained an option, and a field in its record."""

import json
import pickle
from typing import ClassVar
from unittest import mock

import numpy as np
import pytest
from reference.playing import fingerprint, frozen, run

from cabriola.envs import BatchEnv, registry
from cabriola.envs.checks import whole_number
from cabriola.envs.jit import record_type

with mock.patch.dict(registry._GAMES):  # Other tests expect the shipped games alone.
    from own_games import tricks


class LaterTricks(tricks.Tricks):
    defaults: ClassVar = {"players": 2, "head_start": 0}
    state_type = record_type(head_start=np.int64, **{name: tricks.STATE[name] for name in tricks.STATE.names})

    def check_options(self, options):
        head_start = whole_number("head_start", options["head_start"], 0, 1)
        return super().check_options(options) | {"head_start": head_start}

    def set_up(self, s, options):
        super().set_up(s, options)
        s.head_start = s.score[0] = options["head_start"]


@pytest.fixture
def batch():
    """Some of its games have finished, one of them in the latest step."""
    batch = BatchEnv(tricks.Tricks(), 3, seed=4, reward="score")
    batch.reset()
    for _ in range(4):
        batch.step(batch.random_actions(), where=np.array([True, False, False]))
    for _ in range(6):
        batch.step(batch.random_actions(), where=np.array([True, True, False]))
    assert batch.current.done.tolist() == [True, False, False] and batch.current.reward.any()
    return batch


def with_header(snapshot, **changes):
    header = json.loads(snapshot["header"].tobytes()) | changes
    return snapshot | {"header": np.frombuffer(json.dumps(header, indent=1).encode(), np.uint8)}


@pytest.mark.slow
def test_a_snapshot_takes_the_new_options_default(batch):
    snapshot, later = batch.snapshot(), BatchEnv(LaterTricks(), 3, reward="score")
    later.restore(snapshot)
    assert [step[:5] for step in run(later, 30)] == [step[:5] for step in run(batch, 30)]
    with pytest.raises(ValueError, match=r"other options.*not tricks\(players=2, head_start=1\)"):
        BatchEnv(LaterTricks(head_start=1), 3).restore(snapshot)


@pytest.mark.slow
@pytest.mark.parametrize("raw_records", [False, True], ids=["histories", "as the first release did"])
def test_a_pickled_batch_is_replayed_into_the_new_record(batch, raw_records, monkeypatch):
    if raw_records:
        monkeypatch.setattr(
            BatchEnv, "__getstate__", lambda b: (b.game, b.num_envs, b.reward, b.threads, b._buffers, True)
        )
    stored = pickle.dumps(batch)
    monkeypatch.setattr(tricks, "Tricks", LaterTricks)
    later = pickle.loads(stored)
    assert later.records.dtype.names == ("head_start", *batch.records.dtype.names)
    assert frozen(later.current) == frozen(batch.current)
    assert later.state(0, final=True).returns() == batch.state(0, final=True).returns() != [0, 0]
    assert np.array_equal(later.observe(1, [0], final=True), batch.observe(1, [0], final=True))
    with pytest.raises(ValueError, match="no game has finished"):
        later.state(1, final=True)
    assert run(later, 30) == run(batch, 30)


def test_a_snapshots_header_is_read_as_json(batch):
    snapshot, before = batch.snapshot(), fingerprint(batch.state(1))
    run(batch, 3)
    batch.restore(with_header(snapshot))
    assert fingerprint(batch.state(1)) == before


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 2}, "from a newer Cabriola"),
        ({"version": 2, "options": "in a new form"}, "from a newer Cabriola"),
        ({"version": True}, "damaged: its version is True"),
        ({"version": 0}, "damaged: its version is 0"),
        ({"game": "animouv"}, "of the game 'animouv'"),
        ({"options": []}, "damaged: its options"),
        ({"options": {"players": 3}}, "other options"),
        ({"options": {"trumps": True}}, "unknown tricks option 'trumps'"),
    ],
)
def test_a_snapshots_header_is_checked(batch, changes, cause):
    with pytest.raises(ValueError, match=cause):
        batch.restore(with_header(batch.snapshot(), **changes))


def test_a_batch_that_has_not_started_keeps_its_seed_in_a_pickle():
    batch = BatchEnv(tricks.Tricks(), 3, seed=4)
    twin = pickle.loads(pickle.dumps(batch))
    assert frozen(twin.reset()) == frozen(batch.reset())
