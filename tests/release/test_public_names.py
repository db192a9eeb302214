"""Programs that were written against the first release's manual. They pass under that release too."""

import contextlib
import copy
import csv
import inspect
import io
import json
import os
import pickle
import random
import re
import subprocess
import sys
import urllib.request
from importlib import resources
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
import pytest
import torch
from PIL import Image
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.callbacks import BaseCallback

from cabriola.agents import Agent, FunctionAgent, load_agent
from cabriola.agents.sb3 import LearnerVecEnv, LegalMovePolicy, SB3Agent
from cabriola.envs import BatchEnv, Game, State, Step, aec_env, load_game, parallel_env
from cabriola.envs.drawing import to_rgb
from cabriola.scripts.terminal import play
from cabriola.training import evaluate, exploit, sweep, tournament, train
from cabriola.training.analysis import analyse
from cabriola.training.records import (
    GameRecord,
    read_record,
    read_records,
    record_writer,
    records_to_arrays,
    write_records,
)
from cabriola.training.replay import replay
from release.probes import FIXTURES, LastMove, decisions, first_move, signature, stored

NAMES = ("animouv", "goat_n_goat")
IDS = {"animouv": "cabriola/Animouv-v0", "goat_n_goat": "cabriola/GoatNGoat-v0"}
SMALL = FIXTURES / "goat_n_goat.safetensors"
RECIPES = """animouv-quick animouv-2p animouv-3p animouv-3p-start animouv-4p animouv-4p-start
    goat_n_goat-quick goat_n_goat-2p goat_n_goat-3p goat_n_goat-4p goat_n_goat-5p""".split()  # noqa: SIM905
METRICS = """time/total_timesteps time/fps time/training_seconds rollout/mean_return rollout/mean_score
    eval/win_share/random eval/mean_score/random train/loss train/policy_gradient_loss train/value_loss
    train/entropy_loss train/approx_kl train/clip_fraction train/clip_range train/explained_variance
    train/learning_rate train/n_updates""".split()  # noqa: SIM905

both_games = pytest.mark.parametrize("name", NAMES)


def position(name, players=2, move=5):
    return list(decisions(stored("games")[f"{name}-{players}p"]))[move]


def assert_fields(result, as_dict, names):
    assert [name for name in names.split() if not hasattr(result, name) or name not in as_dict] == []


def files_in(folder):
    return {path.name for path in Path(folder).iterdir()}


@pytest.mark.parametrize("name", stored("signatures"))
def test_arguments_keep_their_names_order_and_defaults(name):
    now, then = signature(*name.split(":")), stored("signatures")[name]
    named = {key: (kind, default) for key, kind, *default in then if not kind.startswith("VAR_")}
    positional = [key for key, (kind, _) in named.items() if kind != "KEYWORD_ONLY"]
    only_positional = [key for key, (kind, _) in named.items() if kind == "POSITIONAL_ONLY"]
    required = [key for key, (_, default) in named.items() if not default]
    now.bind(*only_positional, **{key: key for key in named if key not in only_positional})
    now.bind(*required)
    by_position = now.bind(*positional).arguments
    # As in OpenSpiel, a player may come first in these two. The tests below call their released forms.
    if not name.endswith(("action_to_string", "string_to_action")):
        assert [key for key in positional if key not in only_positional and by_position.get(key) != key] == []
    for key, (_, default) in named.items():
        assert not default or now.parameters[key].default == default[0]
    if any(kind == "VAR_KEYWORD" for _, kind, *_ in then):
        assert any(each.kind is inspect.Parameter.VAR_KEYWORD for each in now.parameters.values())


@both_games
def test_game_and_state(name):
    game = load_game(name.upper(), players=3, observation="basic")
    assert isinstance(game, Game) and game.num_players() == 3
    assert game == load_game(name, **game.get_parameters())
    state, rng, moves = game.new_initial_state(), random.Random(0), 0
    while not state.is_terminal():
        assert state.returns() == [0, 0, 0]
        assert np.flatnonzero(state.legal_actions_mask()).tolist() == state.legal_actions()
        if state.is_chance_node():
            assert state.current_player() == -1
            assert len(state.legal_actions_mask()) == game.max_chance_outcomes()
            action = rng.choices(*zip(*state.chance_outcomes(), strict=True))[0]
        else:
            assert len(state.legal_actions_mask()) == game.num_distinct_actions()
            assert np.array_equal(
                state.observation_tensor(), state.observation_tensor(state.current_player())
            )
            action, moves = rng.choice(state.legal_actions()), moves + 1
        assert state.string_to_action(text=state.action_to_string(action).upper()) == action
        assert state.action_to_string(action=action) == state.action_to_string(action)
        state.apply_action(action=action)
    assert isinstance(state, State) and state.current_player() == -4 and moves <= game.max_game_length()
    assert sum(state.returns()) == pytest.approx(0)
    assert np.argmax(state.returns()) == np.argmax(state.scores())
    assert len(state.history()) == len(state.history_strings())

    saved = json.loads(state.serialize())
    assert saved.keys() >= {"format", "version", "game", "options", "history"}
    loaded = load_game(saved["game"], **saved["options"]).deserialize_state(text=state.serialize())
    for twin in (loaded, state.clone(), copy.deepcopy(state), pickle.loads(pickle.dumps(state))):
        assert twin is not state and (twin.history(), str(twin)) == (state.history(), str(state))
    with pytest.raises(ValueError):
        state.apply_action(0)


@both_games
def test_what_a_seat_sees(name):
    state = position(name, players=3)
    seen, layout = state.observation_tensor(player=1), state.game.observation_layout
    assert seen.dtype == np.float32 and list(seen.shape) == state.game.observation_tensor_shape()
    for part, values in layout.split(seen).items():
        assert values.shape == layout.shapes[part] and np.array_equal(
            values.ravel(), seen[layout.slices[part]]
        )
    guess = state.resample_from_infostate(player=1, sampler=random.Random(0).random)
    assert "?" in guess.information_state_string(player=1) == state.information_state_string(1)
    assert guess.observation_string(player=1) == state.observation_string(1) != str(state)
    assert "<svg" in guess.to_svg(player=1) == state.to_svg(1) != state.to_svg()
    pixels = to_rgb(state, player=1)
    assert pixels.dtype == np.uint8 and pixels.shape[2] == 3


@both_games
@pytest.mark.parametrize("reward", ["outcome", "score", "shaped"])
def test_pettingzoo_turn_by_turn(name, reward):
    env = aec_env(name, players=3, reward=reward, illegal="raise", render_mode="ansi")
    env.reset(seed=0)
    assert env.agents == ["player_0", "player_1", "player_2"] and env.state() in env.state_space
    assert env.render() == str(env.unwrapped.game_state) and env.unwrapped.game == load_game(name, players=3)
    with pytest.raises(ValueError):
        env.step(env.last()[0]["action_mask"].argmin())
    for agent in env.agent_iter():
        seen, _, terminated, truncated, _ = env.last()
        assert seen in env.observation_space(agent) and not truncated
        env.step(None if terminated else env.action_space(agent).sample(seen["action_mask"]))
    assert env.unwrapped.game_state.is_terminal()
    env.close()


@both_games
def test_pettingzoo_in_parallel_and_by_id(name):
    arguments = {"reward": "outcome", "illegal": "forfeit", "render_mode": "rgb_array"}
    by_id = pettingzoo.make("parallel", f"cabriola/{name}-v0", players=3, **arguments)
    for env in (parallel_env(load_game(name, players=3), **arguments), by_id):
        seen, _ = env.reset(seed=0)
        assert env.render().shape[2] == 3
        mover = f"player_{env.unwrapped.game_state.current_player()}"
        with pytest.warns(UserWarning):
            _, rewards, terminated, _, _ = env.step({a: seen[a]["action_mask"].argmin() for a in env.agents})
        assert rewards[mover] == -1 and all(terminated.values())
    assert pettingzoo.make("aec", f"cabriola/{name}-v0", players=4).max_num_agents == 4


@both_games
def test_batch(name):
    batch, alone = BatchEnv(game=name, num_envs=3, seed=0, reward="score", threads=2), aec_env(name)
    step = batch.reset(seed=[4, 5, 6])
    alone.reset(seed=5)
    assert isinstance(step, Step) and batch.state(index=1).history() == alone.unwrapped.game_state.history()
    assert step.reward.shape == step.returns.shape == step.scores.shape == (3, 2)
    assert np.array_equal(batch.observe(seat=step.player), batch.current.observation)

    snapshot, before = batch.snapshot(), batch.state(0).history()
    after = batch.step(actions=batch.random_actions(), where=np.array([False, True, True])).observation.copy()
    assert batch.state(0).history() == before
    batch.restore(snapshot=snapshot)
    assert np.array_equal(
        batch.step(batch.random_actions(), np.array([False, True, True])).observation, after
    )

    while not (step := batch.step(batch.random_actions())).done[0]:
        assert step.action_mask.any(axis=1).all()
    end = batch.state(0, final=True)
    assert (end.returns(), end.scores()) == (step.returns[0].tolist(), step.scores[0].tolist())
    assert np.array_equal(batch.observe(1, games=[0], final=True)[0], end.observation_tensor(1))
    before = batch.state(0).history()
    batch.reset(where=np.array([False, True, True]))
    assert batch.state(0).history() == before


@both_games
def test_gymnasium(name):
    shared = {
        "players": 3,
        "opponent": ["greedy", LastMove()],
        "seat": 1,
        "reward": "score",
        "illegal": "raise",
    }
    env = gymnasium.make(f"cabriola.agents:{IDS[name]}", render_mode="ansi", **shared)
    (observation, info), terminated = env.reset(seed=0), False
    assert env.render() == env.unwrapped.game_state.observation_string(1)
    while not terminated:
        assert np.array_equal(info["action_mask"], env.unwrapped.action_masks()) and info["outcome"] == 0
        assert observation in env.observation_space and info["seat"] == 1
        observation, _, terminated, _, info = env.step(env.action_space.sample(info["action_mask"]))
    assert info["outcome"] == env.unwrapped.game_state.returns()[1]

    for mode in ("SameStep", "NextStep"):
        envs = gymnasium.make_vec(IDS[name], 2, threads=2, autoreset_mode=mode, render_mode="ansi", **shared)
        (_, infos), ended = envs.reset(seed=0), [False]
        assert len(envs.render()) == 2
        while not ended[0]:
            _, _, ended, _, infos = envs.step(infos["action_mask"].argmax(axis=1))
        assert infos["action_mask"][0].any()
        assert ({"final_obs", "final_info"} <= infos.keys()) == (mode == "SameStep")


def test_stable_baselines3():
    game, state = load_game("goat_n_goat", players=3), position("goat_n_goat", players=3)
    env = LearnerVecEnv(
        "goat_n_goat",
        num_envs=2,
        opponent="greedy",
        seat=0,
        reward="shaped",
        illegal="raise",
        threads=1,
        players=3,
    )
    small = {"n_steps": 8, "batch_size": 16, "n_epochs": 1}
    dense = {"game": game, "network": {"name": "mlp", "hidden": [2]}}
    models = [
        MaskablePPO("MlpPolicy", env, **small).learn(16),
        MaskablePPO(LegalMovePolicy, env, policy_kwargs={"game": game}, **small).learn(16),
        MaskablePPO(LegalMovePolicy, env, policy_kwargs=dense, **small).learn(16),
        PPO("MlpPolicy", LearnerVecEnv(game, 2), **small),
        A2C("MlpPolicy", LearnerVecEnv(game, 2)),
    ]
    for model in models:
        policy = SB3Agent(model=model, game=game, seed=0, deterministic=True).action_probabilities(state)
        assert max(policy, key=policy.get) in state.legal_actions() and max(policy.values()) == 1
    assert evaluate(game, [SB3Agent(model, game) for model in models[:3]], games=3).games == 3


def test_openspiel():
    import pyspiel

    import cabriola.envs.openspiel  # noqa: F401

    assert pyspiel.load_game("cabriola_animouv").game == load_game("animouv")
    game = pyspiel.load_game("cabriola_goat_n_goat", {"players": 3, "mountains": "3/5/7"})
    assert game.game == load_game("goat_n_goat", players=3, mountains=[3, 5, 7])
    state = game.new_initial_state()
    while state.is_chance_node():
        state.apply_action(state.legal_actions()[0])
    state.apply_action(load_agent("greedy", game.game).act(state.game_state))
    assert state.history() == state.game_state.history()


@both_games
@pytest.mark.parametrize(
    "spec",
    [
        "random",
        "greedy",
        "expert",
        "ppo",
        "ismcts:simulations=4,seconds=60",
        "search:checkpoint=ppo,simulations=4,seconds=60",
    ],
)
def test_agents_by_name(name, spec):
    state, batch = position(name), BatchEnv(name, 3)
    agent = load_agent(spec=spec, game=name, seed=1)
    assert isinstance(agent, Agent) and agent.name == spec
    action = agent.act(state)
    agent.reseed(seed=1)
    assert agent.act(state=state) == action
    policy = agent.action_probabilities(state)
    assert policy.keys() <= set(state.legal_actions()) and sum(policy.values()) == pytest.approx(1)
    batch.reset()
    batch.step(agent.act_batch(batch))
    assert batch.current.action_mask[2, agent.act_batch(batch, games=[2])[0]]
    assert "ppo" not in spec or np.isfinite(agent.value(state))


@both_games
def test_a_checkpoints_own_members(name):
    state = position(name)
    agent, seen = load_agent("ppo", name), {"observation": state.observation_tensor()}
    seen["action_mask"] = state.legal_actions_mask()
    policy, inputs = agent.action_probabilities(state), agent.network_inputs(seen)
    assert agent.predict(seen) in policy
    assert agent.predict(observation=seen, deterministic=True) == max(policy, key=policy.get)
    with torch.no_grad():
        log_probabilities, values = agent.network(*inputs)
    assert inputs.action.tolist() == list(policy)
    assert log_probabilities.exp().tolist() == pytest.approx(list(policy.values()), abs=1e-5)
    assert values.item() == pytest.approx(agent.value(state), abs=1e-5)


def test_agents_of_ones_own():
    class Whimsical(Agent):
        def act(self, state):
            return int(self.rng.choice(state.legal_actions()[:3]))

    class Even(Agent):
        def action_probabilities(self, state):
            return dict.fromkeys(state.legal_actions(), 1 / len(state.legal_actions()))

    class Quick(LastMove):
        def __init__(self):  # It does not call the base class's.
            self.name = "quick"

        def act_batch(self, batch, games=None):
            return batch.current.action_mask[games].argmax(axis=1)

    game = load_game("goat_n_goat", players=4)
    agents = [Whimsical(), Even(game, seed=1), Quick(), FunctionAgent(first_move)]
    assert load_agent(agents[0], game) is agents[0]
    names = [agent.name for agent in evaluate(game, agents, games=4).agents]
    assert names == ["Whimsical", "Even", "quick", "first_move"]


@pytest.mark.slow
def test_a_game_and_a_network_of_ones_own():
    path = os.pathsep.join(filter(None, [str(FIXTURES), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, Path(__file__).with_name("own_code.py")]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "that card is not yours" in done.stdout


def test_train_with_every_key_and_a_callback():
    class StopEarly(BaseCallback):
        def _on_step(self):
            assert {len(self.locals[key]) for key in ("actions", "new_obs", "rewards", "dones", "infos")} == {
                4
            }
            self.logger.record("mine/calls", self.n_calls)
            return self.num_timesteps < 600

    config = FIXTURES.parent / "config-v1.yaml"
    overrides = {"same_opponents": 0.5, "precision": "auto", "ppo.move_cutoff": 1e-3, "ppo.target_kl": 1}
    overrides |= {"reward": "lead", "init_from": FIXTURES.parent / "checkpoint-v1.safetensors"}
    overrides |= {"checkpoint_every": 100, "evaluation.every": 100}
    final = train(
        config=config, out="run", overrides=overrides, resume=True, callback=[StopEarly()], progress=True
    )
    assert final == Path("run/final.safetensors")
    expected = "best.safetensors config.yaml run.json resume.safetensors progress.csv tensorboard"
    assert files_in("run") >= set(expected.split()) and list(
        Path("run").glob("checkpoints/step_*.safetensors")
    )
    with Path("run/progress.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[-1].keys() >= {*METRICS, "mine/calls"} and 600 <= int(rows[-1][METRICS[0]]) < 800
    assert load_agent("run", load_game("goat_n_goat", observation="basic")).name == "run"


@pytest.mark.slow
@pytest.mark.parametrize("recipe", RECIPES)
def test_recipes(recipe):
    brief = {"total_steps": 1, "threads": 1, "ppo.num_envs": 2, "ppo.n_steps": 8, "evaluation.opponents": []}
    assert train(recipe, overrides=brief) == Path("runs", recipe, "final.safetensors")


def test_the_schema_is_installed():
    assert (
        "game" in json.loads((resources.files("cabriola.configs") / "schema.json").read_text())["properties"]
    )


def test_evaluate():
    result = evaluate(
        game="goat_n_goat", agents=["greedy", SMALL], games=3, seed=1, record="g.jsonl", progress=True
    )
    found = result.to_dict()
    assert_fields(result, found, "game options games seed endings agents")
    assert_fields(result.agents[0], found["agents"][0], "name win_share ci95 mean_score")
    assert result.games == len(list(read_records("g.jsonl"))) == 4 and "greedy" in str(result)


@pytest.mark.slow
def test_tournament():
    result = tournament(
        game=load_game("goat_n_goat", players=3),
        agents=["random", "greedy", LastMove()],
        games=6,
        seed=1,
        out="out",
        resume=True,
        anchor="random",
        checkpoints=1,
        record="g.jsonl",
        workers=1,
        ray=None,
        progress=True,
    )
    found, share = result.to_dict(), "games win_share ci95"
    assert_fields(result, found, "game options games seed endings agents deals anchor pairings seats")
    agent = f"name mean_score {share} rating rating_ci95 nash_weight nash_win_share by_ending"
    assert_fields(result.agents[0], found["agents"][0], agent)
    assert_fields(result.pairings[0], found["pairings"][0], f"agents mean_scores alone by_ending {share}")
    assert_fields(result.pairings[0].alone[0], found["pairings"][0]["alone"][0], share)
    for ending, entry in result.agents[0].by_ending.items():
        assert_fields(entry, found["agents"][0]["by_ending"][ending], share)
    assert_fields(result.seats[0], found["seats"][0], share)
    assert result.agents[[a.name for a in result.agents].index("random")].rating == 0 and "greedy" in str(
        result
    )
    result.save("again")
    reports = {"results.json", "report.html", "ratings.csv", "head_to_head.csv"}
    assert files_in("again") >= reports and files_in("out") >= {*reports, "settings.json", "jobs.sqlite"}
    assert json.loads(Path("out/results.json").read_text()) == found


def test_exploit(config):
    result = exploit(
        agent=LastMove(),
        game="goat_n_goat",
        config=config,
        overrides={"ppo.gamma": 0.9},
        start=SMALL,
        steps=20,
        minutes=None,
        games=2,
        seed=1,
        out="out",
        resume=True,
        progress=True,
    )
    found, response = (
        result.to_dict(),
        "start checkpoint steps seconds win_share ci95 mean_score agent_mean_score",
    )
    assert_fields(result, found, "game options agent games seed win_share ci95 fair_share responses")
    assert_fields(result.responses[1], found["responses"][1], response)
    assert files_in("out") >= {"scratch", "checkpoint", "results.json", "settings.json", "jobs.sqlite"}
    assert "LastMove" in str(result)


@pytest.mark.slow
def test_sweep(config):
    grid, overrides = {"reward": ["score", "outcome"]}, {"total_steps": 20}
    result = sweep(
        config=config,
        grid=grid,
        seeds=2,
        overrides=overrides,
        out="out",
        resume=True,
        workers=1,
        ray=None,
        progress=True,
    )
    found, point = result.to_dict(), "steps win_share ci95 mean_score mean_score_ci95"
    variant, as_dict = result.variants[1], found["variants"][1]
    assert_fields(result, found, "config overrides variants")
    assert_fields(variant, as_dict, "settings runs final curves")
    assert_fields(variant.final["random"], as_dict["final"]["random"], point)
    assert_fields(variant.curves["random"][0], as_dict["curves"]["random"][0], point)
    assert_fields(variant.runs[1], as_dict["runs"][1], "seed folder diverged seconds win_shares mean_scores")
    assert variant.settings == {"reward": "outcome"} and "outcome" in str(result)
    result.save("again")
    assert files_in("again") >= {"results.json", "report.html", "results.csv", "curves.csv", "curves.svg"}


@both_games
def test_records_replay_and_analysis(name, capsys):
    whole = GameRecord(state=position(name, move=-1), agents=["a", "b"])
    left = GameRecord(position(name, move=5), ["a", "b"], resigned=1)
    write_records(path="all.jsonl", records=[whole, left])
    with record_writer(path="each.jsonl") as write:
        for record in read_records(path="all.jsonl"):
            write(record)
    assert Path("each.jsonl").read_text() == Path("all.jsonl").read_text()
    second = read_record(path="all.jsonl", number=2)
    assert (second.moves, second.resigned, list(second.agents)) == (5, 1, ["a", "b"])
    assert [action in state.legal_actions() for state, action in second.decisions()] == [True] * 5

    data = records_to_arrays("all.jsonl")
    types = {"observation": "float32", "action_mask": "int8", "action": "int64", "seat": "int64"}
    for key, kind in (types | {"return": "float32", "episode": "int64"}).items():
        assert (data[key].dtype, len(data[key])) == (kind, whole.moves + 5)
    assert np.isnan(records_to_arrays([left], max_bytes=10**6)["return"]).all()

    replay("all.jsonl", last=1)
    assert str(position(name, move=1)) in capsys.readouterr().out
    replay(record=whole, seat=1, first=2, last=3, gif="game.gif", milliseconds=500)
    with Image.open("game.gif") as gif:
        assert (gif.n_frames, gif.info["duration"]) == (2, 500)

    review = analyse(record="all.jsonl", agent="random", seat=1, top=3, seed=1, progress=True)
    assert review.to_dict().keys() >= {"version", "agent", "seats", "top", "opinions", "reviewed", "disputed"}
    at_move = analyse(whole, move=3)
    assert_fields(
        at_move.opinions[0], at_move.to_dict()["opinions"][0], "move played ranking disagreement value"
    )
    assert at_move.opinions[0].played in str(at_move)


def test_play(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("quit\nresign\n"))
    left = play(game="animouv", seats=[LastMove(), "human"], save="game.jsonl", hint="greedy", seed=0)
    assert (left.moves, left.resigned) == (1, None)
    ended = play("animouv", ["greedy", "human"], resume="game.jsonl")
    assert (ended.state.history(), ended.resigned) == (left.state.history(), 1)


SERVE = """
from cabriola.scripts.web import serve
serve(game="animouv", seats=["human", "greedy"], port=0, seed=1, hint="expert")
"""
WEB = "-m cabriola.scripts.main play goat_n_goat --web --port 0 --players 3 --option claim_margin=0 --seed 1"


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments", [["-c", SERVE], [*WEB.split(), "--hint", "expert"]], ids=["serve", "--web"]
)
def test_the_browser_table(arguments, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))  # Where the table keeps its token.
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(
            subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True)
        )
        stack.callback(server.terminate)
        address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
            assert b"Cabriola" in page.read()


def test_the_base_class_of_pictures():
    from cabriola.envs.picture import Picture

    assert issubclass(load_game("animouv").picture, Picture)
