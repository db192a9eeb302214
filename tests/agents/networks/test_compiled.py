"""The kernels give what torch gives, for every built-in network."""

import copy
import pickle

import numpy as np
import pytest
import torch
from own_games.registering import with_tricks  # noqa: F401
from reference.networks import opinionated
from reference.playing import mid_game
from torch.nn.utils import parameters_to_vector

from cabriola.agents import load_agent
from cabriola.agents.networks import belief_kernels
from cabriola.agents.networks.agent import NetworkAgent
from cabriola.agents.networks.backward import PackedWeights, Tape
from cabriola.agents.networks.compiled import CompiledNetwork
from cabriola.envs import BatchEnv, load_game

NETWORKS = [
    ("animouv", 2, {"name": "move_scorer", "hidden": [32, 16]}),
    ("animouv", 3, {"name": "move_scorer", "hidden": [5], "features": "events"}),
    ("animouv", 4, {"name": "recurrent", "hidden": [33, 3, 70], "memory": 3}),
    ("animouv", 3, {"name": "move_scorer", "hidden": [32, 32], "features": "v1"}),
    ("animouv", 2, {"name": "recurrent", "hidden": [9], "features": "v1"}),
    ("animouv", 2, {"name": "mlp", "hidden": [1]}),
    ("goat_n_goat", 3, {"name": "move_scorer", "hidden": [40, 32, 7], "features": "v1"}),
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
    if network.has_belief:
        odds = network.card_odds(moves.position, memory)
        assert compiled.card_odds(moves.position, memory) == pytest.approx(odds, abs=1e-4)


def owners(rows, moves, count):
    """The position that each row belongs to."""
    return moves.owner if len(rows) == len(moves.owner) else np.arange(len(rows)) * count // len(rows)


def watch_for_kinks(moves, count, monkeypatch):
    """Flags for the positions with a sum so near 0 that the CPU's rounding decides its ReLU's gradient."""
    kinked, linear = np.zeros(count, bool), torch.nn.functional.linear

    def watched(*arguments):
        sums = linear(*arguments)
        kinked[owners(sums, moves, count)[(sums.abs() < 1e-6).reshape(len(sums), -1).any(1).numpy()]] = True
        return sums

    monkeypatch.setattr(torch.nn.functional, "linear", watched)
    return kinked


@pytest.mark.parametrize("count", [1, 150])
@pytest.mark.parametrize(("name", "players", "spec"), NETWORKS)
def test_the_kernels_gradients_agree_with_torchs(name, players, spec, count, monkeypatch):
    network = opinionated(load_game(name, players=players), spec)
    moves, follows = network.list_moves(*positions(network.game, count)), np.arange(count) % 5 > 0
    memory = torch.randn(count, network.memory_size) if network.memory_size else None
    inputs, kinked = network.inputs(moves), watch_for_kinks(moves, count, monkeypatch)
    outputs = network.outputs(
        inputs, memory if memory is None else network.remember(inputs.position, memory, follows)
    )
    grad_outputs = [torch.randn(output.shape) for output in outputs if output is not None]
    assert kinked.mean() < 0.2
    for each in grad_outputs:
        each[kinked[owners(each, moves, count)]] = 0
    expected = torch.autograd.grad(outputs[: len(grad_outputs)], list(network.parameters()), grad_outputs)

    weights, architecture = PackedWeights(network.architecture), network.architecture
    weights.load(parameters_to_vector(network.parameters()).detach().numpy())
    tape = Tape(weights, moves)
    if memory is not None:
        memory = architecture.remember(tape, moves.position, memory.numpy(), follows)
    results = architecture.outputs(tape, moves.position, moves.features, memory)
    flat = tape.run_backward(zip(results, (each.numpy() for each in grad_outputs), strict=False))
    found = torch.from_numpy(flat).split([each.numel() for each in expected])
    for theirs, ours in zip(expected, found, strict=True):
        # By the norm, since rounding can put one of a million sums on the other side of a ReLU.
        assert (ours - theirs.flatten()).norm() <= 3e-3 * theirs.norm() + 1e-4


@pytest.mark.parametrize("seats", [1, 4, 6, 9])
def test_sets_of_cards_are_weighed_for_any_number_of_seats(seats):
    """Our games that have such sets seat at most four, but a user's may seat more."""
    logits, members = torch.randn(1, seats, 17, requires_grad=True), torch.randint(2, (5, 3, 17))
    expected = (members.float() @ logits[0].softmax(dim=1).T).flatten(1)
    grad_weighed = torch.randn(expected.shape)
    expected.backward(grad_weighed)

    sets, means = (members @ 2 ** torch.arange(17)).float().numpy(), np.zeros((1, seats, 2), np.float32)
    given = logits.detach().exp().numpy(), np.zeros((1, 17, 2), np.float32), sets, 3, np.array([0, 5])
    weighed, grad_logits = np.empty_like(grad_weighed.numpy()), np.empty_like(given[0])
    belief_kernels.weigh_cards(*given, means, weighed)
    belief_kernels.weigh_cards_backward(*given, means, grad_weighed.numpy(), grad_logits)
    assert weighed == pytest.approx(expected.detach().numpy(), abs=1e-5)
    assert grad_logits == pytest.approx(logits.grad.numpy(), abs=1e-5)


@pytest.mark.parametrize(("name", "players", "spec"), NETWORKS)
def test_no_games_get_no_actions(name, players, spec):
    batch = BatchEnv(load_game(name, players=players), 2)
    batch.reset()
    agent = NetworkAgent(batch.game, opinionated(batch.game, spec).for_play())
    assert agent.act_batch(batch, np.zeros(0, int)).tolist() == []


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
