import numpy as np
import pytest
from snippets import ROOT, run_snippets
from tianshou.env import PettingZooEnv

from cabriola.agents import load_agent
from cabriola.envs import aec_env
from cabriola.training import evaluate


def test_the_rewards_that_it_reads_add_up_to_the_scores(name):
    env = PettingZooEnv(aec_env(name, reward="score", illegal="raise"))
    env.reset(seed=0)
    state = env.env.unwrapped.game_state
    agents, total, terminated = [load_agent(spec, name) for spec in ("greedy", "random")], np.zeros(2), False
    while not terminated:
        _, rewards, terminated, _, _ = env.step(agents[state.current_player()].act(state))
        total += rewards
    lead = state.scores()[0] - state.scores()[1]
    assert lead > 0 and total.tolist() == [lead, -lead]


@pytest.mark.filterwarnings("error:The learner forfeits")
def test_the_example_learns(example):
    train = example("tianshou_dqn")["train"]
    before, after = (
        evaluate("animouv", [train("animouv", steps), "greedy"], 200).agents[0] for steps in (160, 30_000)
    )
    assert after.ci95[0] > before.ci95[1]


def test_the_snippet(tmp_path):
    assert (
        run_snippets(ROOT / "docs/integrations.md", tmp_path, "tianshou")["result"].n_collected_episodes == 2
    )
