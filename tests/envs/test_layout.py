import numpy as np
import pytest
import torch

from cabriola.envs import BatchEnv


def test_split_keeps_a_tensor_s_device_and_gradient(name):
    batch = BatchEnv(name, 3)
    layout, observations = batch.game.observation_layout, batch.reset().observation
    tensor = torch.tensor(observations, requires_grad=True)
    parts, expected = layout.split(tensor), layout.split(observations.tolist())
    assert all(np.array_equal(parts[part].detach(), expected[part]) for part in layout.slices)
    parts["to_move"].sum().backward()
    assert tensor.grad.sum() == tensor.grad[:, layout.slices["to_move"]].sum() == 6
    assert {part.device.type for part in layout.split(tensor.to("meta")).values()} == {"meta"}
    with pytest.raises(ValueError, match=r"not the shape \(3, 5\)"):
        layout.split(tensor[:, :5])
