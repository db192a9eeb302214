import torch
from snippets import ROOT, run_snippets
from torchrl.envs import PettingZooWrapper, check_env_specs

from cabriola.envs import aec_env


def test_the_specs_hold_and_random_rollouts_obey_the_mask(name):
    env = PettingZooWrapper(
        aec_env(name, players=3, illegal="raise"), use_mask=True, return_state=True, seed=0
    )
    check_env_specs(env)
    assert env.rollout(10_000)["next", "terminated"][-1].item()


def test_a_masked_rollout_pays_the_returns(name, example, monkeypatch):
    play, env = example("torchrl_rollout")["play"], aec_env(name, illegal="raise")
    monkeypatch.setitem(play.__globals__, "aec_env", lambda *_, **__: env)
    for seed in range(20):  # A tie pays nothing, so it cannot show that rewards arrive.
        torch.manual_seed(seed)
        rollout = play(name)
        paid = [rollout["next", seat, "reward"].sum().item() for seat in ("player_0", "player_1")]
        assert rollout["next", "terminated"][-1].item() and paid == list(env.unwrapped.game_state.returns())
        if any(paid):
            break
    assert sorted(paid) == [-1, 1]


def test_the_snippet(tmp_path):
    assert len(run_snippets(ROOT / "docs/integrations.md", tmp_path, "torchrl")["rollout"]) == 20
