from libraries.snippets import ROOT, run_snippets
from torchrl.envs import PettingZooWrapper, check_env_specs

from cabriola.envs import aec_env


def test_the_specs_hold_and_random_rollouts_obey_the_mask(name):
    env = PettingZooWrapper(
        aec_env(name, players=3, illegal="raise"), use_mask=True, return_state=True, seed=0
    )
    check_env_specs(env)
    assert env.rollout(10_000)["next", "terminated"][-1].item()


def test_a_masked_rollout_pays_the_returns(name, example):
    rollout = example("torchrl_rollout")["play"](name)
    first, second = (rollout["next", seat, "reward"].sum().item() for seat in ("player_0", "player_1"))
    assert rollout["next", "terminated"][-1].item() and first == -second and first in (-1, 0, 1)


def test_the_snippet(tmp_path):
    assert len(run_snippets(ROOT / "docs/integrations.md", tmp_path, "torchrl")["rollout"]) == 20
