import json
from collections import Counter

import pytest
import torch

from cabriola.agents import Agent, load_agent
from cabriola.agents.networks.torch_threads import torch_threads
from cabriola.envs import load_game
from cabriola.training import evaluate


class Lowest(Agent):
    """Plays its lowest action, and notes its seat in each game that it opens."""

    def __init__(self, draws=0):
        super().__init__()
        self.draws, self.deals = draws, []

    def act(self, state):
        self.rng.random(self.draws)
        if not any(event >= 0 for event in state.events):
            self.deals.append(tuple(state.history()))
        return state.legal_actions()[0]


@pytest.mark.parametrize("game", ["animouv", "goat_n_goat"])
def test_greedy_wins_at_least_95_percent_against_random(game):
    loser, winner = evaluate(game, ["random", "greedy"], games=200).agents
    assert (loser.name, winner.name) == ("random", "greedy")
    assert winner.win_share >= 0.95
    assert winner.mean_score > loser.mean_score
    assert winner.win_share + loser.win_share == pytest.approx(1)


def test_each_agent_opens_each_deal_once_so_equal_agents_share_the_wins():
    agents = [Lowest(), Lowest(), Lowest()]
    result = evaluate("goat_n_goat", agents, games=10)
    assert result.games == sum(result.endings.values()) == 12
    assert len(set(agents[0].deals)) == 4
    assert Counter(agents[0].deals) == Counter(agents[1].deals) == Counter(agents[2].deals)
    assert [agent.win_share for agent in result.agents] == pytest.approx([1 / 3] * 3)


def test_the_deals_depend_on_the_seed_and_not_on_the_agents():
    def deals(draws, opponent, seed):
        agent = Lowest(draws)
        evaluate("goat_n_goat", [agent, opponent], games=6, seed=seed)
        return agent.deals

    assert deals(0, "random", 0) == deals(5, "greedy", 0) != deals(0, "random", 1)


def test_differences_are_taken_deal_by_deal():
    result = evaluate("goat_n_goat", {"a": "greedy", "b": "random", "c": "expert"}, games=60)
    agents = {agent.name: agent for agent in result.agents}
    assert [each.agents for each in result.differences] == [("a", "b"), ("a", "c"), ("b", "c")]
    for each in result.differences:
        first, second = map(agents.get, each.agents)
        assert each.ci95[0] < each.win_share == pytest.approx(first.win_share - second.win_share)
        assert each.mean_return == pytest.approx(first.mean_return - second.mean_return)
        assert each.return_ci95 == pytest.approx([1.5 * end for end in each.ci95])
        assert "{:.1%} to {:.1%}".format(*each.ci95) in str(result)
    # Equal agents that use no chance get the same from every deal, however much the deals differ.
    low, high = evaluate("goat_n_goat", [Lowest(), Lowest(), Lowest()], games=300).differences[0].ci95
    assert -0.04 < low < 0 < high < 0.04


def test_a_tie_counts_as_a_share_of_a_win():
    result = evaluate(load_game("animouv", players=4, stall_limit=1), ["random"] * 4, games=4)
    assert [(agent.win_share, agent.mean_score) for agent in result.agents] == [(0.25, 0)] * 4


def test_an_illegal_move_names_the_agent():
    class Cheat(Agent):
        def act(self, state):
            return int(state.legal_actions_mask().argmin())

    with pytest.raises(ValueError, match="the agent Cheat chose an illegal"):
        evaluate("goat_n_goat", [Cheat(), "random"], games=2)


def test_agents_must_fit_the_game():
    with pytest.raises(ValueError, match="needs 3 agents"):
        evaluate(load_game("animouv", players=3), ["random", "random"])
    with pytest.raises(ValueError, match="was loaded for"):
        evaluate("animouv", [load_agent("random", "goat_n_goat"), "random"])


def test_json_output_is_the_python_result_and_nothing_else(cabriola, unbroken):
    agents = [str(unbroken / "final.safetensors"), "greedy"]
    status, out, _ = cabriola("evaluate", "Goat 'n' Goat", *agents, "--games", 10, "--seed", 3, "--json")
    printed = json.loads(out)
    assert (status, printed["games"]) == (0, 10)
    assert printed == evaluate("goat_n_goat", agents, games=10, seed=3).to_dict()
    assert [agent["name"] for agent in printed["agents"]] == agents
    for agent in printed["agents"]:
        low, high = agent["ci95"]
        assert 0 <= low <= agent["win_share"] <= high <= 1
        assert low < high
        assert isinstance(agent["mean_score"], float)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["animuv", "random", "random"], "Did you mean 'animouv'?"),
        (["animouv", "random", "gredy"], "Did you mean 'greedy'?"),
        (["animouv", "random"], "from 2 to 4"),
        (["animouv", "random", "gone.safetensors"], "there is no checkpoint at"),
        (["animouv", "random", __file__], "is not a safetensors file"),
        (["animouv", "random", "random", "--games", "0"], "games must be"),
        (["animouv", "random", "random", "--seed", "-1"], "seed must be"),
        (["animouv", "random", "random", "--option", "colour=red"], "unknown animouv option 'colour'"),
    ],
)
def test_a_mistake_gives_status_2_and_one_line(cabriola, arguments, cause):
    status, out, err = cabriola("evaluate", *arguments, "--json")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_matches_run_on_one_torch_thread_and_give_the_others_back():
    seen = set()

    class Counting(Agent):
        def act(self, state):
            seen.add(torch.get_num_threads())
            return state.legal_actions()[0]

    with torch_threads(3):
        evaluate("goat_n_goat", [Counting(), "random"], games=2)
        assert (seen, torch.get_num_threads()) == ({1}, 3)
