"""A masked rollout in TorchRL, with one actor a seat.

python examples/torchrl_rollout.py goat_n_goat
"""

import sys

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.envs import ExplorationType, PettingZooWrapper, check_env_specs, set_exploration_type
from torchrl.modules import MaskedCategorical, ProbabilisticActor

from cabriola.envs import aec_env


def make_actor(env: PettingZooWrapper, seat: str) -> ProbabilisticActor:
    observation, logits = (seat, "observation", "observation"), (seat, "logits")
    sizes = env.observation_spec[observation].shape[-1], env.observation_spec[seat, "action_mask"].shape[-1]
    return ProbabilisticActor(
        TensorDictModule(torch.nn.Linear(*sizes), [observation], [logits]),
        in_keys={"logits": logits, "mask": (seat, "action_mask")},
        out_keys=[(seat, "action")],
        distribution_class=MaskedCategorical,
    )


def play(game: str) -> TensorDict:
    env = PettingZooWrapper(aec_env(game, illegal="raise"), use_mask=True, return_state=True, seed=0)
    check_env_specs(env)
    actors = TensorDictSequential(*(make_actor(env, seat) for seat in env.group_map))
    with torch.no_grad(), set_exploration_type(ExplorationType.RANDOM):
        return env.rollout(10_000, actors)


if __name__ == "__main__":
    rollout = play(sys.argv[1])
    print(f"{len(rollout)} decisions. The first seat's return: {rollout['next', 'player_0', 'reward'].sum()}")
