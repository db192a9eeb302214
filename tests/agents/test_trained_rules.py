"""A game that is given by name alone takes the options that the checkpoints were trained with."""

import functools
import json
from pathlib import Path

import gymnasium
import pytest

from cabriola.agents import load_agent
from cabriola.agents.loading import game_for
from cabriola.agents.networks.checkpoint import write_checkpoint
from cabriola.agents.networks.modules import build_network
from cabriola.agents.sb3 import LearnerVecEnv
from cabriola.agents.shipped import shipped_checkpoint
from cabriola.envs import load_game
from cabriola.scripts.opening import open_game
from cabriola.training import evaluate, exploit, tournament

pytestmark = pytest.mark.usefixtures("in_empty_folder")

GOATS = "goat_n_goat"
NARROW = load_game(GOATS, claim_margin=0)


def trained(name, variants=(), **options):
    Path(name).mkdir()
    network = build_network(load_game(GOATS, **options), {"name": "mlp", "hidden": [2]})
    write_checkpoint(Path(name, "final.safetensors"), network, {"seed": 0, "variants": list(variants)}, 0)
    return name


@pytest.fixture
def narrow():
    return trained("narrow", claim_margin=0)


@pytest.mark.parametrize(
    "spec",
    [
        "narrow",
        Path("narrow/final.safetensors"),
        "narrow:temperature=0",
        "search:simulations=2,checkpoint=narrow",
    ],
)
def test_every_way_to_name_a_checkpoint_brings_its_options(narrow, spec):
    assert load_agent(spec, GOATS).game == NARROW
    shipped = shipped_checkpoint("ppo-v1", NARROW)
    assert game_for(GOATS, ["ppo", "search", "greedy", shipped, spec, load_agent(spec, GOATS)]) == NARROW


def test_stated_options_win_key_by_key_and_a_game_wins_whole():
    both = trained("both", claim_margin=0, final_round=True)
    assert game_for(GOATS, [both], final_round=False) == NARROW
    assert load_agent(both, load_game(GOATS)).game == load_game(GOATS)


def test_checkpoints_that_disagree_are_refused_until_the_option_is_stated(narrow, cabriola):
    command = ["evaluate", GOATS, narrow, trained("plain"), "--games", 2, "--json"]
    status, _, error = cabriola(*command)
    assert status == 2 and "narrow is for claim_margin=0 and plain for claim_margin=1" in error
    assert json.loads(cabriola(*command, "--option", "claim_margin=1")[1])["options"]["claim_margin"] == 1
    with pytest.raises(ValueError, match="greedy for claim_margin=1"):
        game_for(GOATS, [narrow, load_agent("greedy", GOATS)])


def test_a_checkpoints_observation_is_its_own_and_an_objects_is_the_tables(narrow):
    basic = trained("basic", claim_margin=0, observation="basic")
    assert game_for(GOATS, [basic, narrow]) == NARROW
    agent = load_agent("greedy", load_game(GOATS, claim_margin=0, observation="basic"))
    assert game_for(GOATS, [narrow, agent]) == agent.game


def test_a_checkpoint_fits_each_of_its_variants_and_prefers_its_main_rules():
    either = trained("either", [{"claim_margin": 1, "safe_lead": 2}], claim_margin=0)
    mirrored = trained("mirrored", [{"claim_margin": 0}])
    assert game_for(GOATS, [either]) == NARROW
    for agents in ([either, trained("plain")], [either, mirrored], [mirrored, either]):
        assert game_for(GOATS, agents) == load_game(GOATS)
    with pytest.raises(ValueError, match="longer"):
        game_for(GOATS, [either, trained("longer", final_round=True)])


def test_matches_tournaments_and_tables_play_under_them(narrow, cabriola):
    assert evaluate(GOATS, [narrow, "random"], 2).options == NARROW.get_parameters()
    assert open_game(GOATS, ["human", narrow], None, 0).session.state.game == NARROW
    Path(trained("three", claim_margin=0, players=3), "final.safetensors").rename("three/other.safetensors")
    assert tournament(GOATS, ["three", "random"], 2, workers=1).options.items() >= {
        ("players", 3),
        ("claim_margin", 0),
    }
    command = ["tournament", GOATS, narrow, "random", "--games", 2, "--workers", 1, "--json"]
    options = json.loads(cabriola(*command, "--option", "final_round=true")[1])["options"]
    assert (options["claim_margin"], options["final_round"]) == (0, True)


@pytest.mark.slow
def test_a_tournament_of_version_1_resumes_under_the_rules_that_it_began_with(narrow):
    tournament(load_game(GOATS), [narrow, "random"], 2, out="t", workers=1)
    settings = Path("t/settings.json")
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"version": 1}))
    assert (
        tournament(GOATS, [narrow, "random"], 2, out="t", resume=True, workers=1).options["claim_margin"] == 1
    )


@pytest.mark.slow
def test_an_exploit_search_takes_them_unless_it_states_or_began_with_others(narrow, tiny):
    def margin(out, game=GOATS, config=tiny, **arguments):
        result = exploit(narrow, game, config=config, steps=1, games=2, out=out, resume=True, **arguments)
        return result.options["claim_margin"]

    assert margin("a") == margin("a") == 0
    assert margin("b", config=tiny | {"options": {"claim_margin": 1}}) == 1
    assert margin("c", overrides={"options.claim_margin": 1}) == 1
    assert margin("d", load_game(GOATS)) == margin("d") == 1


def test_a_learners_environment_takes_the_options_of_its_opponents_checkpoint(narrow):
    make = functools.partial(gymnasium.make, "cabriola/GoatNGoat-v0", opponent=narrow)
    assert make().unwrapped.game == LearnerVecEnv(GOATS, 2, opponent=narrow).game == NARROW
    assert gymnasium.make_vec("cabriola/GoatNGoat-v0", 2, opponent=[narrow]).unwrapped.game == NARROW
    assert make(claim_margin=1).unwrapped.game == load_game(GOATS)
