"""Which move features a user's scorer gets."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from sb3_contrib import MaskablePPO
from tiny_runs import train_tiny

from cabriola.agents import load_agent, register_network, save_checkpoint
from cabriola.agents.networks import registry
from cabriola.agents.networks.checkpoint import checkpoint_header
from cabriola.agents.networks.modules import build_network
from cabriola.agents.sb3 import LearnerVecEnv, LegalMovePolicy
from cabriola.envs import load_game
from cabriola.training import evaluate

SAYS_V1 = {"name": "mine", "features": "v1"}


class Scorer(torch.nn.Module):
    def __init__(self, game, features="v0"):
        super().__init__()
        columns = game.feature_sets[features]
        self.logit = torch.nn.Linear(columns.move_size, 1)
        self.value = torch.nn.Linear(columns.position_size, 1)

    def forward(self, position, features, owner):
        return self.logit(features.tanh())[:, 0], self.value(position)[:, 0]


def as_before_0_3(game, features):
    return Scorer(game)


@pytest.fixture
def register(monkeypatch):
    monkeypatch.setitem(registry.USER_NETWORKS, "mine", None)
    return lambda factory: register_network("mine", factory, scores_moves=True)


@pytest.mark.parametrize("features", ["v0", "events", "v1"])
def test_it_trains_and_plays_on_the_set_that_it_asks_for(name, features, register, tmp_path):
    register(Scorer)
    changes = {"game": name, "network": {"name": "mine", "features": features}, "total_steps": 1}
    final = train_tiny(tmp_path, changes | {"evaluation.opponents": []})
    assert load_agent(final, name).model.feature_set == features
    assert evaluate(name, [final, "greedy"], 2).games == 2


@pytest.mark.parametrize(
    ("factory", "expected"),
    [
        (lambda game: Scorer(game), "v0"),
        (lambda game, features=64: Scorer(game), "v0"),
        (lambda game, features="v1": Scorer(game, features), "v1"),
    ],
)
def test_without_the_option_its_factorys_default_counts(factory, expected, register):
    register(factory)
    assert build_network(load_game("animouv"), {"name": "mine"}).feature_set == expected


def test_an_unknown_set_is_refused(register, tmp_path):
    register(Scorer)
    with pytest.raises(ValueError, match="network: unknown set of move features 'v7'"):
        train_tiny(tmp_path, {"network": {"name": "mine", "features": "v7"}})


def test_an_older_checkpoint_keeps_the_first_set_whatever_it_says(register, tmp_path):
    register(as_before_0_3)
    game, old, new = load_game("goat_n_goat"), tmp_path / "old.safetensors", tmp_path / "new.safetensors"
    save_checkpoint(old, Scorer(game), game, SAYS_V1)
    header = {key: value for key, value in checkpoint_header(old).items() if key != "cabriola_version"}
    save_file({k: v.clone() for k, v in load_file(old).items()}, old, {"cabriola": json.dumps(header)})
    save_checkpoint(new, load_agent(old, game).network, game)
    continued = train_tiny(tmp_path / "run", {"network": None, "init_from": old, "total_steps": 1})
    assert [load_agent(path, game).model.feature_set for path in (old, new, continued)] == ["v0"] * 3


def test_an_older_run_resumes_on_the_first_set(register, tmp_path):
    register(as_before_0_3)
    train_tiny(tmp_path, {"version": 1, "network": SAYS_V1 | {"features": "v0"}, "total_steps": 1})
    manifest = json.loads((tmp_path / "run.json").read_text())
    manifest["config"]["network"], manifest["packages"]["cabriola"] = SAYS_V1, "0.1.0"
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    for steps in (300, 600):
        final = train_tiny(tmp_path, {"network": SAYS_V1, "total_steps": steps}, resume=True)
        assert load_agent(final, "goat_n_goat").model.feature_set == "v0"


def test_an_sb3_policy_reads_the_set_unless_its_zip_is_older(register, tmp_path):
    register(as_before_0_3)
    model = MaskablePPO(LegalMovePolicy, LearnerVecEnv("goat_n_goat", 2), policy_kwargs={"network": SAYS_V1})
    model.policy_kwargs["game"] = "goat_n_goat"
    model.save(tmp_path / "new.zip")
    del model.observation_space.cabriola_game
    model.save(tmp_path / "old.zip")
    read = [MaskablePPO.load(tmp_path / f"{age}.zip").policy.network.feature_set for age in ("new", "old")]
    assert read == ["v1", "v0"]
