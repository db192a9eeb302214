import jax
import numpy as np

from cabriola.envs import BatchEnv


def test_split_works_under_jit_and_grad(name):
    batch = BatchEnv(name, 3)
    layout, observations = batch.game.observation_layout, batch.reset().observation
    parts, expected = jax.jit(layout.split)(observations), layout.split(observations)
    assert all(np.array_equal(parts[part], expected[part]) for part in layout.slices)
    assert isinstance(layout.split(jax.numpy.asarray(observations))["to_move"], jax.Array)
    gradient = jax.grad(lambda values: layout.split(values)["to_move"].sum())(observations)
    assert gradient.sum() == gradient[:, layout.slices["to_move"]].sum() == 6
