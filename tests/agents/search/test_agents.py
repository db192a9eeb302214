"""The ladder above `greedy`, and the settings in agents' names."""

import pickle

import numpy as np
import pytest
from reference.playing import mid_game, positions

from cabriola.agents import load_agent
from cabriola.agents.networks.checkpoint import write_checkpoint
from cabriola.agents.networks.modules import build_network
from cabriola.agents.refs import AgentRef
from cabriola.agents.search import tree
from cabriola.envs import BatchEnv, load_game
from cabriola.envs.animouv.heuristics.search import guess_hidden
from cabriola.envs.animouv.state import PASSED_UP
from cabriola.envs.jit import entry_kernel
from cabriola.envs.rng import streams
from cabriola.training import evaluate

GAMES = ["animouv", "goat_n_goat"]
SEARCHES = ["ismcts:simulations=24", "search:simulations=8"]


def win_share(game, agent, opponent, games):
    return evaluate(game, [agent, opponent], games, seed=5).agents[0].win_share


def scores_after(state, action):
    after = state.clone()
    after.apply_action(action)
    return np.subtract(after.scores(), state.scores())


def animouv_decisions(seed):
    game = load_game("animouv")
    states = positions(game, seed, load_agent("greedy", game, seed), limit=120)
    return [state.clone() for state in states if state.current_player() >= 0]


@pytest.mark.parametrize(("game", "target"), [("animouv", 0.9), ("goat_n_goat", 0.7)])
def test_expert_beats_greedy(game, target):
    assert win_share(game, "expert", "greedy", 200) >= target


@pytest.mark.parametrize("spec", ["expert", "ismcts:simulations=300"])
def test_a_win_that_gives_nothing_away_is_taken(spec):
    agent, tried = load_agent(spec, "animouv"), 0
    for state in animouv_decisions(1):
        me, record = state.current_player(), state.record[0]
        rival_threatens = record.ready >> record.card[1 - me] & 1
        if not rival_threatens and any(scores_after(state, a)[me] for a in state.legal_actions()):
            assert scores_after(state, agent.act(state))[me] == 1
            tried += 1
    assert tried >= 3


@pytest.mark.parametrize(("spec", "share"), [("expert", 1), ("ismcts:simulations=500", 0.8)])
def test_a_card_that_has_been_given_away_is_blocked(spec, share):
    """A search sometimes prefers to trade a card for a card."""
    agent, blocked = load_agent(spec, "animouv"), []
    for state in animouv_decisions(2):
        me, record = state.current_player(), state.record[0]
        card = record.card[1 - me]
        if card >= 0 and record.ready >> card & 1 and not record.ready >> record.card[me] & 1:
            record.ruled_out[1 - me] = ~(1 << card)
            state.apply_action(agent.act(state))
            blocked.append(not record.ready >> card & 1)
    assert len(blocked) >= 10
    assert np.mean(blocked) >= share


@pytest.mark.slow
def test_more_simulations_play_better():
    assert win_share("goat_n_goat", "ismcts:simulations=100", "ismcts:simulations=4", 60) > 0.65


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("spec", SEARCHES)
def test_a_search_is_seeded_legal_and_leaves_the_games_alone(name, spec):
    game = load_game(name, players=4)
    agent, batch = load_agent(spec, game, seed=3), BatchEnv(game, 3)
    batch.reset()
    twins = pickle.loads(pickle.dumps(agent)), load_agent(spec, game, seed=3)
    for _ in range(12):
        before, actions = batch.records.tobytes(), agent.act_batch(batch)
        assert batch.records.tobytes() == before
        assert [twin.act_batch(batch).tolist() for twin in twins] == [actions.tolist()] * 2
        batch.step(actions)
    policy = agent.action_probabilities(batch.state(0))
    assert list(policy) == batch.state(0).legal_actions()
    assert sum(policy.values()) == pytest.approx(1)


@pytest.mark.parametrize("spec", SEARCHES)
def test_a_search_plays_short_games_to_their_end(spec):
    game = load_game("animouv", stall_limit=3)
    assert evaluate(game, [spec, spec], 4).games == 4
    *_, end = positions(game, 0, load_agent(spec, game), limit=game.max_game_length())
    assert end.is_terminal()


@pytest.mark.parametrize("name", ["ismcts", "search"])
def test_a_time_budget_stops_at_the_clock_or_the_simulations(name, monkeypatch):
    def simulations_done(settings):
        ticks, forests = iter(range(1000)), []
        with monkeypatch.context() as patch:
            patch.setattr("cabriola.agents.search.agents.perf_counter", lambda: next(ticks))
            patch.setattr(
                "cabriola.agents.search.agents.new_forest",
                lambda *a: forests.append(tree.new_forest(*a)) or forests[0],
            )
            load_agent(f"{name}:{settings}", state.game).act(state)
        return forests[0].walks["simulations"][0]

    state = mid_game(load_game("animouv"))
    assert simulations_done("seconds=4") == 2 * simulations_done("seconds=2") > 0
    assert simulations_done("seconds=100,simulations=10") == 12  # Whole rounds of four.


def test_beliefs_that_clash_are_given_up_within_a_few_deals():
    state = mid_game(load_game("animouv", players=4))
    s = state.record[0]
    rivals = [seat for seat in range(4) if seat != s.player]
    held = sum(1 << s.card[seat] for seat in rivals)
    s.ruled_out[rivals], s.clues[:] = ~held, 0
    s.clues[:, PASSED_UP, s.card[rivals[:2]]] = 16  # So all three seem to hold the third card.
    rng, guess = streams([0]), entry_kernel("test")(lambda s, rng: guess_hidden(s[0], s[0].player, rng[0]))
    guess(state.record, rng)
    assert sum(1 << s.card[seat] for seat in rivals) == held
    draws = int(rng["word"][0]) * pow(0x9E3779B97F4A7C15, -1, 2**64) % 2**64  # A draw adds that.
    assert len(rivals) <= draws < 200


def test_a_full_tree_goes_on_simulating():
    game = load_game("animouv")
    forest = tree.new_forest(game, mid_game(game).record, np.array([0]), simulations=1)
    kernels = tree.build_search_kernels(game.name, game.rules, game.engine, game.foresight)
    kernels.search_with_heuristics(forest, 2000, game.undealt.copy(), np.zeros(2))
    assert forest.walks["simulations"][0] == 2000
    room = forest.edges.shape[1] - game.rules.max_actions - forest.walks["edges"][0]
    assert 0 <= room < 100, "the tree should have no room for another position's moves"
    assert np.isfinite(forest.root_policy(0)[1]).all()


@pytest.mark.parametrize("reward", ["score", "outcome"])
def test_any_checkpoint_can_guide_the_search(reward, tmp_path):
    game, path = load_game("goat_n_goat", observation="basic"), tmp_path / "a, b.safetensors"
    write_checkpoint(
        path, build_network(game, {"name": "mlp", "hidden": [4]}), {"seed": 0, "reward": reward}, 0
    )
    agent, state = load_agent(f"search:checkpoint={path},simulations=8", game), mid_game(game)
    assert agent.act(state) in state.legal_actions()
    assert agent.value(state) == load_agent(path, game).value(state)
    assert agent.network.reward == reward


def test_settings_split_and_join():
    spec = "search:checkpoint=C:/a, b/c.safetensors,seconds=0.5"
    ref, path = (AgentRef.parse(text, load_game("animouv")) for text in (spec, "C:/runs/a=b"))
    assert (ref.head, ref.settings) == ("search", {"checkpoint": "C:/a, b/c.safetensors", "seconds": "0.5"})
    assert ref.spelt(lambda _: ref.guide.head) == spec
    assert (path.head, path.settings) == ("C:/runs/a=b", {})
    assert load_agent("ismcts: simulations = 2e3", "animouv").simulations == 2000


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("ismcts:2000", "KEY=VALUE"),
        ("ismcts:simulation=5", "Did you mean 'simulations'"),
        ("ismcts:checkpoint=a", "unknown ismcts setting"),
        ("ismcts:simulations=5,simulations=6", "twice"),
        *((f"ismcts:simulations={n}", "simulations must be") for n in ("0", "1.5", "many", "inf", "1e30")),
        *((f"search:seconds={n}", "seconds must be") for n in ("0", "nan", "1e9")),
        ("search:checkpoint=greedy", "needs a checkpoint"),
        ("search:checkpoint=no/such", "no checkpoint at"),
        ("greedy:simulations=5", "takes no settings"),
    ],
)
def test_a_bad_setting_is_refused(spec, message):
    with pytest.raises(ValueError, match=message):
        load_agent(spec, "animouv")
