"""Memory is a function of what a seat has seen. Whatever is stored is only a cache."""

import dataclasses
import random

import numpy as np
import pytest
import torch
from own_games.registering import with_tricks  # noqa: F401
from reference.networks import opinionated

from cabriola.agents import Agent, load_agent, save_checkpoint
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.envs import BatchEnv, load_game
from cabriola.training import evaluate

GAMES = {"animouv": {"players": 3, "stall_limit": 12}, "goat_n_goat": {}, "tricks": {}}


@pytest.fixture(params=GAMES)
def game(request):
    return load_game(request.param, **GAMES[request.param])


@pytest.fixture
def checkpoint(game, tmp_path):
    network = opinionated(game, {"name": "recurrent", "hidden": [8]})
    save_checkpoint(tmp_path / "recurrent.safetensors", network, game)
    return tmp_path / "recurrent.safetensors"


def decisions(game, most=30):
    batch, states = BatchEnv(game, 1, seed=5), []
    step = batch.reset()
    while len(states) < most and not step.done[0]:
        states.append(batch.state(0))
        step = batch.step(batch.random_actions())
    return states


def policy(agent, state):
    return list(agent.action_probabilities(state).values())


def test_a_network_remembers_each_of_its_own_decisions_in_any_order_of_calls(game, checkpoint):
    agent, states = load_agent(checkpoint, game), decisions(game)
    model, expected, forgetful = agent.model, [], []
    memory = np.zeros((game.num_players(), 1, model.memory_size), np.float32)
    for state in states:
        seat, moves = state.current_player(), model.list_moves(*[[view] for view in seen(state)])
        memory[seat] = model.next_memory(moves.position, memory[seat])
        expected.append([*np.exp(model.infer(moves, memory[seat])[0])])
        forgetful.append([*np.exp(model.infer(moves)[0])])
    assert np.abs(np.concatenate(expected) - np.concatenate(forgetful)).max() > 1e-4

    order = list(range(len(states)))
    for index in order + order[::-1] + random.Random(0).sample(order * 2, 2 * len(order)):
        assert policy(agent, states[index]) == pytest.approx(expected[index], abs=1e-6)


def seen(state):
    return state.observation_tensor(), state.legal_actions_mask()


def test_a_batch_gets_the_memory_of_each_game_and_seat_across_restarts(game, checkpoint):
    agent, batch = load_agent(f"{checkpoint}:temperature=0", game), BatchEnv(game, 3)
    batch.reset()
    for _ in range(40):
        actions = agent.act_batch(batch)
        fresh = NetworkAgent(game, agent.model, temperature=0)
        assert all(fresh.action_probabilities(batch.state(i))[actions[i]] > 0 for i in range(3))
        batch.step(batch.random_actions())


@pytest.mark.parametrize("spec", ["{}", "search:simulations=16,checkpoint={}"])
def test_deals_that_look_alike_to_the_mover_give_the_same_policy(game, checkpoint, spec):
    if spec != "{}" and game.foresight is None:
        pytest.skip("this game has no search")
    agent, states, differed = load_agent(spec.format(checkpoint), game), decisions(game, 7), 0
    for state in states:  # Every seat's true memory is now in the cache.
        agent.act(state)
    for number, state in enumerate(states):
        other = state.resample_from_infostate(state.current_player(), random.Random(number).random)
        differed += other.history() != state.history()
        policies = []
        for deal in (state, other):
            agent.rng = np.random.default_rng(0)
            policies.append(policy(agent, deal))
        assert policies[0] == policies[1]
    assert differed > 3


def test_the_search_uses_its_own_memory(game, checkpoint):
    if game.foresight is None:
        pytest.skip("this game has no search")
    agent, remembered = load_agent(f"search:simulations=4,checkpoint={checkpoint}", game), []
    state = next(state for state in decisions(game)[6:] if len(state.legal_actions()) > 1)
    infer = agent.guide.infer
    agent.guide.infer = lambda moves, memory: remembered.append(infer(moves, memory)) or remembered[-1]
    agent.act(state)
    assert np.exp(remembered[0][0]) == pytest.approx(policy(load_agent(checkpoint, game), state), abs=1e-6)


def test_changed_weights_make_cached_memories_stale(game, checkpoint):
    agent, state = load_agent(checkpoint, game), decisions(game, 8)[-1]
    network = agent.network
    before = agent.value(state)
    with torch.no_grad():
        network.gates.weight *= -1
    assert agent.value(state) == pytest.approx(NetworkAgent(game, network.for_play()).value(state), abs=1e-4)
    assert agent.value(state) != pytest.approx(before, abs=1e-3)


@pytest.mark.parametrize("network", ["move_scorer", "mlp", "recurrent"])
@pytest.mark.parametrize(("own", "table"), [("basic", "full"), ("full", "basic")])
def test_a_checkpoint_brings_its_own_observation(network, own, table, tmp_path):
    home, away = (load_game("goat_n_goat", observation=kind) for kind in (own, table))
    path = tmp_path / "own.safetensors"
    save_checkpoint(path, opinionated(home, {"name": network, "hidden": [8]}), home)
    for spec in (str(path), f"search:simulations=4,checkpoint={path}"):
        results = [evaluate(game, [spec, "greedy"], games=2).agents for game in (home, away)]
        assert results[0][0].mean_score == results[1][0].mean_score
    native, visitor = load_agent(path, home), load_agent(path, away)
    for here, there in zip(decisions(home), decisions(away), strict=True):
        assert policy(native, here) == policy(visitor, there)

    given = [dict(zip(("observation", "action_mask"), seen(state), strict=True)) for state in (here, there)]
    if network == "recurrent":
        for call in (native.predict, native.network_inputs):
            with pytest.raises(ValueError, match=r"remembers the game so far.*use act\(state\)"):
                call(given[0])
    elif own == "basic":
        assert visitor.network_inputs(given[1]).position.equal(native.network_inputs(given[0]).position)
    else:
        with pytest.raises(ValueError, match="reads the full observation"):
            visitor.predict(given[1])


class Diarist(Agent):
    calls = 0

    def remember(self, memory, state):
        self.calls += 1
        memory = memory or []
        memory.append(len(state.history()))  # In place, as users will.
        return memory

    def act(self, state):
        self.memory(state)
        return state.legal_actions()[0]


def test_a_users_agent_has_one_memory_for_each_game_and_seat(game):
    agent, states = Diarist(), decisions(game)
    expected = [
        [
            len(past.history())
            for past in states[: index + 1]
            if past.current_player() == state.current_player()
        ]
        for index, state in enumerate(states)
    ]
    assert [agent.memory(state) for state in states] == expected
    assert agent.calls == len(states)
    assert [agent.memory(state) for state in states[::-1]] == expected[::-1]


def test_a_frozen_dataclass_is_an_agent_with_a_seed_and_a_memory():
    @dataclasses.dataclass(frozen=True)
    class Frozen(Agent):
        def remember(self, memory, state):
            return (memory or 0) + 1

        def act(self, state):
            return int(self.rng.choice(state.legal_actions()[: self.memory(state)]))

    agent = Frozen()
    assert len({evaluate("goat_n_goat", [agent, "random"], 4).agents[0].mean_score for _ in range(2)}) == 1
