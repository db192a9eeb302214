"""What a run shares with its caller: the global generators, and what it hands to callbacks and learners."""

import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback
from tiny_runs import AtRollout, outcome, rows, train_tiny

from cabriola.agents import Agent
from cabriola.agents.networks.checkpoint import checkpoint_header
from cabriola.training.config.learners import USER_LEARNERS
from cabriola.training.selfplay import Learner


def seed_all(seed):
    random.seed(seed), np.random.seed(seed), torch.manual_seed(seed)


def draw(model=None):
    return random.random(), np.random.rand(), torch.rand(1).item()


class Keeper(BaseCallback):
    def __init__(self):
        super().__init__()
        self.steps, self.copies = [], []

    def _on_step(self):
        step = {key: self.locals[key] for key in ("new_obs", "rewards", "dones", "actions")}
        step["mask"] = self.training_env.action_masks()
        self.copies.append({key: array.copy() for key, array in step.items()})
        self.steps.append(step | {"infos": self.locals["infos"]})
        return True


@pytest.mark.parametrize("action", [draw, lambda model: 1 / 0])
def test_a_run_leaves_the_global_generators_as_they_were(action, tmp_path):
    seed_all(5)
    expected = draw()
    seed_all(5)
    with contextlib.suppress(ZeroDivisionError):
        train_tiny(tmp_path, {"total_steps": 1}, callback=AtRollout(0, action))
    assert draw() == expected


def test_an_opponent_that_draws_from_them_repeats_itself_across_a_resume(tmp_path):
    class Careless(Agent):
        def act(self, state):
            return state.legal_actions()[int(sum(draw()) * 1000) % len(state.legal_actions())]

    changes = {"opponents": [Careless()], "total_steps": 300}
    unbroken = train_tiny(tmp_path / "unbroken", changes).read_bytes()
    train_tiny(tmp_path / "broken", changes, callback=lambda *_: False)
    assert train_tiny(tmp_path / "broken", changes, resume=True).read_bytes() == unbroken


def test_runs_in_threads_give_their_seeds_weights(unbroken, tmp_path):
    with ThreadPoolExecutor(3) as threads:
        finals = list(threads.map(lambda n: train_tiny(tmp_path / str(n), {"seed": n % 2}), range(3)))
    assert outcome(finals[0].parent) == outcome(finals[2].parent) == outcome(unbroken)


def test_a_search_in_threads_never_draws_a_trial_twice(tmp_path):
    def trial(number):
        drawn = draw()[:2]
        train_tiny(tmp_path / str(number), {"total_steps": 1})
        return drawn

    with ThreadPoolExecutor(2) as threads:
        assert len(set(np.ravel(list(threads.map(trial, range(6)))))) == 12


def test_a_callback_may_keep_its_steps_and_finds_the_episodes(unbroken, tmp_path):
    keeper = Keeper()
    assert outcome(train_tiny(tmp_path, callback=keeper).parent) == outcome(unbroken)
    lengths, episodes = np.zeros(6, int), []
    for step, copies in zip(keeper.steps, keeper.copies, strict=True):
        assert all(np.array_equal(step[key], copies[key]) for key in copies)
        assert ["episode" in info for info in step["infos"]] == step["dones"].tolist()
        lengths += 1
        for game in np.flatnonzero(step["dones"]):
            episodes.append(step["infos"][game]["episode"])
            assert episodes[-1]["l"] == lengths[game]
            lengths[game] = 0
    assert list(keeper.model.ep_info_buffer) == episodes
    assert {-1, 1} & {episode["r"] for episode in episodes}


def test_a_learner_may_keep_its_rollouts(tmp_path, monkeypatch):
    class Hoarder(Learner):
        def update(self, rollout):
            kept.append((rollout, rollout.moves.position.copy()))
            return super().update(rollout)

    kept = []
    monkeypatch.setitem(USER_LEARNERS, "hoarder", Hoarder)
    train_tiny(tmp_path, {"learner": "hoarder", "total_steps": 600})
    assert len(kept) > 2 and all(np.array_equal(rollout.moves.position, seen) for rollout, seen in kept)


def test_a_run_that_a_callback_stops_is_evaluated(tmp_path):
    final = train_tiny(tmp_path, callback=lambda *_: False)
    assert rows(tmp_path)[-1]["eval/win_share/random"] and checkpoint_header(final)["steps"] < 700
    assert (tmp_path / "best.safetensors").read_bytes() == final.read_bytes()


def test_a_change_that_would_do_nothing_is_refused(tmp_path):
    def replace_optimizer(model):
        model.policy.optimizer = torch.optim.SGD(model.policy.parameters(), 0.1)

    with pytest.raises(ValueError, match="no clip_range_vf"):
        train_tiny(tmp_path / "a", callback=AtRollout(0, lambda model: setattr(model, "clip_range_vf", 0.1)))
    with pytest.raises(ValueError, match="unused under soap"):
        train_tiny(tmp_path / "b", {"ppo.optimizer": "soap"}, callback=AtRollout(0, replace_optimizer))
