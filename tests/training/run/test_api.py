import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from stable_baselines3.common.callbacks import BaseCallback
from tiny_runs import CLOCKS, METHODS, TINY, AtRollout, files, outcome, points, rows, tiny_file, train_tiny

from cabriola.agents import load_agent
from cabriola.agents.networks.checkpoint import checkpoint_header
from cabriola.agents.networks.registry import USER_NETWORKS
from cabriola.envs import load_game
from cabriola.envs.engine.returns import win_shares
from cabriola.training import evaluate, train
from cabriola.training.config.loading import load_config
from cabriola.training.evaluation.games import Deals, play_games
from cabriola.training.run.evaluations import Standing
from cabriola.training.run.loop import Loop
from cabriola.training.selfplay.lineup import LEARNER
from cabriola.training.selfplay.trainer import Trainer

STEPS = "time/total_timesteps"


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["animouv", "goat_n_goat"])
def test_the_recurrent_network_learns_with_the_other_keys_at_their_defaults(name, tmp_path):
    config = {"game": name, "network": "recurrent", "total_steps": 120_000, "evaluation": {"opponents": []}}
    assert evaluate(name, [train(config, tmp_path), "random"], 100, seed=5).agents[0].win_share > 0.8


def test_a_callback_finds_sb3s_attributes_and_its_hooks_run(tmp_path):
    before = {}

    def freeze(model):
        assert len(model.ep_info_buffer) == 0 < model.start_time
        before.update({name: weights.clone() for name, weights in model.network.state_dict().items()})
        for weights in model.network.parameters():
            weights.register_hook(torch.zeros_like)

    assert same_weights(load_file(train_tiny(tmp_path, callback=AtRollout(0, freeze))), before)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "players", "steps"), [("goat_n_goat", 3, 60_000), ("animouv", 2, 60_000)])
def test_a_short_run_beats_random_from_every_seat(name, players, steps, tmp_path):
    ppo = {"num_envs": 64, "n_steps": 48, "batch_size": 256, "n_epochs": 1, "learning_rate": 1e-2}
    config = {"game": name, "players": players, "total_steps": steps, "threads": 1, "ppo": ppo}
    config |= {"network": {"hidden": [16]}, "evaluation": {"opponents": []}}
    config |= {"reward": "shaped"} if name == "animouv" else {}
    game = load_game(name, players=players)
    agents = [load_agent(train(config, tmp_path), game), load_agent("random", game)]
    for seat in range(players):
        seats = np.tile(np.arange(players) != seat, (50, 1)).astype(int)
        finals = play_games(game, agents, Deals(np.arange(50)), seats)
        assert win_shares(np.array([state.returns() for state in finals]))[:, seat].mean() > 0.7


def test_the_same_seed_gives_the_same_run_and_another_does_not(unbroken, tmp_path):
    assert outcome(train_tiny(tmp_path / "same").parent) == outcome(unbroken)
    other = train_tiny(tmp_path / "other", {"seed": 1})
    assert not same_weights(load_file(other), load_file(unbroken / "final.safetensors"))


def test_a_runs_folder_describes_it(unbroken):
    assert {"config.yaml", "final.safetensors", "best.safetensors"} <= files(unbroken).keys()
    assert json.loads((unbroken / "run.json").read_text())["packages"]["torch"].startswith("2.")
    saves = [checkpoint_header(path)["steps"] for path in sorted((unbroken / "checkpoints").iterdir())]
    assert [steps // 400 for steps in saves] == [1, 2, 3]
    assert [int(row[STEPS]) // 700 for row in rows(unbroken) if row["eval/win_share/random"]] == [1, 1]
    losses = [value for _, tag, value in points(unbroken) if tag == "train/loss"]
    assert losses == pytest.approx([float(row["train/loss"]) for row in rows(unbroken)])


def test_the_manual_lists_exactly_what_is_logged(tmp_path):
    page = (Path(__file__).parents[3] / "docs" / "configuration.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `((?:time|run|train|rollout|eval)/\S+)` \|", page, re.MULTILINE)
    train_tiny(tmp_path, {"ppo": METHODS, "total_steps": 800, "opponents.ppo": 1})
    assert {name.replace("OPPONENT", "random") for name in listed} == {*rows(tmp_path)[0], *CLOCKS}


def test_the_best_checkpoint_is_that_of_the_best_evaluation(tmp_path, monkeypatch):
    shares = iter([0.2, 0.9, 0.5])
    monkeypatch.setattr(Loop, "_evaluate", lambda run: Standing(next(shares)))
    train_tiny(tmp_path, {"evaluation.every": 400})
    second = sorted((tmp_path / "checkpoints").iterdir())[1]
    assert (tmp_path / "best.safetensors").read_bytes() == second.read_bytes()


def test_a_checkpoint_plays_as_a_frozen_opponent(unbroken, tmp_path):
    rival, changes = unbroken / "final.safetensors", {"opponents": [unbroken]}
    (opponent,) = Trainer(load_config(TINY, changes)[0]).collector.lineup.agents
    assert same_weights(opponent.network.state_dict(), load_file(rival))
    train_tiny(tmp_path, changes | {"evaluation.opponents": [rival]})
    assert rows(tmp_path)[-1][f"eval/win_share/{unbroken.name}/final"]
    own_share = int(rows(tmp_path)[-1][STEPS]) / (len(rows(tmp_path)) * 6 * 36)
    assert 0.4 < own_share < 0.6  # The opponent's moves are not steps of training.


def test_init_from_gives_the_network_and_its_first_weights(unbroken, tmp_path):
    first = {}
    look = AtRollout(
        0, lambda model: first.update({k: v.clone() for k, v in model.network.state_dict().items()})
    )
    final = train_tiny(tmp_path, {"init_from": unbroken, "network": None}, callback=look)
    assert same_weights(first, load_file(unbroken / "final.safetensors"))
    assert not same_weights(first, load_file(final))
    header = checkpoint_header(final)
    assert header["network"] == header["config"]["network"] == {"name": "mlp", "hidden": [4]}


def test_callbacks_see_the_run_log_to_it_and_stop_it(unbroken, tmp_path):
    class Stopper(BaseCallback):
        def _on_step(self):
            assert self.locals["rewards"].shape == (6,)
            self.logger.record("mine/calls", self.n_calls)
            self.logger.record("mine/note", "=1+1")
            return self.n_calls < 36 + 5

    final = train_tiny(tmp_path, callback=[Stopper()])
    assert [(row["mine/calls"], row["mine/note"]) for row in rows(tmp_path)] == [
        ("36", "'=1+1"),
        ("41", "'=1+1"),
    ]
    assert checkpoint_header(final)["steps"] == int(rows(tmp_path)[-1][STEPS])
    assert train_tiny(tmp_path, resume=True).read_bytes() == (unbroken / "final.safetensors").read_bytes()


def test_a_users_network_trains_and_loads_by_its_name(tmp_path, monkeypatch):
    class Linear(torch.nn.Module):
        def __init__(self, game, scale=1.0):
            super().__init__()
            self.scale = scale
            self.layer = torch.nn.Linear(game.observation_layout.size, game.num_distinct_actions() + 1)

        def forward(self, observation):
            output = self.layer(observation) * self.scale
            return output[:, 1:], output[:, 0]

    monkeypatch.setitem(USER_NETWORKS, "linear", Linear)
    final = train_tiny(tmp_path, {"network": {"name": "linear", "scale": "5e-1"}, "total_steps": 1})
    assert load_agent(final, "goat_n_goat").network.module.scale == 0.5
    monkeypatch.delitem(USER_NETWORKS, "linear")
    with pytest.raises(ValueError, match=r"unknown network 'linear'.*register_network"):
        load_agent(final, "goat_n_goat")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"ppo.num_envs": 200_000, "ppo.n_steps": 60_000}, r"ppo.num_envs x ppo.n_steps: .* GiB of memory"),
        ({"network.hidden": [8192] * 4}, "network: .* parameters, past the limit of 100,000,000"),
        ({"network.hidden": [1] * 17}, "network: .* 1 to 16 layer widths"),
        ({"network.hidden": [8193]}, "network: .* 1 to 8,192"),
        ({"network.hiden": [4]}, "network: .*hiden"),
        ({"init_from": "greedy"}, "init_from: must be a checkpoint"),
        ({"device": "cuda:99"}, "cuda:99 is not available"),
    ],
)
def test_a_run_that_cannot_work_is_refused_before_its_folder_is_made(overrides, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train_tiny(tmp_path / "run", overrides)
    assert not (tmp_path / "run").exists()


def test_an_opponent_for_another_table_is_refused(unbroken, tmp_path):
    with pytest.raises(ValueError, match=r"opponents: .* is for players=2, not 3"):
        train_tiny(tmp_path / "run", {"players": 3, "opponents": [unbroken]})


def test_the_command_prints_only_the_checkpoints_path(cabriola, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, err = cabriola("train", tiny_file(tmp_path), "--set", "total_steps=1e2", "--set", "seed=3")
    assert (status, Path(out.strip())) == (0, Path("runs/tiny/final.safetensors"))
    assert "100/100" in err
    assert checkpoint_header(Path(out.strip()))["seed"] == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["animouv-qick"], "Did you mean 'animouv-quick'?"),
        (["animouv-quick", "--set", "seed"], "KEY=VALUE"),
        (["animouv-quick", "--set", "ppo.gama=1"], "Did you mean 'gamma'?"),
        (["animouv-quick", "--set", "opponents=\x1b[2J.safetensors"], r"\x1b[2J"),
        (["animouv-quick", "--out", __file__], "is a file"),
    ],
)
def test_the_command_names_a_mistake_in_one_line(cabriola, arguments, cause):
    status, out, err = cabriola("train", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    ("start", "precision"), [("ppo-v0", "float32"), ("ppo-v0", "bfloat16"), ("ppo", "float32")]
)
def test_leaving_out_unlikely_moves_keeps_each_probability_ratio_at_one(start, precision):
    overrides = {"version": 1, "init_from": start, "precision": precision, "threads": 1}
    overrides |= {"ppo.num_envs": 8, "ppo.n_steps": 16, "ppo.move_cutoff": 0.01, "ppo.learning_rate": 1e-12}
    trainer = Trainer(load_config("animouv-quick", {**overrides, "ppo.final_learning_rate": 0})[0])
    learner, rollouts = trainer.learner, []
    learner.update = lambda rollout: rollouts.append(rollout) or type(learner).update(learner, rollout)
    trainer.iterate(learner.attach(None))
    assert len(rollouts[0].moves.action) < 20 * len(rollouts[0])  # Of about 55.
    assert learner.logger.name_to_value["train/approx_kl"] < (1e-6 if precision == "float32" else 1e-3)


@pytest.mark.parametrize("out", ["", 3])
def test_a_folder_that_is_no_path_is_refused(out):
    with pytest.raises(ValueError, match="a path is needed"):
        train({"game": "goat_n_goat"}, out)


@pytest.mark.parametrize(("share", "expected"), [(0, 1 / 4), (0.5, 5 / 8), (1, 1)])
def test_one_draw_can_fill_all_the_other_seats(share, expected):
    overrides = {
        "players": 4,
        "opponents": ["random", "greedy"],
        "same_opponents": share,
        "ppo.num_envs": 600,
    }
    seats = np.sort(Trainer(load_config("goat_n_goat-quick", overrides)[0]).collector.lineup.seats)
    assert (seats[:, 0] == LEARNER).all()
    assert np.mean(seats[:, 1] == seats[:, 3]) == pytest.approx(expected, abs=0.06)
