"""One game through each of PettingZoo's APIs, with random legal moves.

python examples/pettingzoo_loop.py goat_n_goat
"""

import sys
from collections import Counter

from cabriola.envs import aec_env, parallel_env


def play_in_turns(game: str, seed: int = 0) -> Counter:
    env, totals = aec_env(game, players=3, illegal="raise"), Counter()
    env.reset(seed=seed)
    for agent in env.possible_agents:
        env.action_space(agent).seed(seed)
    for agent in env.agent_iter():
        seen, reward, terminated, _, _ = env.last()
        totals[agent] += reward
        env.step(None if terminated else env.action_space(agent).sample(seen["action_mask"]))
    return totals


def play_in_parallel(game: str, seed: int = 0) -> Counter:
    env, totals = parallel_env(game, players=3, illegal="raise"), Counter()
    seen, _ = env.reset(seed=seed)
    for agent in env.possible_agents:
        env.action_space(agent).seed(seed)
    while env.agents:
        assert env.state() in env.state_space  # What a centralised critic would see.
        # Only the mover has legal actions, and only its action counts.
        actions = {agent: env.action_space(agent).sample(seen[agent]["action_mask"]) for agent in env.agents}
        seen, rewards, _, _, _ = env.step(actions)
        totals.update(rewards)
    return totals


if __name__ == "__main__":
    print("In turns:", dict(play_in_turns(sys.argv[1])))
    print("In parallel:", dict(play_in_parallel(sys.argv[1])))
