"""What a run does where its config is silent, and what it keeps of that when it resumes."""

import json
from collections import UserDict, UserList

import pytest
from own_games.pokers import KuhnPoker
from tiny_runs import TINY, files, rows, tiny_file, train_tiny

from cabriola.agents.networks.checkpoint import checkpoint_header
from cabriola.envs import load_game, registry
from cabriola.training import train
from cabriola.training.config import SECTIONS, TrainConfig
from cabriola.training.config.loading import load_config, parse_setting
from cabriola.training.evaluation.match_result import AgentResult
from cabriola.training.run import evaluations
from cabriola.training.run.folder import RunFolder

SHORT = TINY | {"total_steps": 200, "evaluation": {"games": 2}}


@pytest.fixture
def kuhn(monkeypatch):
    monkeypatch.setitem(registry._GAMES, "kuhnpoker", KuhnPoker)
    return SHORT | {"game": "kuhn_poker"}


def stored(folder):
    return json.loads((folder / "run.json").read_text())["config"]


def test_a_game_that_pays_its_own_returns_trains_on_them(kuhn):
    assert load_config(kuhn)[0].reward == "outcome"
    assert load_config(kuhn, {"reward": "score"})[0].reward == load_config(SHORT)[0].reward == "score"


def test_a_run_keeps_the_reward_that_was_the_default_when_it_began(kuhn, tmp_path):
    train(
        kuhn | {"version": 1, "reward": "score", "evaluation": {"opponents": ["random"], "games": 2}},
        tmp_path,
    )
    longer = kuhn | {"total_steps": 500}
    with pytest.raises(ValueError, match="reward was 'score' and is now 'outcome'"):
        train(longer | {"reward": "outcome"}, tmp_path, resume=True)
    assert checkpoint_header(train(longer, tmp_path, resume=True))["config"]["reward"] == "score"


def test_a_run_keeps_the_opponents_that_were_the_default_when_it_began(tmp_path):
    train(SHORT, tmp_path, overrides={"evaluation.opponents": ["random", "greedy"]})
    before = stored(tmp_path)
    as_a_sweep_passes_it = load_config(SHORT, {"total_steps": 500})[0].model_dump()
    train(as_a_sweep_passes_it, tmp_path, resume=True)
    assert stored(tmp_path) == before | {"total_steps": 500}


def test_leaving_out_a_key_that_was_stated_is_a_change(tmp_path):
    train_tiny(tmp_path, {"reward": "lead", "total_steps": 1})
    with pytest.raises(ValueError, match=r"reward was 'lead'.*evaluation.opponents was \['random'\]"):
        train(SHORT, tmp_path, resume=True)


def test_the_strongest_agent_that_fits_picks_the_best_checkpoint(kuhn, monkeypatch):
    evaluation = load_config(SHORT)[0].evaluation
    assert (evaluation.opponents, evaluation.best_by) == (["random", "greedy", "ppo-v1"], "last")
    assert load_config(TINY)[0].evaluation.best_by == "mean"
    assert load_config(kuhn)[0].evaluation.opponents == ["random"]
    monkeypatch.setattr(type(load_game("goat_n_goat")), "encoding_version", 99)
    assert load_config(SHORT)[0].evaluation.opponents == ["random", "greedy", "expert"]


@pytest.mark.parametrize(
    ("results", "best"),
    [([(0.02, -20), (0, -5), (0.01, -9)], 1), ([(0.6, 1), (0.5, 4), (0.05, 9)], 0)],
    ids=["hardly any wins", "many wins"],
)
def test_wins_rank_checkpoints_once_there_are_enough_of_them(results, best, tmp_path, monkeypatch):
    against_ppo, evaluate = iter(results), evaluations.play_match

    def scripted(game, table, games, seed):
        result = evaluate(game, ["random", "random"], games, seed)
        share, score = next(against_ppo) if table[1].name == "ppo-v1" else (len(rows_so_far) / 10, 0)
        rows_so_far.append(share)
        measures = {"win_share": share, "ci95": (0, 1), "mean_return": 0, "return_ci95": (0, 1)}
        result.agents[:] = [AgentResult("", points, **measures) for points in (score, 0)]
        return result

    rows_so_far = []
    monkeypatch.setattr(evaluations, "play_match", scripted)
    train(SHORT, tmp_path, overrides={"total_steps": 1200, "evaluation.every": 400})
    expected = sorted((tmp_path / "checkpoints").iterdir())[best]
    assert (tmp_path / "best.safetensors").read_bytes() == expected.read_bytes()


def test_the_bar_shows_the_strongest_opponent(capsys, tmp_path):
    train(SHORT, tmp_path, progress=True)
    bar = " ".join(capsys.readouterr().err.split())
    assert "% v ppo-v1" in bar and "greedy" not in bar
    assert rows(tmp_path)[-1]["eval/win_share/ppo-v1"] and rows(tmp_path)[-1]["eval/win_share/greedy"]


def test_checkpoints_logs_and_the_bar_say_which_ppo_it_was(capsys, tmp_path):
    changes = {"opponents": ["ppo", "ppo-v1", "ppo:temperature=2"], "evaluation.opponents": ["ppo"]}
    changes |= {"init_from": "ppo", "network": None, "opponents.search:simulations=2": 0}
    config = checkpoint_header(train(SHORT, tmp_path, overrides=changes, progress=True))["config"]
    searching = "search:simulations=2,checkpoint=ppo-v1"
    assert config["opponents"] == {"ppo-v1": 2, "ppo-v1:temperature=2": 1, searching: 0}
    assert [config["init_from"], *config["evaluation"]["opponents"]] == ["ppo-v1"] * 2
    assert {row["run/ppo_generation"] for row in rows(tmp_path)} == {"1"}
    assert "v ppo-v1" in capsys.readouterr().err


@pytest.mark.parametrize("network", ["move_scorer", {"name": "mlp", "hidden": [8]}])
def test_init_from_refuses_another_network(network, unbroken, tmp_path):
    with pytest.raises(ValueError, match=r"network: init_from has the network .*'mlp'.*Leave `network` out"):
        train(SHORT | {"network": network}, tmp_path / "run", overrides={"init_from": unbroken})
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("network", [None, "mlp", {"name": "mlp", "hidden": [4]}])
def test_init_from_starts_and_resumes_with_a_network_that_agrees(network, unbroken, tmp_path):
    config = TINY | {"init_from": unbroken, "network": network, "total_steps": 1}
    train(config, tmp_path)
    train(config | {"total_steps": 200}, tmp_path, resume=True)
    assert stored(tmp_path)["network"] == TINY["network"]


def test_a_recipes_network_gives_way_to_init_from(unbroken, tmp_path):
    folder = RunFolder(tmp_path, load_config("goat_n_goat-quick", {"init_from": unbroken})[0], resume=False)
    folder.check()
    assert folder.config.network.model_dump() == TINY["network"]


def test_a_run_whose_stated_network_was_dropped_resumes(unbroken, tmp_path):
    config = TINY | {"init_from": unbroken, "total_steps": 1}
    train(config, tmp_path)
    manifest = json.loads((tmp_path / "run.json").read_text())
    manifest["config"]["network"] = {"name": "recurrent"}
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    final = train(config | {"network": "recurrent", "total_steps": 400}, tmp_path, resume=True)
    assert checkpoint_header(final)["steps"] >= 400


def test_a_run_without_an_update_fails(cabriola, tmp_path):
    few = ["--set=game=animouv", "--set=players=4", "--set=opponents=random"]
    few += ["--set=ppo.num_envs=1", "--set=ppo.n_steps=8"]  # Two turns, and only the first has an outcome.
    command = ["train", tiny_file(tmp_path), "--out", tmp_path / "run", *few, "--set=total_steps=1"]
    for again in [], ["--resume"]:
        status, out, err = cabriola(*command, *again)
        assert (status, out) == (2, "") and "made no update" in err
        assert "final.safetensors" not in files(tmp_path / "run")


def test_any_mapping_or_sequence_serves_in_a_config():
    """OmegaConf's are neither dicts nor lists."""
    network = UserDict(name="mlp", hidden=UserList([4]))
    config = UserDict(TINY | {"network": network, "opponents": UserList(TINY["opponents"])})
    assert load_config(config) == load_config(TINY)


@pytest.mark.parametrize("number", ["1" + "0" * 400, "0x" + "f" * 5000, "9" * 5000, "1e999"], ids=len)
def test_a_number_past_any_float_is_refused_in_every_key(number):
    keys = [*TrainConfig.model_fields, "opponents.greedy", "options.claim_margin"]
    keys += [f"{name}.{key}" for name, section in SECTIONS.items() for key in section.model_fields]
    for key in keys:
        with pytest.raises(ValueError) as refusal:
            load_config(TINY, dict([parse_setting(f"{key}={number}")]))
        assert "set_int_max_str_digits" not in str(refusal.value) and len(str(refusal.value)) < 500


@pytest.mark.parametrize("key", ["batch_size", "learning_rate", "final_learning_rate"])
def test_a_number_past_what_training_can_hold_is_refused(key):
    with pytest.raises(ValueError, match=f"ppo.{key}: should be less than or equal to"):
        load_config(TINY, {f"ppo.{key}": 10**40})
