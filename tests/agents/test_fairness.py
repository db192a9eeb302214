"""A user's agent learns nothing of the cards that its seat cannot see, wherever it is called."""

import copy
import csv
import itertools
import random

import gymnasium
import numpy as np
import pyspiel
import pytest
from reference.playing import positions

from cabriola.agents import Agent, load_agent
from cabriola.agents.fairness import shown_batch, shown_state
from cabriola.agents.openspiel import as_bot
from cabriola.agents.scripted import ScriptedAgent
from cabriola.envs import BatchEnv, load_game
from cabriola.envs.jit import kernel
from cabriola.scripts.session import GameSession
from cabriola.training import evaluate, exploit, tournament, train
from cabriola.training.records import read_records

GAMES = ["animouv", "goat_n_goat"]
TINY_RUN = {
    "total_steps": 1,
    "threads": 1,
    "ppo": {"num_envs": 4, "n_steps": 16},
    "evaluation": {"opponents": []},
}


class Curious(Agent):
    """Its move depends on every card in the state."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def act(self, state):
        self.seen.append(state)
        legal = state.legal_actions()
        return legal[sum(state.history()) % len(legal)]


class Peeker(Curious):
    sees_hidden_cards = True


def twin_batches(name):
    """Two batches that the movers cannot tell apart, with other hidden cards."""
    batch, twin = BatchEnv(name, 6, players=3), BatchEnv(name, 6, players=3)
    batch.reset()
    for _ in range(7):
        batch.step(batch.random_actions())
    states = [batch.state(row) for row in range(6)]
    others = [state.resample_from_infostate(state.current_player(), lambda: 0.3) for state in states]
    assert [state.events for state in states] != [state.events for state in others]
    twin.restore({**batch.snapshot(), "events": np.concatenate([state.events for state in others])})
    return batch, twin


@pytest.mark.parametrize("name", GAMES)
def test_nothing_in_a_shown_batch_depends_on_hidden_cards_or_on_other_games(name):
    batch, twin = twin_batches(name)
    games = np.array([1, 4])
    twin.step(twin.random_actions(), where=~np.isin(np.arange(6), games))
    before = batch.snapshot()
    first, second = (shown_batch(Curious(), each, games) for each in (batch, twin))

    assert np.array_equal(first.current.observation, second.current.observation)
    assert np.array_equal(first.current.observation[games], batch.current.observation[games])
    assert (first.records == second.records).all()
    np.testing.assert_equal(first.snapshot(), second.snapshot())
    assert not set(first.snapshot()["chance_rng"]) & set(before["chance_rng"])
    for row in games:
        assert first.state(row).information_state_string() == batch.state(row).information_state_string()
        assert str(batch.game.deserialize_state(first.state(row).serialize())) == str(first.state(row))

    for ahead in (copy.deepcopy(first), first):
        ahead.step(ahead.random_actions())
    np.testing.assert_equal(batch.snapshot(), before)


def test_a_finished_game_of_the_same_deal_is_not_shown():
    batch = BatchEnv("animouv", 2, stall_limit=1)
    batch.reset()
    assert batch.step(batch.random_actions()).done.all()
    with pytest.raises(ValueError, match="no game has finished"):
        shown_batch(Curious(), batch, np.arange(2)).state(0, final=True)


@pytest.mark.parametrize("name", GAMES)
def test_a_shown_state_does_not_depend_on_hidden_cards(name):
    batch, twin = twin_batches(name)
    for row in range(6):
        first, second = (shown_state(Curious(), each.state(row), 5) for each in (batch, twin))
        assert first.history() == second.history()


def in_a_match(agent):
    evaluate("goat_n_goat", [agent, "greedy"], games=2)


def in_a_tournament(agent):
    tournament("goat_n_goat", [agent, "greedy"], games=2, workers=1)


def in_training(agent):
    train({**TINY_RUN, "game": "goat_n_goat", "opponents": [agent]}, "run")


def in_gymnasium(agent):
    gymnasium.make("cabriola/GoatNGoat-v0", opponent=agent, seat=1).reset(seed=0)


def at_a_table(agent):
    GameSession(load_game("goat_n_goat").new_initial_state(), [agent, "human"], 0).move_agent()


def as_a_bot(agent):
    game, rng = pyspiel.load_game("cabriola_goat_n_goat"), random.Random(0)
    state = game.new_initial_state()
    while state.is_chance_node():
        state.apply_action(rng.choice(state.legal_actions()))
    as_bot(agent, game).step(state)


@pytest.mark.parametrize(
    "call", [in_a_match, in_a_tournament, in_training, in_gymnasium, at_a_table, as_a_bot]
)
def test_only_an_agent_that_asks_gets_the_true_cards(call, tmp_path, monkeypatch):
    firsts = []
    for kind in (Curious, Peeker):
        (tmp_path / kind.__name__).mkdir()
        monkeypatch.chdir(tmp_path / kind.__name__)
        seen = []  # Some callers play a copy of the agent.
        monkeypatch.setattr(
            kind, "act", lambda self, state, seen=seen: seen.append(state) or state.legal_actions()[0]
        )
        call(kind())
        firsts.append(seen[0])
    guess, truth = firsts
    assert guess.information_state_string() == truth.information_state_string()
    assert guess.history() != truth.history()


def test_the_agent_that_asks_sees_the_recorded_game(tmp_path):
    agent = Peeker()
    evaluate("goat_n_goat", [agent, "greedy"], games=2, record=tmp_path / "games.jsonl")
    records = read_records(tmp_path / "games.jsonl")
    true = {state.history_str() for record in records for state, _ in record.decisions()}
    assert {state.history_str() for state in agent.seen} < true


def test_our_own_agents_get_the_batch_itself_but_a_subclass_or_a_patched_one_does_not():
    batch, _ = twin_batches("goat_n_goat")
    games, patched = np.arange(6), load_agent("greedy", batch.game)
    patched.act_batch = Curious().act_batch
    for spec in ("greedy", "ppo", "search", "ismcts"):
        assert shown_batch(load_agent(spec, batch.game), batch, games) is batch
    for agent in (type("Mine", (ScriptedAgent,), {"__module__": "mine"})(batch.game, "greedy"), patched):
        assert (shown_batch(agent, batch, games).records != batch.records).any()


def test_a_seed_repeats_a_match_of_an_agent_that_looks_at_the_guess():
    first, again, other = (
        evaluate("goat_n_goat", [Curious(), "random"], 4, seed).to_dict() for seed in (1, 1, 2)
    )
    assert first == again and first["agents"] != other["agents"]


class Remembering(Agent):
    calls = decisions = 0

    def remember(self, memory, state):
        self.calls += 1
        return (*(memory or ()), state.information_state_string())

    def act(self, state):
        self.decisions += 1
        own = [entry for entry in state.full_history() if entry.player == state.current_player()]
        assert len(self.memory(state)) == len(own) + 1
        assert self.memory(state.clone())[-1] == state.information_state_string()
        return self.rng.choice(state.legal_actions())


@pytest.mark.parametrize("game", [load_game("animouv", stall_limit=20), load_game("goat_n_goat")], ids=GAMES)
def test_remember_is_called_once_a_decision(game):
    agent = Remembering()
    evaluate(game, [agent, "greedy"], games=2)
    assert agent.calls == agent.decisions > 20


class Wrapper(Agent):
    def __init__(self, *inner):
        self.inner = inner

    def act(self, state):
        return self.inner[0].act(state)


def test_a_wrapped_agent_remembers_once_a_decision_too():
    agent = Remembering()
    evaluate("goat_n_goat", [Wrapper(Wrapper(agent)), "greedy"], games=2)
    assert agent.calls == agent.decisions > 20


def test_a_seed_fixes_the_choices_of_a_wrapped_agent():
    inner = load_agent("random", load_game("goat_n_goat"))
    wrapper, own_rng = Wrapper(inner), inner.rng
    inner.owner = wrapper
    first, again, other = (evaluate("goat_n_goat", [wrapper, "greedy"], 2, seed) for seed in (1, 1, 2))
    assert first == again and first.agents != other.agents and inner.rng is own_rng

    env = gymnasium.make("cabriola/GoatNGoat-v0", opponent=wrapper)
    assert played_out(env, env.reset(seed=1)[1]) == played_out(env, env.reset(seed=1)[1])


def played_out(env, info, moves=1000):
    for _ in range(moves):
        *_, over, _, latest = env.step(info["action_mask"].argmax())
        info.update(latest)
        if over:
            break
    return env.unwrapped.game_state.history()


class RemembersGuesses(Agent):
    def remember(self, memory, state):
        return hash((memory or 0, *state.history()))

    def act(self, state):
        legal = state.legal_actions()
        return legal[self.memory(state) % len(legal)]


def test_a_copy_plays_on_alike_when_a_memory_holds_guessed_cards():
    env = gymnasium.make("cabriola/GoatNGoat-v0", opponent=RemembersGuesses())
    played_out(env, info := env.reset(seed=3)[1], moves=8)
    twin = copy.deepcopy((env, info))
    assert played_out(env, info) == played_out(*twin)


@kernel
def own_script(s, trial, actions, out):
    out[: len(actions)] = 0


def test_a_users_script_gets_no_hidden_cards(monkeypatch):
    batch, twin = twin_batches("goat_n_goat")
    monkeypatch.setitem(batch.game.scripted, "own", own_script)
    agent, games = ScriptedAgent(batch.game, "own"), np.arange(6)
    first, second = (shown_batch(agent, each, games) for each in (batch, twin))
    assert (first.records == second.records).all() and (batch.records != twin.records).any()


def test_the_guess_seldom_changes_in_a_long_game_so_a_wrapped_agent_keeps_its_cache():
    *_, end = states = list(map(copy.copy, positions(load_game("animouv", stall_limit=10_000), 0, limit=600)))
    guesses = [shown_state(Curious(), state, 7).events for state in states if state.current_player() == 0]
    changes = sum(later[: len(earlier)] != earlier for earlier, later in itertools.pairwise(guesses))
    assert not end.is_terminal() and changes < len(guesses) / 5


def test_results_mark_an_agent_that_sees_hidden_cards(tmp_path):
    agents = {"peeker": Peeker(), "curious": Curious()}
    config = {**TINY_RUN, "game": "goat_n_goat"}
    for result, marked in (
        (evaluate("goat_n_goat", agents, games=2), "peeker"),
        (tournament("goat_n_goat", agents, games=2, workers=1), "peeker"),
        (exploit(Peeker(), config=config, games=2, out=tmp_path / "exploit"), "Peeker"),
    ):
        assert result.to_dict()["saw_hidden_cards"] == [marked]
        assert f"{marked} saw the hidden cards" in str(result)
        for table in (text for name, text in result.files().items() if name.endswith(".csv")):
            assert {row["saw_hidden_cards"] for row in csv.DictReader(table.splitlines())} == {marked}
    assert "hidden cards" not in str(evaluate("goat_n_goat", [Curious(), "greedy"], games=2))


def test_results_mark_a_users_agent_in_a_game_that_cannot_redeal(monkeypatch):
    kind = type(load_game("goat_n_goat"))
    game = kind()
    monkeypatch.setattr(game, "rules", kind.rules._replace(redeal=None), raising=False)
    assert evaluate(game, [Curious(), "random"], games=2).saw_hidden_cards == ["Curious"]
