"""The checkpoints behind `ppo`, and those that they start from."""

from importlib import resources
from pathlib import Path

import pytest

from cabriola.agents import load_agent
from cabriola.agents.networks.checkpoint import checkpoint_header
from cabriola.envs import load_game
from cabriola.training import evaluate
from cabriola.training.config.loading import load_config, recipes
from cabriola.training.config.paths import portable

SHIPPED = [("animouv", n) for n in (2, 3, 4)] + [("goat_n_goat", n) for n in (2, 3, 4, 5)]


@pytest.mark.parametrize("recipe", [recipe for recipe in recipes() if not recipe.endswith("-quick")])
def test_it_is_small_and_comes_from_its_whole_recipe(recipe):
    path = Path(str(resources.files("cabriola.checkpoints")), f"{recipe}.safetensors")
    header, config = checkpoint_header(path), load_config(recipe, {})[0]
    assert path.stat().st_size < 3_000_000
    stored = type(config).model_validate(header["config"]).model_dump()
    current = portable(config)
    assert load_game(config.game, **stored.pop("options")) == load_game(config.game, **current.pop("options"))
    assert stored == current
    assert header["steps"] >= config.total_steps


@pytest.mark.slow
@pytest.mark.parametrize(("name", "players"), SHIPPED)
def test_it_beats_expert(name, players):
    result = evaluate(name, ["ppo", *["expert"] * (players - 1)], 120, seed=11)
    assert result.agents[0].win_share > 1.2 / players


@pytest.mark.parametrize("spec", ["ppo", "search"])
def test_a_game_that_no_checkpoint_fits_gets_told_how_to_train_one(spec, monkeypatch):
    game = load_game("animouv")
    monkeypatch.setattr(type(game), "encoding_version", game.encoding_version + 1)
    with pytest.raises(ValueError, match=r"no shipped checkpoint fits .* `cabriola train CONFIG`"):
        load_agent(spec, game)
