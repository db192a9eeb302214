import numpy as np
from snippets import ROOT, run_snippets
from tianshou.env import PettingZooEnv

from cabriola.agents import load_agent
from cabriola.envs import aec_env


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


def test_a_masked_multi_agent_run(name, example):
    algorithm, buffer = example("tianshou_dqn")["train"](name, steps=800)
    played = buffer[buffer.sample_indices(0)]
    assert len(played) == 800 and played.obs.mask[np.arange(800), played.act].all()
    assert set(played.obs.agent_id) == {"player_0", "player_1"} and played.terminated.any()
    layers = [weights for weights in algorithm.parameters() if weights.ndim == 2]
    assert len(layers) == 4 and all(weights.grad.any() for weights in layers)  # Two for each seat.


def test_the_snippet(tmp_path):
    assert (
        run_snippets(ROOT / "docs/integrations.md", tmp_path, "tianshou")["result"].n_collected_episodes == 2
    )
