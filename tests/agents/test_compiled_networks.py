"""The kernels give what torch gives, for every built-in network."""

import copy
import pickle

import numpy as np
import pytest
import torch
from reference.playing import mid_game
from third_game import tricks  # noqa: F401

from cabriola.agents import load_agent
from cabriola.agents.networks.compiled import CompiledNetwork
from cabriola.agents.networks.modules import build_network
from cabriola.envs import BatchEnv, load_game

NETWORKS = [
    ("animouv", 2, {"name": "move_scorer", "hidden": [32, 16]}),
    ("animouv", 3, {"name": "move_scorer", "hidden": [5], "features": "events"}),
    ("animouv", 4, {"name": "recurrent", "hidden": [33, 3, 70], "memory": 3}),
    ("animouv", 2, {"name": "mlp", "hidden": [1]}),
    ("goat_n_goat", 5, {"name": "recurrent"}),
    ("goat_n_goat", 2, {"name": "recurrent", "features": "v0"}),
    ("goat_n_goat", 2, {"name": "mlp", "hidden": [64, 40]}),
    ("tricks", 2, {"name": "recurrent", "hidden": [8]}),
]


def positions(game, count):
    batch = BatchEnv(game, count, seed=3)
    step = batch.reset()
    for _ in range(5):
        step = batch.step(batch.random_actions())
    return step.observation, step.action_mask


def opinionated(game, spec):
    """Fresh networks play almost uniformly, which would hide a mistake."""
    torch.manual_seed(0)
    network = build_network(game, spec)
    with torch.no_grad():
        for weights in network.parameters():
            weights += 0.15 * torch.randn_like(weights)
    return network


@pytest.mark.parametrize("count", [1, 67])
@pytest.mark.parametrize(("name", "players", "spec"), NETWORKS)
def test_the_kernels_agree_with_torch(name, players, spec, count):
    game = load_game(name, players=players)
    network, rng, memory = opinionated(game, spec), np.random.default_rng(0), None
    compiled, moves = network.for_play(), network.list_moves(*positions(game, count))
    assert isinstance(compiled, CompiledNetwork)
    if network.memory_size:
        before = rng.normal(size=(count, network.memory_size)).astype(np.float32)
        follows = (rng.random(count) < 0.8) & (np.arange(count) > 0)
        memory = network.next_memory(moves.position, before, follows)
        assert compiled.next_memory(moves.position, before, follows) == pytest.approx(memory, abs=1e-4)
    for remembered in (memory, None):
        (ours, our_values), (theirs, values) = (each.infer(moves, remembered) for each in (compiled, network))
        assert count == 1 or np.ptp(theirs[: moves.starts[1]]) > 1e-3
        assert np.exp(ours) == pytest.approx(np.exp(theirs), abs=1e-4)
        assert our_values == pytest.approx(values, abs=1e-4, rel=1e-4)


@pytest.mark.parametrize("name", ["animouv", "goat_n_goat"])
def test_a_position_gets_the_same_bits_in_any_batch(name):
    model, (seen, mask) = load_agent("ppo", name).model, positions(load_game(name), 9)
    together = model.infer(model.list_moves(seen, mask))
    apart = zip(
        *(model.infer(model.list_moves(seen, mask, np.array([row]))) for row in range(9)), strict=True
    )
    assert [whole.tolist() for whole in together] == [np.concatenate(parts).tolist() for parts in apart]


@pytest.mark.parametrize("spec", ["ppo", "search:simulations=4"])
def test_a_change_to_the_torch_network_reaches_play_but_not_a_copy(spec):
    state = mid_game(load_game("goat_n_goat"))
    agent = load_agent(spec, state.game)
    before, network = agent.value(state), agent.network
    twins = [copy.copy(agent), copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))]
    assert agent.value(state) == pytest.approx(before, abs=1e-4)
    network.position_value.bias.data += 3
    assert agent.value(state) == pytest.approx(before + 3, abs=1e-4)
    assert [twin.value(state) for twin in twins] == pytest.approx([before] * 3, abs=1e-4)


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))]
)
@pytest.mark.parametrize("spec", ["random", "ppo", "ismcts:simulations=4", "search:simulations=4"])
def test_a_copy_of_an_agent_plays_on_by_itself(spec, duplicate):
    state = mid_game(load_game("animouv"))
    agent = load_agent(spec, state.game)
    twin = duplicate(agent)
    assert [twin.act(state) for _ in range(8)] == [agent.act(state) for _ in range(8)]
    assert twin.rng.random() == agent.rng.random()


def test_temperature_sharpens_a_policy():
    state = mid_game(load_game("animouv"))
    plain, sharp, greedy = (
        np.array(list(load_agent(f"ppo:temperature={t}", state.game).action_probabilities(state).values()))
        for t in (1, 0.5, 0)
    )
    assert sharp == pytest.approx(plain**2 / (plain**2).sum(), abs=1e-5)
    assert greedy == pytest.approx((plain == plain.max()) / (plain == plain.max()).sum())
