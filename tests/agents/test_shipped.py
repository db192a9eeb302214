"""The checkpoints behind `ppo`, and those that they start from."""

import re
import shutil

import numpy as np
import pytest
from reference.playing import mid_game
from safetensors.numpy import load_file

from cabriola.agents import load_agent
from cabriola.agents.networks.checkpoint import checkpoint_header
from cabriola.agents.registry import USER_AGENTS
from cabriola.agents.shipped import FOLDER, checkpoint_of
from cabriola.envs import load_game
from cabriola.training import evaluate, tournament
from cabriola.training.config.loading import load_config, recipes

SHIPPED = [("animouv", n) for n in (2, 3, 4)] + [("goat_n_goat", n) for n in (2, 3, 4, 5)]


@pytest.mark.parametrize("recipe", [recipe for recipe in recipes() if "-quick" not in recipe])
def test_it_is_small_and_comes_from_its_whole_recipe(recipe):
    path = checkpoint_of(recipe)
    header, config = checkpoint_header(path), load_config(recipe, {})[0]
    assert path.stat().st_size < 3_000_000
    stored = type(config).model_validate(header["config"]).model_dump()
    current = config.stored()
    assert load_game(config.game, **stored.pop("options")) == load_game(config.game, **current.pop("options"))
    assert stored == current
    assert header["steps"] >= config.total_steps


@pytest.mark.slow
@pytest.mark.parametrize(("name", "players"), SHIPPED)
@pytest.mark.parametrize("generation", ["ppo-v0", "ppo-v1"])
def test_it_beats_expert(generation, name, players):
    result = evaluate(name, [generation, *["expert"] * (players - 1)], 120, seed=11)
    assert result.agents[0].win_share > 1.2 / players


@pytest.mark.slow
@pytest.mark.parametrize(("name", "players"), SHIPPED)
def test_the_second_generation_beats_the_first(name, players):
    game = load_game(name, players=players, **{"lock_last_moved": True} if name == "animouv" else {})
    result = evaluate(game, ["ppo-v1", *["ppo-v0"] * (players - 1)], 600, seed=11)
    assert result.agents[0].win_share > 1.15 / players


@pytest.mark.parametrize(("name", "players"), SHIPPED)
def test_ppo_is_the_newest_and_each_generation_keeps_its_file(name, players):
    game, table = load_game(name, players=players), f"{name}-{players}p"
    for spec, file in {"ppo": f"{table}-v1", "ppo-v1": f"{table}-v1", "ppo-v0": f"v0/{table}"}.items():
        stored = load_file(FOLDER / f"{file}.safetensors")
        np.testing.assert_equal(load_agent(spec, game).model.weights(), stored)


def test_the_folders_and_the_message_show_only_the_quick_recipes_and_the_newest_agents():
    newest = {f"{name}-{players}p-v1" for name, players in SHIPPED}
    assert {path.stem for path in FOLDER.glob("*.safetensors")} == newest
    with pytest.raises(ValueError, match="unknown config file or recipe") as error:
        load_config("nothing")
    listed = str(error.value).partition("Choose from: ")[2].split(", ")
    assert set(listed) == newest | {"animouv-quick", "goat_n_goat-quick"}


@pytest.mark.parametrize("recipe", ["animouv-3p", "animouv-3p-main-v1", "animouv-3p-v1"])
@pytest.mark.parametrize("folder", ["../checkpoints", FOLDER], ids=["a clone's", "installed"])
def test_a_config_finds_a_shipped_checkpoint_without_its_subfolder(recipe, folder, tmp_path):
    shutil.copytree(FOLDER, tmp_path / "checkpoints")
    (copy := tmp_path / "configs" / "mine.yaml").parent.mkdir()
    text, count = re.subn(r"(\.\./)+checkpoints/\w+/", lambda _: f"{folder}/", recipes()[recipe].read_text())
    copy.write_text(text)
    assert count and load_config(copy)[0].stored() == load_config(recipe)[0].stored()


def test_a_recipes_path_needs_no_subfolder():
    path = recipes()["animouv-quick"].with_name("goat_n_goat-2p.yaml")
    assert load_config(path)[0].stored() == load_config("goat_n_goat-2p")[0].stored()


def test_no_other_missing_file_is_looked_for(tmp_path):
    (tmp_path / "v0").mkdir()
    shutil.copy(checkpoint_of("animouv-2p"), tmp_path / "v0" / "mine.safetensors")
    for name in ("mine", "animouv-2p"):
        with pytest.raises(ValueError, match="there is no checkpoint at"):
            load_agent(tmp_path / f"{name}.safetensors", "animouv")


def test_a_result_says_which_generation_played():
    agents = {"mine": "ppo", "old": "search:checkpoint=ppo-v0,simulations=4", "plain": "greedy"}
    result = evaluate("goat_n_goat", agents, 3)
    assert result.to_dict()["shipped"] == {"mine": "ppo-v1", "old": "ppo-v0"}
    assert "(mine uses ppo-v1, old uses ppo-v0)" in str(result)


def test_a_users_agent_wins_a_generations_name_but_not_ppo(monkeypatch):
    monkeypatch.setitem(USER_AGENTS, "ppo-v1", lambda game, seed: load_agent("random", game))
    assert not hasattr(load_agent("ppo-v1", "animouv"), "shipped_as")
    assert load_agent("ppo", "animouv").shipped_as == "ppo-v1"
    with pytest.raises(ValueError, match="search needs a checkpoint"):
        load_agent("search:checkpoint=ppo-v1", "animouv")


def test_a_folder_from_a_later_generation_is_refused(tmp_path):
    tournament("goat_n_goat", ["ppo", "random"], 2, out=tmp_path, workers=1)
    settings = tmp_path / "settings.json"
    settings.write_text(settings.read_text().replace("ppo-v1", "ppo-v9"))
    with pytest.raises(ValueError, match="unknown agent 'ppo-v9'; upgrade"):
        tournament("goat_n_goat", ["ppo", "random"], 2, out=tmp_path, workers=1, resume=True)


@pytest.mark.parametrize("name", ["animouv", "goat_n_goat"])
def test_one_observation_is_all_that_ppo_needs(name):
    state = mid_game(load_game(name))
    agent, seen = load_agent("ppo", name), {"observation": state.observation_tensor()}
    seen["action_mask"] = state.legal_actions_mask()
    moves = agent.network_inputs(seen)
    policy = agent.network(*moves)[0].exp().tolist()
    assert policy == pytest.approx(
        list(load_agent("ppo", name).action_probabilities(state).values()), abs=1e-4
    )


@pytest.mark.parametrize("spec", ["ppo", "search"])
def test_a_game_that_no_checkpoint_fits_gets_told_how_to_train_one(spec, monkeypatch):
    game = load_game("animouv")
    monkeypatch.setattr(type(game), "encoding_version", game.encoding_version + 1)
    with pytest.raises(ValueError, match=r"no shipped checkpoint fits .* `cabriola train CONFIG`"):
        load_agent(spec, game)
