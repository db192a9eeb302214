"""A user's own training loop, network and function."""

import dataclasses
import functools
from unittest import mock

import numpy as np
import pytest
import torch
from reference.networks import opinionated
from reference.playing import mid_game
from stable_baselines3.common.callbacks import BaseCallback

from cabriola.agents import (
    Agent,
    FunctionAgent,
    load_agent,
    register_agent,
    register_network,
    save_checkpoint,
)
from cabriola.agents.networks.modules import build_network
from cabriola.agents.networks.registry import USER_NETWORKS
from cabriola.agents.registry import USER_AGENTS
from cabriola.envs import BatchEnv, load_game
from cabriola.training import evaluate, tournament, train

TINY = {"total_steps": 128, "threads": 1, "ppo.num_envs": 8, "ppo.n_steps": 16, "evaluation.games": 2}


def assert_exported_program_agrees(checkpoint, name, target, export):
    export(checkpoint, name, target)
    agent, step = load_agent(checkpoint, name), BatchEnv(name, 7, seed=1).reset()
    inputs = agent.network_inputs({"observation": step.observation, "action_mask": step.action_mask})
    torch.testing.assert_close(torch.export.load(target).module()(*inputs), agent.network(*inputs))


@pytest.mark.slow
def test_an_own_network_trains_reloads_is_rated_and_exports(name, example, tmp_path):
    own = example("own_network")
    checkpoint = own["train_residual"](name, tmp_path / "run", **TINY, **{"network.width": 8})
    module = load_agent(checkpoint, name).network.module
    assert type(module) is own["Residual"] and module.entry.out_features == 8
    assert tournament(name, [checkpoint, "greedy"], games=4, workers=1).agents[0].win_share < 0.5
    assert_exported_program_agrees(checkpoint, name, tmp_path / "network.pt2", own["export"])

    del USER_NETWORKS["residual"]
    with pytest.raises(ValueError, match=r"unknown network 'residual'.*register_network"):
        load_agent(checkpoint, name)


@pytest.mark.slow
def test_a_move_scorer_exports(name, example, tmp_path):
    checkpoint = train({"game": name}, tmp_path / "run", overrides=TINY)
    assert_exported_program_agrees(
        checkpoint, name, tmp_path / "network.pt2", example("own_network")["export"]
    )


@pytest.mark.slow
def test_the_shipped_agent_exports(name, example, tmp_path):
    assert_exported_program_agrees("ppo", name, tmp_path / "network.pt2", example("own_network")["export"])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize(
    ("network", "workers"),
    [
        ("move_scorer", 1),
        ("recurrent", 1),
        ("residual", 1),
        pytest.param("recurrent", 2, marks=pytest.mark.slow),
    ],
)
def test_training_on_cuda_gives_a_checkpoint_for_the_cpu(name, network, workers, example, tmp_path):
    example("own_network")
    torch.cuda.reset_peak_memory_stats()
    idle = torch.cuda.max_memory_allocated()
    config = {"game": name, "device": "cuda", "network": network, "opponents": ["self", "pool"]}
    config["workers"] = workers
    checkpoint = train(config, tmp_path / "run", overrides=TINY | {"total_steps": 512, "pool.every": 128})
    assert torch.cuda.max_memory_allocated() > idle
    assert all(weights.is_cpu for weights in load_agent(checkpoint, name).network.parameters())
    assert evaluate(name, [checkpoint, "random"], games=2).games == 2


@pytest.mark.parametrize(
    ("label", "factory"), [("mlp", torch.nn.Identity), ("", torch.nn.Identity), ("mine", 3)]
)
def test_a_bad_registration_is_refused(label, factory):
    with pytest.raises(ValueError, match="network"):
        register_network(label, factory)
    assert label not in USER_NETWORKS


def test_a_function_sees_the_movers_view(name):
    def last_legal(observation, mask):
        seen.append(observation)
        return np.flatnonzero(mask)[-1]

    seen, state, agent = [], mid_game(load_game(name)), FunctionAgent(last_legal)
    assert agent.act(state) == state.legal_actions()[-1]
    assert np.array_equal(seen, [state.observation_tensor()])
    assert evaluate(name, [agent, "greedy"], games=2).agents[0].name == "last_legal"
    with pytest.raises(ValueError, match="chose an illegal action"):
        FunctionAgent(lambda _, mask: mask.argmin()).act(state)
    with pytest.raises(ValueError, match="takes a function"):
        FunctionAgent("greedy")


def test_the_own_loop_credits_each_seat_until_its_next_decision(example):
    own = example("own_loop_ppo")
    player, value = torch.tensor([[0], [1], [0], [0]]), torch.tensor([[1.0], [2.0], [3.0], [4.0]])
    reward = torch.tensor([[[1.0, 0.0]], [[2.0, 8.0]], [[4.0, -1.0]], [[1.0, 0.0]]])
    done, last_values = torch.tensor([[False], [False], [True], [False]]), torch.tensor([[10.0, 20.0]])
    config = own["Config"]("any", gamma=0.5, gae_lambda=1)
    advantages = own["seat_advantages"](player, value, reward, done, last_values, config)
    assert (advantages + value).flatten().tolist() == [1 + 2 + 0.5 * 4, 8 - 1, 4, 1 + 0.5 * 10]


def test_the_own_loop_runs_on_animouv(example):
    own = example("own_loop_ppo")
    policy = own["train"](own["Config"]("animouv", updates=2, num_envs=8))
    assert all(weights.isfinite().all() and weights.grad.any() for weights in policy.parameters())


@pytest.mark.slow
def test_the_own_loop_learns_goat_n_goat(example):
    own = example("own_loop_ppo")
    policy = own["train"](own["Config"]("goat_n_goat", updates=20, num_envs=64))
    own["save"](policy, "goat_n_goat", "own.safetensors")
    assert evaluate("goat_n_goat", ["own.safetensors", "random"], games=40).agents[0].win_share > 0.75

    state, agent = mid_game(load_game("goat_n_goat")), load_agent("own.safetensors", "goat_n_goat")
    moves, value = policy.masked(*map(torch.tensor, (state.observation_tensor(), state.legal_actions_mask())))
    expected = {action: moves.probs[action].item() for action in state.legal_actions()}
    assert agent.action_probabilities(state) == pytest.approx(expected, abs=1e-5)
    assert (agent.value(state), agent.network.reward) == (pytest.approx(value.item(), abs=1e-5), "shaped")


def test_saving_checks_the_module_and_spares_other_files(example, tmp_path):
    game, path = load_game("goat_n_goat"), tmp_path / "mine.safetensors"
    policy = example("own_loop_ppo")["Policy"](game)
    for arguments, message in [
        ((policy, game), "the name given to register_network"),
        ((policy, game, "nobody"), "unknown network"),
        ((policy, "animouv", "own_loop"), "do not fit its network"),
        ((policy, game, {"name": "own_loop", "width": 3}), "does not take these options"),
        ((policy.state_dict(), game, "own_loop"), "takes a torch module"),
    ]:
        with pytest.raises(ValueError, match=message):
            save_checkpoint(path, *arguments)
    assert not path.exists()
    path.write_text("notes")
    with pytest.raises(ValueError, match="not a checkpoint, so it is left alone"):
        save_checkpoint(path, policy, game, "own_loop")
    assert path.read_text() == "notes"


def short_run(folder, changes, **arguments):
    ppo = {"num_envs": 64, "n_steps": 32, "batch_size": 256, "n_epochs": 1, "learning_rate": 1e-2}
    config = {
        "game": "goat_n_goat",
        "total_steps": 60_000,
        "threads": 1,
        "network": {"hidden": [16]},
        "ppo": ppo,
    }
    return train(config | {"evaluation": {"opponents": []}}, folder, overrides=changes, **arguments)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "changes", "metric"),
    [
        ("own_learner", {"learner": {"name": "magnet", "weight": "5e-2"}}, "train/magnet_kl"),
        ("own_learner", {"learner": "filtered", "learner.share": 0.5}, "train/threshold"),
        ("own_move_scorer", {"network": "bilinear", "ppo.hidden_cards_coef": 0.1}, "train/hidden_cards_loss"),
    ],
)
def test_an_own_method_learns_and_logs(file, changes, metric, example, tmp_path):
    example(file)
    logged = []
    tracker = example("own_logger")["Tracker"](lambda metrics, step: logged.append(metrics[metric]))
    checkpoint = short_run(tmp_path / "run", changes, log_outputs=[tracker])
    assert min(logged) > 0
    assert evaluate("goat_n_goat", [checkpoint, "random"], games=40).agents[0].win_share > 0.8


def test_an_own_learner_resumes_exactly_with_its_extras(example, tmp_path):
    class Stop(BaseCallback):
        def _on_step(self):
            return self.num_timesteps < 3000

    example("own_learner")
    changes = {"learner": {"name": "magnet", "weight": 1}, "total_steps": 8000}
    unbroken = short_run(tmp_path / "unbroken", changes).read_bytes()
    assert short_run(tmp_path / "broken", changes, callback=Stop()).read_bytes() != unbroken
    assert short_run(tmp_path / "broken", changes, resume=True).read_bytes() == unbroken


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        ("magnit", r"learner.name: unknown learner.*--import"),
        ({"name": "magnet", "wait": 1}, "learner: .*wait"),
    ],
)
def test_a_wrong_learner_is_refused_before_a_folder_is_made(learner, message, example, tmp_path):
    example("own_learner")
    with pytest.raises(ValueError, match=message):
        short_run(tmp_path / "run", {"learner": learner})
    assert not (tmp_path / "run").exists()


def test_a_users_network_wins_over_a_later_name_of_ours(example, tmp_path, monkeypatch):
    monkeypatch.setitem(USER_NETWORKS, "recurrent", None)  # So that the registration is undone.
    register_network("recurrent", example("own_network")["Residual"])
    checkpoint = short_run(tmp_path / "run", {"network": "recurrent", "total_steps": 1})
    assert type(load_agent(checkpoint, "goat_n_goat").network.module).__name__ == "Residual"
    del USER_NETWORKS["recurrent"]
    with pytest.raises(ValueError, match="If 'recurrent' is your own network, register it"):
        load_agent(checkpoint, "goat_n_goat")


def test_a_recurrent_network_is_not_exported_without_its_memory(name, example, tmp_path):
    game, checkpoint = load_game(name), tmp_path / "recurrent.safetensors"
    save_checkpoint(checkpoint, opinionated(game, {"name": "recurrent", "hidden": [8]}), game)
    with pytest.raises(ValueError, match="remembers the game so far"):
        example("own_network")["export"](checkpoint, name, tmp_path / "network.pt2")


# Constructors


@pytest.fixture
def registries():
    with mock.patch.dict(USER_AGENTS), mock.patch.dict(USER_NETWORKS):
        yield


def agent_class(constructor):
    return type("Mine", (Agent,), {"__init__": constructor})


def set_up(agent, game=None, seed=0, depth=2):
    Agent.__init__(agent, game, seed)
    agent.depth = depth


@dataclasses.dataclass
class Settings(Agent):
    depth: int = 2
    width: int = 3


@pytest.mark.parametrize(
    ("factory", "has_game"),
    [
        (agent_class(lambda self: set_up(self)), False),
        (agent_class(lambda self, depth=2: set_up(self, depth=depth)), False),
        (agent_class(lambda self, seed: set_up(self, seed=seed)), False),
        (Settings, False),
        (lambda: Settings(), False),
        (agent_class(lambda self, game: set_up(self, game)), True),
        (agent_class(lambda self, game, depth=2: set_up(self, game, depth=depth)), True),
        (agent_class(lambda self, seed, game: set_up(self, game, seed)), True),
        (agent_class(lambda self, depth=2, *, game, seed: set_up(self, game, seed, depth)), True),
        (agent_class(lambda self, *args, **kwargs: set_up(self, *args, **kwargs)), True),
        (agent_class(lambda self, game, *args: set_up(self, game, *args)), True),
        (agent_class(lambda self, depth=2, **kwargs: set_up(self, depth=depth, **kwargs)), True),
        (
            functools.partial(agent_class(lambda self, depth, game: set_up(self, game, 0, depth)), depth=2),
            True,
        ),
        (lambda g, s: agent_class(set_up)(g, s), True),
    ],
)
def test_an_agents_constructor_gets_what_it_asks_for(factory, has_game, registries):
    game = load_game("goat_n_goat")
    register_agent("mine", factory)
    agent = load_agent("mine", game, 7)
    assert (agent.depth, agent.game) == (2, game if has_game else None)
    assert agent.rng.random() == Agent(seed=7).rng.random()


@pytest.mark.parametrize(
    "factory",
    [
        agent_class(lambda self, depth: None),
        agent_class(lambda self, game, depth: None),
        lambda game, seed, depth: None,
    ],
)
def test_an_agent_that_needs_more_is_refused_when_it_is_registered(factory, registries):
    with pytest.raises(ValueError, match=r"'depth'.*lambda game, seed"):
        register_agent("mine", factory)
    assert "mine" not in USER_AGENTS


@pytest.mark.parametrize(
    ("factory", "options"),
    [
        (lambda: torch.nn.Linear(2, 3), {}),
        (lambda width=3: torch.nn.Linear(2, width), {}),
        (lambda width: torch.nn.Linear(2, width), {"width": 3}),
        (lambda width, game: torch.nn.Linear(game.num_players(), width), {"width": 3}),
        (lambda *, game: torch.nn.Linear(game.num_players(), 3), {}),
        (lambda g, width=1: torch.nn.Linear(g.num_players(), width), {"width": 3}),
        (lambda *args: torch.nn.Linear(args[0].num_players(), 3), {}),
    ],
)
def test_a_networks_constructor_gets_what_it_asks_for(factory, options, registries):
    register_network("mine", factory)
    network = build_network(load_game("goat_n_goat", players=2), {"name": "mine", **options})
    assert network.module.weight.shape == (3, 2)


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (torch.nn.Linear(2, 3), "not a network"),
        (torch.nn.Linear, "missing a required argument: 'out_features'"),
        (lambda inputs: torch.nn.Linear(inputs, 3), r"cannot be built as factory\(game"),
        (lambda game: None, "gave None, not a torch module"),
    ],
)
def test_a_network_that_cannot_be_built_is_refused(factory, message, registries):
    with pytest.raises(ValueError, match=message):
        register_network("mine", factory)
        build_network(load_game("goat_n_goat"), {"name": "mine"})
