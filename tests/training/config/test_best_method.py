"""The defaults of version 2, how they follow what a config states, and version 1 beside them."""

import hashlib
import json

import joblib
import pytest
import torch
from own_games.registering import with_tricks  # noqa: F401
from own_games.tricks import Tricks
from stable_baselines3.common.callbacks import BaseCallback
from tiny_runs import outcome

from cabriola.agents import FunctionAgent, register_network
from cabriola.agents.networks import registry
from cabriola.agents.networks.checkpoint import checkpoint_header
from cabriola.envs import load_game
from cabriola.training import exploit, train
from cabriola.training.config import TrainConfig, learners
from cabriola.training.config.best_method import FOLLOW_THE_BUDGET
from cabriola.training.config.loading import load_config, recipes
from cabriola.training.selfplay import Learner

TABLES = [("animouv", n) for n in (2, 3, 4)] + [("goat_n_goat", n) for n in (2, 3, 4, 5)]
SMALL = {"total_steps": 1, "ppo.num_envs": 4, "threads": 1, "evaluation.opponents": []}


def loaded(game="animouv", **keys):
    return load_config({"game": game, **keys})[0]


class StopAtOnce(BaseCallback):
    def _on_step(self):
        return False


@pytest.fixture
def own_code(monkeypatch):
    class Whole(Learner):
        def update(self, rollout):
            return {}

    monkeypatch.setitem(learners.USER_LEARNERS, "whole", Whole)
    monkeypatch.setitem(learners.USER_LEARNERS, "term", type("Term", (Learner,), {}))
    for name in ("dense", "scorer"):
        monkeypatch.setitem(registry.USER_NETWORKS, name, None)
        register_network(name, lambda game: torch.nn.Linear(1, 1), scores_moves=name == "scorer")


@pytest.mark.parametrize(("game", "players"), TABLES)
def test_two_lines_get_the_best_features_and_optimiser(game, players):
    config = loaded(game, players=players)
    assert (config.version, config.network.features, config.ppo.optimizer) == (2, "v1", "soap")
    assert config.ppo.advantage_filter and config.ppo.final_ent_coef < config.ppo.ent_coef
    assert (config.reward == "lead") == bool(config.ppo.hidden_cards_coef) == (game == "animouv")


@pytest.mark.usefixtures("with_tricks")
def test_the_defaults_of_version_2_never_change():
    """Stored runs resume from their short configs by them."""
    configs = [loaded(game, players=players, threads=1) for game, players in [*TABLES, ("tricks", 2)]]
    configs.append(loaded(threads=1, options={"lock_last_moved": True}))
    methods = [
        config.leaving_open(config.unstated - FOLLOW_THE_BUDGET).model_dump(
            exclude={"options", "evaluation"}, exclude_defaults=True
        )
        for config in configs
    ]
    assert hashlib.sha256(json.dumps(methods, sort_keys=True).encode()).hexdigest()[:12] == "e24fd1411db9"


def test_version_1_is_plain_ppo(name):
    config, plain = loaded(name, version=1), TrainConfig(game=name, version=1)
    for key in TrainConfig.model_fields.keys() - {"players", "options", "evaluation"}:
        assert getattr(config, key) == getattr(plain, key)
    assert (plain.ppo.optimizer, plain.ppo.learning_rate, plain.total_steps) == ("adam", 2e-3, 1_000_000)


def test_every_recipe_but_the_quick_ones_says_that_it_is_of_version_1():
    newer = [name for name, path in recipes().items() if "\nversion: 1\n" not in path.read_text()]
    assert newer == ["animouv-quick", "goat_n_goat-quick"]


@pytest.mark.parametrize(
    ("cores", "workers", "threads"), [(1, 1, 1), (6, 1, 6), (6, 2, 3), (2, 4, 1), (64, 1, 8)]
)
def test_the_workers_share_the_cores(cores, workers, threads, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: cores)
    assert loaded(workers=workers).threads == threads


@pytest.mark.usefixtures("own_code")
@pytest.mark.parametrize(
    ("keys", "changes"),
    [
        (
            {"ppo": {"optimizer": "adam"}},
            {"optimizer": "adam", "learning_rate": 3e-3, "final_learning_rate": 1e-4},
        ),
        ({"ppo": {"learning_rate": 1e-4}}, {"learning_rate": 1e-4, "final_learning_rate": 2e-6}),
        ({"ppo": {"ent_coef": 0}}, {"ent_coef": 0, "final_ent_coef": 0}),
        ({"ppo": {"final_ent_coef": None}}, {"final_ent_coef": None}),
        ({"total_steps": 1_000_000}, {}),
        ({"minutes": 1}, {}),
        ({"minutes": 0.5}, {"num_envs": 256, "batch_size": 256}),
        ({"total_steps": 100_000}, {"num_envs": 128, "batch_size": 128, "advantage_filter": 0}),
        (
            {"total_steps": 1, "ppo": {"num_envs": 9}},
            {"num_envs": 9, "batch_size": 64, "advantage_filter": 0},
        ),
        ({"network": {"features": "v0"}}, {"hidden_cards_coef": 0, "gae_lambda": 0.9}),
        ({"network": "recurrent"}, {"advantage_filter": 0, "gae_lambda": 0.9}),
        ({"init_from": "ppo"}, {}),
        ({"init_from": "ppo-v0"}, {"hidden_cards_coef": 0, "gae_lambda": 0.9}),
        ({"learner": "term"}, {}),
        ({"learner": "whole"}, {"move_cutoff": 0}),
    ],
)
def test_ppos_defaults_follow_what_is_stated(keys, changes):
    assert loaded(**keys).ppo.model_dump() == loaded().ppo.model_dump() | changes


@pytest.mark.usefixtures("own_code")
@pytest.mark.parametrize(("network", "optimizer"), [("mlp", "adam"), ("dense", "adam"), ("scorer", "soap")])
def test_another_network_gets_only_what_it_can_serve(network, optimizer):
    config = loaded(network=network)
    assert config.network.model_dump() == {"name": network}
    assert (config.ppo.optimizer, config.ppo.learning_rate, config.ppo.hidden_cards_coef) == (
        optimizer,
        3e-3,
        0,
    )
    assert bool(config.ppo.move_cutoff) == (network != "scorer")


def test_stated_widths_keep_the_best_features_where_they_fit():
    assert loaded("goat_n_goat", network={"hidden": [8, 8]}).network.features == "v1"
    assert loaded("goat_n_goat", network={"hidden": [8]}).network.model_dump() == {
        "name": "move_scorer",
        "hidden": [8],
    }


def test_the_lock_is_a_variant_unless_it_is_the_rule_or_an_opponent_is_the_users():
    own = FunctionAgent(lambda observation, mask: mask.argmax(), game=load_game("animouv"))
    assert loaded().variants == loaded(opponents="greedy").variants == [{"lock_last_moved": True}]
    assert loaded(options={"lock_last_moved": True}).variants == loaded(opponents=[own]).variants == []


def test_one_opponent_joins_the_games_own_mix():
    def mix(**overrides):
        return load_config({"game": "animouv"}, {"opponents.blind": 0.5, **overrides})[0].opponents

    assert mix(players=3) == loaded(players=3).opponents | {"blind": 0.5} != mix()
    assert mix(version=1) == {"self": 1, "blind": 0.5}


@pytest.mark.usefixtures("with_tricks")
def test_a_users_game_gets_general_defaults_under_its_own(monkeypatch):
    general = loaded("tricks")
    assert (general.network.name, general.ppo.optimizer, general.ppo.ent_coef) == ("mlp", "adam", 0.2)
    own = {"opponents": {"greedy": 1}, "network": {"hidden": [8]}, "ppo": {"gamma": 1, "n_steps": 10}}
    monkeypatch.setattr(Tricks, "training_defaults", lambda self: own)
    config = loaded("tricks", ppo={"n_steps": 20})
    assert config.ppo == general.ppo.model_copy(update={"gamma": 1, "n_steps": 20})
    assert (config.opponents, config.network.hidden) == ({"greedy": 1}, [8])


@pytest.mark.parametrize("config", ["animouv-quick", {"game": "goat_n_goat"}])
def test_a_run_of_version_1_resumes_from_a_config_without_a_version(config, tmp_path):
    changes = SMALL | {"opponents.random": 0.5}
    longer = changes | {"total_steps": 400}
    for folder, version in ("stated", {"version": 1}), ("silent", {}):
        train(config, tmp_path / folder, overrides=changes | {"version": 1})
        train(config, tmp_path / folder, overrides=longer | version, resume=True)
    assert outcome(tmp_path / "silent") == outcome(tmp_path / "stated")
    with pytest.raises(ValueError, match="version was 1 and is now 2"):
        train(config, tmp_path / "silent", overrides=longer | {"version": 2}, resume=True)


def test_a_run_that_is_extended_keeps_the_sizes_of_its_first_budget(tmp_path):
    config = {"game": "goat_n_goat", "threads": 1, "evaluation": {"opponents": []}}
    train(config | {"total_steps": 1}, tmp_path)
    final = train(config | {"total_steps": 10**8}, tmp_path, resume=True, callback=StopAtOnce())
    assert checkpoint_header(final)["config"]["ppo"]["num_envs"] == 128


def test_exploit_trains_by_the_best_method(tmp_path):
    game = load_game("animouv", stall_limit=6)
    result = exploit("ppo-v0", game, overrides=SMALL, games=2, out=tmp_path)
    scratch, second = (checkpoint_header(response.checkpoint)["config"] for response in result.responses)
    assert (scratch["network"]["features"], scratch["reward"], scratch["variants"]) == ("v1", "lead", [])
    assert scratch["ppo"] == loaded(total_steps=1, ppo={"num_envs": 4}).ppo.model_dump()
    assert second["ppo"] == scratch["ppo"] | {"hidden_cards_coef": 0, "gae_lambda": 0.9}
