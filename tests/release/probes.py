"""What is measured twice: once by a release, which stored the answers, and again by the tests."""

import csv
import importlib
import inspect
import json
import tempfile
import zlib
from importlib import resources
from pathlib import Path

import numpy as np

from cabriola.agents import Agent, FunctionAgent, load_agent
from cabriola.envs import load_game

FIXTURES = Path(__file__).parents[1] / "fixtures" / "release-0.1"
FIXTURES_0_2 = FIXTURES.with_name("release-0.2")

TINY_TRAINING = {
    "threads": 1,
    "network": {"name": "mlp", "hidden": [1]},
    "ppo": {"num_envs": 2, "n_steps": 32, "n_epochs": 1},
    "evaluation": {"opponents": ["random"], "games": 2},
}


def stored(name, fixtures=FIXTURES):
    return json.loads((fixtures / f"{name}.json").read_text())


def stored_cases(name):
    """Each release's folder, with each key of its file of that name."""
    return [(release, key) for release in (FIXTURES, FIXTURES_0_2) for key in stored(name, release)]


def checksum(*arrays):
    """Of whole numbers, so it is the same on every CPU."""
    return zlib.crc32(np.concatenate([np.ravel(array) for array in arrays]).astype("<i8").tobytes())


def digest(values):
    """A sum in which each place has its own weight. Unlike a hash, it can be compared with a tolerance."""
    values = np.ravel(values).astype(np.float64)
    weights = 1 + np.arange(len(values)) * (5**0.5 - 1) / 2 % 1
    return round(float(values @ weights), 5)


def pick(mask, turn):
    """A legal action that depends on no random stream."""
    legal = np.flatnonzero(mask)
    return int(legal[(7 * turn + 3) % len(legal)])


# Signatures

CALLABLES = {
    "cabriola.envs": """load_game register_game aec_env parallel_env BatchEnv BatchEnv.reset BatchEnv.step
        BatchEnv.observe BatchEnv.state BatchEnv.restore Game.deserialize_state State.apply_action
        State.action_to_string State.string_to_action State.observation_tensor State.observation_string
        State.information_state_string State.to_svg State.resample_from_infostate""",
    "cabriola.envs.drawing": "to_rgb",
    "cabriola.envs.action_sets": "allow",
    "cabriola.envs.checks": "whole_number",
    "cabriola.envs.layout": "ObservationLayout Part offsets_type seat_after",
    "cabriola.envs.kernels": "Rules",
    "cabriola.agents": """Agent Agent.act Agent.act_batch Agent.action_probabilities Agent.reseed
        FunctionAgent load_agent register_network""",
    "cabriola.agents.sb3": "LearnerVecEnv LegalMovePolicy SB3Agent",
    "cabriola.training": "train evaluate tournament exploit sweep",
    "cabriola.training.records": """GameRecord read_record read_records write_records record_writer
        records_to_arrays""",
    "cabriola.training.replay": "replay",
    "cabriola.training.analysis": "analyse",
    "cabriola.scripts.terminal": "play",
    "cabriola.scripts.web": "serve",
}


def signature(module, name):
    found = importlib.import_module(module)
    for part in name.split("."):
        found = getattr(found, part)
    return inspect.signature(found)


# Fixed games


def decisions(saved):
    """The state before each decision of a saved game, and then its end."""
    game = load_game(saved["game"], **saved["options"])
    state = game.new_initial_state()
    for action in saved["history"]:
        if not state.is_chance_node():
            yield state.clone()
        state.apply_action(action)
    yield state


def checkpoint_for(game, folder):
    """The stored move scorer, relabelled for other options. Its weights' shapes do not depend on them."""
    from safetensors import safe_open
    from safetensors.numpy import load_file, save_file

    source, target = FIXTURES / f"{game.name}.safetensors", folder / "relabelled.safetensors"
    with safe_open(source, "numpy") as file:
        metadata = json.loads(file.metadata()["cabriola"])
    metadata["options"] = game.get_parameters()
    save_file(load_file(source), target, {"cabriola": json.dumps(metadata)})
    return target


def checkpoint_on(features, game, folder):
    """A move scorer on that set of move features. Its weights do not matter."""
    from cabriola.training import train

    config = {
        **TINY_TRAINING,
        "game": game.name,
        "options": game.get_parameters(),
        "total_steps": 1,
        "network": {"name": "move_scorer", "features": features, "hidden": [4, 4]},
        "evaluation": {"opponents": []},
    }
    config["players"] = config["options"].pop("players")
    return train(config, tempfile.mkdtemp(dir=folder))


def encodings(saved, folder, features="v0"):
    """Digests of every seat's observation, the mask and the move features, at each decision of a game."""
    *states, end = decisions(saved)
    game, seats = end.game, range(end.game.num_players())
    checkpoint = checkpoint_for(game, folder) if features == "v0" else checkpoint_on(features, game, folder)
    agent = load_agent(checkpoint, game)
    inputs = [
        agent.network_inputs({"observation": s.observation_tensor(), "action_mask": s.legal_actions_mask()})
        for s in states
    ]
    return {
        "sizes": [*game.observation_tensor_shape(), game.num_distinct_actions(), game.max_chance_outcomes()],
        "notation": zlib.crc32(" ".join(end.history_strings()).encode()),
        "result": [*end.scores(), *end.returns()],
        "masks": [checksum(s.current_player(), s.legal_actions_mask()) for s in states],
        "moves": [checksum(each.action.numpy()) for each in inputs],
        "observations": [digest([s.observation_tensor(seat) for seat in seats]) for s in (*states, end)],
        "position features": [digest(each.position.numpy()) for each in inputs],
        "move features": [digest(each.features.numpy()) for each in inputs],
    }


def table_of(shipped):
    """The fixed game for a shipped checkpoint: `animouv-3p` for `animouv-3p-start-v1`."""
    return "-".join(shipped.split("-")[:2])


def shipped_outputs(name, saved):
    (path,) = Path(str(resources.files("cabriola.checkpoints"))).rglob(f"{name}.safetensors")
    return checkpoint_outputs(path, saved)


def checkpoint_outputs(path, saved):
    """A checkpoint's value and policy, at four decisions spread over a game."""
    states = list(decisions(saved))[:-1]
    agent = load_agent(str(path), states[0].game)
    return [
        [round(number, 6) for number in (agent.value(state), *agent.action_probabilities(state).values())]
        for state in (states[len(states) * fifth // 5] for fifth in range(1, 5))
    ]


# Environments. Each plays on, past the end of a game, and gives a row of numbers for each step.

STEPS = 120


def play_aec(env, steps=STEPS):
    rows = []
    for turn in range(steps):
        if not env.agents:
            env.reset()
        seen, reward, terminated, _, _ = env.last()
        history = env.unwrapped.game_state.history()
        rows.append([checksum(history, seen["action_mask"]), digest(seen["observation"]), float(reward)])
        env.step(None if terminated else pick(seen["action_mask"], turn))
    return rows


def play_parallel(env, steps=STEPS):
    rows = []
    for turn in range(steps):
        if not env.agents:
            env.reset()
        state = env.unwrapped.game_state
        seen, rewards, *_ = env.step(dict.fromkeys(env.agents, pick(state.legal_actions_mask(), turn)))
        observations = [each["observation"] for each in seen.values()]
        history = env.unwrapped.game_state.history()
        rows.append([checksum(history), digest(observations), digest(list(rewards.values()))])
    return rows


def play_batch(batch, steps=STEPS):
    rows = []
    for _ in range(steps):
        step = batch.step(batch.random_actions())
        exact = checksum(batch.state(0).history(), step.action_mask, step.player, step.done)
        rows.append([exact, digest(step.observation), digest(step.reward)])
    return rows


def play_gymnasium(env, steps=STEPS):
    rows = []
    for turn in range(steps):
        observation, reward, terminated, _, info = env.step(pick(env.unwrapped.action_masks(), turn))
        rows.append([checksum(info["action_mask"], info["seat"]), digest(observation), reward])
        if terminated:
            env.reset()
    return rows


def play_vector(envs, steps=STEPS):
    """Gymnasium's and SB3's vectors both start a step's result with observations, rewards and endings."""
    rows = []
    for turn in range(steps):
        actions = np.array([pick(mask, turn) for mask in envs.action_masks()])
        observations, rewards, ended, *_ = envs.step(actions)
        rows.append([checksum(envs.action_masks(), ended), digest(observations), digest(rewards)])
    return rows


PLAYERS = {
    "aec": play_aec,
    "parallel": play_parallel,
    "batch": play_batch,
    "gymnasium": play_gymnasium,
    "vector": play_vector,
}


def play_on(name, env, steps=STEPS):
    """`name` starts with the kind of environment."""
    return PLAYERS[name.partition("-")[0]](env, steps)


def model_outputs(model, saved):
    """An SB3 model's choice and probabilities, at every tenth decision of a game."""
    from cabriola.agents.sb3 import SB3Agent

    rows = []
    for state in list(decisions(saved))[:-1:10]:
        mask = state.legal_actions_mask()
        action, _ = model.predict(state.observation_tensor(), action_masks=mask, deterministic=True)
        policy = SB3Agent(model, state.game).action_probabilities(state)
        rows.append([round(p, 7) for p in (policy[int(action)], *policy.values())])
    return rows


def agent_play(agent, state):
    """The history after an agent has made the next dozen moves for every seat. Chance takes its first."""
    state = state.clone()
    for _ in range(12):
        while state.is_chance_node():
            state.apply_action(state.chance_outcomes()[0][0])
        state.apply_action(agent.act(state))
    return state.history()


def record_contents(path):
    from cabriola.training.records import read_records

    return [
        {
            "options": record.state.game.get_parameters(),
            "agents": list(record.agents),
            "resigned": record.resigned,
            "scores": record.state.scores(),
            "history": record.state.history(),
        }
        for record in read_records(path)
    ]


# Work that a release left unfinished. The same call, in the folder that holds it, carries it on.


class LastMove(Agent):
    def act(self, state):
        return state.legal_actions()[-1]


def first_move(observation, mask):
    return mask.argmax()


def run_tournament(**arguments):
    """It has an entrant of every class, since each is recognised in its own way."""
    from cabriola.training import tournament

    named = ["ppo", "greedy", "ismcts:simulations=4", "search:simulations=4", "animouv.safetensors"]
    entrants = [*named, FunctionAgent(first_move), LastMove()]
    game = load_game("animouv", stall_limit=6)
    return tournament(game, entrants, games=2, seed=3, out="tournament", workers=1, **arguments)


def run_exploit(**arguments):
    from cabriola.training import exploit

    config = {**TINY_TRAINING, "game": "animouv", "options": {"stall_limit": 6}}
    return exploit("ppo", config=config, steps=100, games=2, seed=4, out="exploit", **arguments)


def run_sweep(**arguments):
    from cabriola.training import sweep

    config = {**TINY_TRAINING, "game": "goat_n_goat", "total_steps": 150}
    return sweep(config, {"ppo.gamma": [0.9, 0.99]}, seeds=1, out="sweep", workers=1, **arguments)


def run_tournament_0_2(**arguments):
    from cabriola.training import tournament

    entrants = {
        "shipped": "ppo",
        "older": "ppo-v0",
        "scripted": "undoer",
        "searching": "search:simulations=4",
        "cool": "animouv-v1.safetensors:temperature=0.5",
        "remembering": "animouv-recurrent.safetensors",
        "function": FunctionAgent(first_move),
        "object": LastMove(),
    }
    game = load_game("animouv", stall_limit=6, lock_last_moved=True)
    return tournament(game, entrants, games=2, seed=3, out="tournament", workers=1, **arguments)


def run_exploit_0_2(**arguments):
    """It names no config, so its other values are those of the release's default recipe."""
    from cabriola.training import exploit

    small = {"threads": 1, "network": TINY_TRAINING["network"], "ppo.num_envs": 2}
    budget = {"steps": 150, "games": 2, "seed": 4}
    start = "goat_n_goat-mlp.safetensors"
    return exploit("ppo", "goat_n_goat", overrides=small, start=start, out="exploit", **budget, **arguments)


def run_sweep_0_2(**arguments):
    from cabriola.training import sweep

    config = {**TINY_TRAINING, "game": "goat_n_goat", "total_steps": 150, "opponents": ["self", "ppo"]}
    return sweep(config, {"ppo.kl_coef": [0, 0.1]}, seeds=1, out="sweep", workers=1, **arguments)


def progress(run):
    with (run / "progress.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def next_update(config, run):
    """Resume a run for one update, and give the figures that it logs, without the times."""
    from stable_baselines3.common.callbacks import BaseCallback

    from cabriola.training import train

    class StopAfterRollout(BaseCallback):
        def _on_step(self):
            return False

    train(config, run, resume=True, callback=StopAfterRollout())
    timed = ("time/fps", "time/training_seconds")
    return {name: float(text) for name, text in progress(run)[-1].items() if text and name not in timed}
