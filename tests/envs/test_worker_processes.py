import functools
import multiprocessing

import gymnasium
import numpy as np
import pytest
from reference.playing import run

from cabriola.envs import BatchEnv, aec_env

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
START_METHODS = [method for method in ("spawn", "fork") if method in multiprocessing.get_all_start_methods()]


def carry_on(batch, env):
    env.step(env.last()[0]["action_mask"].argmax())
    env.reset()
    return run(batch, 20), env.game_state.history()


@pytest.mark.parametrize("method", START_METHODS)
def test_games_carry_on_in_a_worker_after_threads_have_run(method):
    jobs = []
    for name in ("animouv", "goat_n_goat"):
        batch, env = BatchEnv(name, 8, threads=2), aec_env(name)
        batch.reset(), env.reset(seed=0)
        run(batch, 5)
        jobs.append((batch, env))
    with multiprocessing.get_context(method).Pool(1) as pool:
        results = pool.starmap_async(carry_on, jobs).get(timeout=600)  # The fault to catch is a hang.
    assert results == [carry_on(*job) for job in jobs]


@pytest.mark.slow
@pytest.mark.parametrize("method", START_METHODS)
@pytest.mark.parametrize("title", ["Animouv", "GoatNGoat"])
def test_gymnasiums_async_vector_matches_its_sync_one(title, method):
    make = functools.partial(gymnasium.make_vec, f"cabriola.agents:cabriola/{title}-v0", 1, opponent="greedy")
    here, there = make("sync"), make("async", {"context": method})
    try:
        expected = here.reset(seed=0)
        np.testing.assert_equal(there.reset(seed=0), expected)
        for _ in range(20):
            actions = expected[-1]["action_mask"].argmax(axis=1)
            expected = here.step(actions)
            np.testing.assert_equal(there.step(actions), expected)
    finally:
        there.close()
