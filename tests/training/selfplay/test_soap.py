"""The SOAP optimiser."""

import copy

import numpy as np
import pytest
import torch
from tiny_runs import TINY, train_tiny
from torch import nn

from cabriola.training.config.loading import load_config
from cabriola.training.selfplay.gradients import CompiledDescent
from cabriola.training.selfplay.soap import Soap
from cabriola.training.selfplay.trainer import Trainer


def test_it_finds_the_faint_directions_that_adam_misses():
    inputs = 3 * torch.randn(512, 1) + 0.03 * torch.randn(512, 12)  # Nearly alike, as sibling moves are.
    targets, first, losses = (inputs[:, :6] - inputs[:, 6:]) * 3, nn.Linear(12, 6), []
    for make in (lambda layer: torch.optim.Adam(layer.parameters(), 0.05), lambda layer: Soap(layer, 0.05)):
        optimizer = make(layer := copy.deepcopy(first))
        for _ in range(150):
            optimizer.zero_grad()
            (loss := nn.functional.mse_loss(layer(inputs), targets)).backward()
            optimizer.step()
        losses.append(loss.item())
    assert losses[1] < losses[0] / 3


def test_other_tensors_get_adam_and_frozen_ones_stay():
    ours = nn.ModuleList([nn.LayerNorm(3), nn.Conv1d(1, 2, 2), nn.Linear(2, 2)])
    ours[2].requires_grad_(False)
    theirs = copy.deepcopy(ours)
    optimizers = Soap(ours, 0.01), torch.optim.Adam(theirs.parameters(), 0.01, (0.9, 0.99), 1e-6)
    for _ in range(25):
        for own, other in zip(ours[:2].parameters(), theirs[:2].parameters(), strict=True):
            own.grad = other.grad = torch.randn_like(own)
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_the_kernels_hand_it_the_gradients_that_torch_does(monkeypatch):
    changes, means = {"network": {"features": "v1", "hidden": [8, 8]}, "ppo.optimizer": "soap"}, []
    for compiled in (True, False):
        monkeypatch.setattr(CompiledDescent, "suits", lambda *_, answer=compiled: answer)
        trainer, rng = Trainer(load_config(TINY, changes)[0]), np.random.default_rng(0)
        rollout = trainer.collector.collect(trainer.learner.network.for_play(), rng, lambda *_: None)
        before = copy.deepcopy(trainer.learner.network.state_dict())
        trainer.learner.learn_from(rollout, rng, 1)
        assert isinstance(trainer.learner._descent, CompiledDescent) == compiled
        assert not any(new.equal(before[name]) for name, new in trainer.learner.network.state_dict().items())
        means.append({name: each for name, each in trainer.learner.state_dict().items() if "mean" in name})
    assert len(means[0]) == len(before) // 2
    torch.testing.assert_close(*means, atol=1e-6, rtol=1e-3)


def test_a_run_that_blows_up_gets_the_usual_message(tmp_path):
    with pytest.raises(FloatingPointError, match="not finite"):
        train_tiny(tmp_path, {"ppo": {"optimizer": "soap", "learning_rate": 1e30, "batch_size": 4}})


def test_a_layer_whose_weight_is_worked_out_still_trains_its_bias():
    layer = nn.utils.parametrizations.weight_norm(nn.Linear(2, 2))
    before = layer.bias.clone()
    layer(torch.ones(2)).sum().backward()
    Soap(layer, 0.1).step()
    torch.testing.assert_close(layer.bias, before - 0.1)
