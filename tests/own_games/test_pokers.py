"""The two example games, which pay their own returns."""

import random
import re
import subprocess
import sys
from collections import Counter

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import cfr, evaluate_bots, exploitability
from reference.playing import replayed
from reference.suite import GameSuite
from snippets import ROOT, run_snippets

from cabriola.agents import Agent
from cabriola.agents.openspiel import as_bot, as_policy
from cabriola.envs import BatchEnv, Game, load_game, openspiel, registry
from cabriola.training import train
from own_games import pokers
from own_games.pokers import KuhnPoker as Kuhn
from own_games.pokers import LeducPoker as Leduc

GUIDE = ROOT / "docs/adding_a_game.md"


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    """As if their files had just been imported, whatever other tests have done."""
    for module, game in ((pokers.kuhn_poker, Kuhn), (pokers.leduc_poker, Leduc)):
        monkeypatch.setitem(sys.modules, game.name, module)
        monkeypatch.setitem(registry._GAMES, game.name.replace("_", ""), game)
        openspiel._register(game)


class TestPokers(GameSuite):
    @pytest.fixture(params=["kuhn_poker", "leduc_poker"])
    def game(self, request, registered):
        return load_game(request.param)

    def check_conservation(self, game, observations):
        seen = game.observation_layout.split(observations)
        assert (seen["seat"].sum(axis=1) == 1).all() and (seen["rank"].sum(axis=1) == 1).all()
        assert seen["actions"].sum(axis=-1).max() <= 1


@pytest.mark.parametrize(("poker", "nodes", "information_states"), [(Kuhn, 58, 12), (Leduc, 9457, 936)])
def test_the_whole_tree_agrees_with_openspiel(poker, nodes, information_states):
    game, reference, views = poker(), pyspiel.load_game(poker.name), []
    for size in ("num_distinct_actions", "max_chance_outcomes", "max_game_length"):
        assert getattr(game, size)() == getattr(reference, size)()
    for bound in ("min_utility", "max_utility", "utility_sum"):
        assert getattr(game, bound)() == getattr(reference, bound)()

    def walk(ours, theirs):
        assert ours.current_player() == theirs.current_player()
        assert ours.legal_actions() == theirs.legal_actions() and ours.returns() == theirs.returns()
        if ours.is_chance_node():
            assert np.allclose(ours.chance_outcomes(), theirs.chance_outcomes())
        elif not ours.is_terminal():
            texts = theirs.information_state_string(), ours.information_state_string()
            views.append((*texts, ours.observation_tensor().tobytes()))
        return 1 + sum(walk(ours.child(action), theirs.child(action)) for action in ours.legal_actions())

    assert walk(game.new_initial_state(), reference.new_initial_state()) == nodes
    # Each of the three tells as many positions apart as all together do, so they make one partition.
    assert [len(set(kind)) for kind in (views, *zip(*views, strict=True))] == [information_states] * 4


@pytest.mark.parametrize("poker", [Kuhn, Leduc])
@pytest.mark.parametrize("reward", ["outcome", "score"])
def test_the_rewards_are_the_chips(poker, reward):
    batch, paid = BatchEnv(poker(), 256, reward=reward), set()
    batch.reset()
    for _ in range(30):
        step = batch.step(batch.random_actions())
        assert np.array_equal(step.reward, step.returns * step.done[:, None])
        paid.update(step.reward.ravel().tolist())
    assert (min(paid), max(paid)) == (batch.game.min_utility(), batch.game.max_utility())


def test_a_game_without_payoffs_has_the_bounds_of_a_win():
    game = load_game("animouv", players=3)
    assert not game.pays_own_returns and Kuhn().pays_own_returns
    assert (game.min_utility(), game.max_utility(), game.utility_sum()) == (-0.5, 1, 0)


@pytest.mark.parametrize(
    ("poker", "history", "cards"), [(Kuhn, [1, 0], {0, 2}), (Leduc, [1, 0, 1, 1, 4], {0, 2, 3, 5})]
)
def test_resampling_deals_each_unseen_card_equally_often(poker, history, cards):
    state, sampler = replayed(poker(), history), random.Random(0).random
    dealt = Counter(state.resample_from_infostate(0, sampler).history()[1] for _ in range(800))
    assert set(dealt) == cards and max(dealt.values()) < 1.25 * 800 / len(cards)


def test_leducs_basic_observation_hides_only_the_suits():
    def seen(observation, history):
        return replayed(Leduc(observation=observation), history).observation_tensor().tolist()

    spades, hearts = [0, 2, 1, 1, 4], [1, 2, 1, 1, 5]
    assert seen("basic", spades) == seen("basic", hearts) == seen("full", spades)[:-2]
    assert (seen("full", spades)[-2:], seen("full", hearts)[-2:]) == ([0, 0], [1, 1])


# What the base class supplies, and demands


@pytest.mark.parametrize("bound", ["min_utility", "max_utility"])
def test_a_game_with_payoffs_must_give_its_bounds(bound):
    with pytest.raises(ValueError, match=f"must define {bound}"):
        type("Unbounded", (Kuhn,), {bound: getattr(Game, bound)})()


@pytest.mark.parametrize(("total", "kind"), [(0.0, "ZERO_SUM"), (2.0, "CONSTANT_SUM"), (None, "GENERAL_SUM")])
def test_the_utility_type_follows_the_sum(total, kind):
    assert type("Other", (Kuhn,), {"utility_sum": lambda self: total})().get_type().utility.name == kind


def test_an_option_that_the_game_does_not_check_keeps_its_default():
    with pytest.raises(ValueError, match="players must be 2 in kuhn_poker, not 3"):
        Kuhn(players=3)


def test_a_game_without_redeal_says_so():
    game = type("Plain", (Kuhn,), {"rules": Kuhn.rules._replace(redeal=None)})()
    with pytest.raises(ValueError, match="no redeal"):
        game.new_initial_state().resample_from_infostate(0, random.random)


# OpenSpiel's algorithms


class Equilibrium(Agent):
    """The equilibrium of Kuhn poker in which seat 0 never opens with a bet."""

    def action_probabilities(self, state):
        card, *betting = (state.history()[state.current_player()], *state.history()[2:])
        by_card = {(): (0, 0, 0), (0,): (1 / 3, 0, 1), (1,): (0, 1 / 3, 1), (0, 1): (0, 1 / 3, 1)}
        bet = by_card[tuple(betting)][card]
        return {action: odds for action, odds in enumerate((1 - bet, bet)) if odds}


class Coin(Agent):
    def act(self, state):
        return self.rng.choice(state.legal_actions())


@pytest.mark.parametrize("name", ["cabriola_kuhn_poker", "kuhn_poker"])
def test_exploitability_is_exact(name):
    game = pyspiel.load_game(name)
    assert exploitability.exploitability(game, as_policy("random", game)) == pytest.approx(11 / 24)
    assert exploitability.exploitability(game, as_policy(Equilibrium(), game)) == pytest.approx(0)


@pytest.mark.slow
def test_uniform_leduc_has_its_known_exploitability():
    game = pyspiel.load_game("cabriola_leduc_poker")
    assert exploitability.exploitability(game, as_policy("random", game)) == pytest.approx(2.373611)


@pytest.mark.parametrize("poker", [Kuhn, Leduc])
def test_the_bridge_has_the_games_utilities(poker):
    game, reference = pyspiel.load_game(f"cabriola_{poker.name}"), pyspiel.load_game(poker.name)
    assert game.game == poker() and game.get_type().utility == reference.get_type().utility
    assert (game.min_utility(), game.max_utility()) == (reference.min_utility(), reference.max_utility())
    pyspiel.random_sim_test(game, num_sims=5, serialize=True, verbose=False)


def test_cfr_solves_our_own_game_object():
    solver = cfr.CFRPlusSolver(Kuhn())
    for _ in range(100):
        solver.evaluate_and_update_policy()
    assert exploitability.nash_conv(Kuhn(), solver.average_policy()) < 0.01


class OwnCoin(Agent):
    coin = random.Random(0)

    def act(self, state):
        return self.coin.choice(state.legal_actions())


class RareBluffer(Agent):
    def act(self, state):
        return int(self.rng.random() < 1e-6)


class Estimator(OwnCoin):
    def action_probabilities(self, state):
        return {0: self.coin.random(), 1: 1}


@pytest.mark.parametrize("agent", [Coin, OwnCoin, RareBluffer, Estimator])
def test_one_draw_is_not_taken_for_a_policy(agent):
    game = pyspiel.load_game("cabriola_kuhn_poker")
    with pytest.raises(ValueError, match="one draw is not its policy"):
        exploitability.exploitability(game, as_policy(agent(), game))


def test_a_policy_takes_an_act_that_draws_nothing_and_follows_it_as_it_learns():
    class Stubborn(Agent):
        action = 0

        def act(self, state):
            return self.action

    game, agent = pyspiel.load_game("cabriola_kuhn_poker"), Stubborn()
    policy = as_policy(agent, game)
    assert exploitability.exploitability(game, policy) == pytest.approx(1)
    agent.action = 1
    assert exploitability.exploitability(game, policy) == pytest.approx(1 / 3)


@pytest.mark.parametrize("name", ["cabriola_kuhn_poker", "kuhn_poker"])
def test_bots_play_their_agents_policies(name):
    game, rng = pyspiel.load_game(name), np.random.RandomState(0)
    bots, openings = [as_bot(Equilibrium(), game), as_bot(Coin(), game)], set()
    for _ in range(40):
        state = game.new_initial_state()
        assert evaluate_bots.evaluate_bots(state, bots, rng) == state.returns()
        openings.add(tuple(state.history()[2:4]))
    assert openings == {(0, 0), (0, 1)}
    assert [bot.provides_policy() for bot in bots] == [True, False]
    assert bots[0].step_with_policy(replayed(game, [0, 2, 1])) == ([(0, 0), (1, 1)], 1)


@pytest.mark.parametrize("adapter", [as_policy, as_bot])
@pytest.mark.parametrize(
    ("name", "cause"), [("tic_tac_toe", "no Cabriola game"), ("kuhn_poker(players=3)", "default parameters")]
)
def test_a_game_that_is_not_ours_is_refused(adapter, name, cause):
    with pytest.raises(ValueError, match=cause):
        adapter("random", pyspiel.load_game(name))


def test_a_policy_refuses_what_has_no_answer():
    game = pyspiel.load_game("cabriola_leduc_poker")
    folder = type("Folder", (Agent,), {"act": lambda self, state: 0})()
    for agent, history, seat, cause in [
        ("random", [], None, "no seat is to move"),
        ("random", [0, 1], 1, "seat 1 is not to move"),
        (folder, [0, 1], 0, "not probabilities of the legal actions"),
    ]:
        with pytest.raises(ValueError, match=cause):
            as_policy(agent, game).action_probabilities(replayed(game, history), seat)


# The recipes


@pytest.mark.slow
def test_kuhns_recipe_comes_close_to_an_equilibrium(tmp_path):
    """With a fifth of its steps. A uniform policy has 0.46, and plain PPO stays above 0.1."""
    final = train(ROOT / "examples/kuhn_poker.yaml", tmp_path, overrides={"total_steps": 2_000_000})
    command = [sys.executable, ROOT / "examples/exploitability.py", "kuhn_poker", final]
    assert float(subprocess.check_output(command, text=True)) < 0.04


@pytest.mark.slow
def test_leducs_recipe_learns(tmp_path):
    """With a thirtieth of its steps. A uniform policy has 2.37."""
    final = train(ROOT / "examples/leduc_poker.yaml", tmp_path, overrides={"total_steps": 1_200_000})
    game = pyspiel.load_game("leduc_poker")
    assert exploitability.exploitability(game, as_policy(final, game)) < 1


# The docs


def test_the_guide_shows_the_whole_of_kuhn_poker():
    def lines(text):
        return [line for line in text.splitlines() if line]

    blocks = re.findall(r"(?s)examples/kuhn_poker.py -->\n```python\n(.*?)```", GUIDE.read_text("utf-8"))
    assert lines("".join(blocks)) == lines((ROOT / "examples/kuhn_poker.py").read_text("utf-8"))


@pytest.mark.slow
def test_the_guide_trains_an_agent(tmp_path):
    assert run_snippets(GUIDE, tmp_path, "kuhn_poker")["checkpoint"].name == "final.safetensors"


def test_the_openspiel_page_measures_exploitability(tmp_path):
    assert run_snippets(ROOT / "docs/integrations.md", tmp_path, "kuhn_poker")["gap"] == pytest.approx(
        11 / 24
    )
