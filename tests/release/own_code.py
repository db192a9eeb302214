"""A user's program with a game and a network of its own. It runs apart, since registering is for good."""

import gymnasium
import pettingzoo
import pyspiel
import torch
from tricks import Tricks

import cabriola.envs.openspiel  # noqa: F401 - it registers the games
from cabriola.agents import load_agent, register_network
from cabriola.envs import aec_env, load_game, register_game
from cabriola.training import evaluate, train


class Shallow(torch.nn.Module):
    def __init__(self, game, width=64):
        super().__init__()
        self.hidden = torch.nn.Linear(game.observation_tensor_shape()[0], width)
        self.heads = torch.nn.Linear(width, game.num_distinct_actions() + 1)

    def forward(self, observation):
        out = self.heads(self.hidden(observation).relu())
        return out[:, :-1], out[:, -1]


@register_game
class PoliteTricks(Tricks):
    """The optional members that need no kernel."""

    name, title = "polite_tricks", "Polite Tricks"
    env_version, encoding_version, encoding_options = 2, 3, ()

    def why_illegal(self, s, action):
        return "that card is not yours"

    def normal_text(self, text):
        return text.removesuffix(" please")

    def ending(self, s):
        return "handshake"


register_network(name="shallow", factory=Shallow)
config = {"game": "tricks", "total_steps": 50, "threads": 1, "network": {"name": "shallow", "width": 3}}
checkpoint = train(config, "run", overrides={"ppo.num_envs": 2, "evaluation.games": 2})
assert sum(weights.numel() for weights in load_agent(checkpoint, "tricks").network.parameters()) == 208
assert sum(agent.mean_score for agent in evaluate("tricks", [checkpoint, "greedy"], games=4).agents) == 5

assert pettingzoo.make("aec", "cabriola/tricks-v0", players=3).max_num_agents == 3
assert gymnasium.make("cabriola/Tricks-v0").reset(seed=0)[1]["action_mask"].sum() == 5
assert pyspiel.load_game("cabriola_tricks").game == load_game("tricks")
assert "cabriola/PoliteTricks-v2" in gymnasium.registry

env = aec_env("polite_tricks")
env.reset(seed=0)
state = env.unwrapped.game_state
card, absent = state.legal_actions()[0], int(state.legal_actions_mask().argmin())
assert state.string_to_action(f"play {card} please") == card
guess = state.resample_from_infostate(0, lambda: 0.5)
assert guess.information_state_string(0) == state.information_state_string(0)
assert evaluate("polite_tricks", ["random", "greedy"], games=2).endings == {"handshake": 2}
try:
    state.apply_action(absent)
except ValueError as error:
    print(error)
