import importlib.util

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import NormalizeObservation, RecordEpisodeStatistics

from cabriola.agents import Agent, FunctionAgent

TITLES = {"animouv": "Animouv", "goat_n_goat": "GoatNGoat"}


def env_id(name):
    return f"cabriola.agents:cabriola/{TITLES[name]}-v0"


def first_legal(masks):
    return masks.argmax(axis=-1)


def play(env, seed):
    """Every step's result, with the reset's first."""
    observation, info = env.reset(seed=seed)
    steps = [(observation, 0.0, False, False, info)]
    while not steps[-1][2]:
        steps.append(env.step(first_legal(steps[-1][4]["action_mask"])))
    return steps


class Witness(Agent):
    def __init__(self):
        super().__init__()
        self.seats = set()

    def act(self, state):
        self.seats.add(state.current_player())
        return state.legal_actions()[-1]


@pytest.mark.filterwarnings("error", "ignore:The learner forfeits", "ignore::DeprecationWarning")
def test_check_env_passes_without_warnings(name, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(gymnasium.make(env_id(name), players=3, opponent="greedy").unwrapped)


@pytest.mark.parametrize("seat", [0, 2])
@pytest.mark.parametrize("reward", ["outcome", "score"])
def test_an_episode_pays_all_that_the_seat_earned(name, reward, seat):
    env = gymnasium.make(env_id(name), players=3, opponent="greedy", seat=seat, reward=reward)
    observations, rewards, _, truncated, infos = zip(*play(env, seed=1), strict=True)
    state = env.unwrapped.game_state
    lead = (3 * state.scores()[seat] - sum(state.scores())) / 2
    assert state.is_terminal() and lead != 0 and not any(truncated)
    assert sum(rewards) == pytest.approx(state.returns()[seat] if reward == "outcome" else lead)
    assert infos[-1]["outcome"] == state.returns()[seat] and not infos[-1]["action_mask"].any()
    assert np.array_equal(observations[-1], state.observation_tensor(seat))


def test_nothing_is_shared_between_calls(name):
    env = gymnasium.make(env_id(name))
    first, second = play(env, seed=0)[:2]
    assert first[4] is not second[4]
    arrays = [first[0], second[0], first[4]["action_mask"], second[4]["action_mask"]]
    assert all(array.flags.writeable for array in arrays)
    assert not any(np.shares_memory(a, b) for i, a in enumerate(arrays) for b in arrays[:i])
    observation, info = env.reset(seed=0)
    assert np.array_equal(observation, first[0])
    assert np.array_equal(info["action_mask"], env.unwrapped.action_masks())


def test_opponents_sit_in_order_after_the_learner(name):
    witnesses = [Witness(), Witness()]
    play(gymnasium.make(env_id(name), players=3, seat=1, opponent=witnesses), seed=0)
    assert [witness.seats for witness in witnesses] == [{2}, {0}]


def test_the_seed_decides_the_seat_the_deal_and_the_opponents(name):
    env, histories = gymnasium.make(env_id(name), players=3), []
    for seed in (3, 4, 3):
        play(env, seed)
        histories.append(env.unwrapped.game_state.history())
    assert histories[0] == histories[2] != histories[1]
    assert {env.reset()[1]["seat"] for _ in range(30)} == {0, 1, 2}


def test_an_illegal_action_forfeits_or_raises(name):
    env = gymnasium.make(env_id(name))
    illegal = env.reset(seed=0)[1]["action_mask"].argmin()
    with pytest.warns(UserWarning, match="forfeits"):
        _, reward, terminated, _, info = env.step(illegal)
    assert (reward, terminated, info["outcome"]) == (-1, True, -1)
    with pytest.raises(ValueError, match="call reset"):
        env.step(illegal)

    env = gymnasium.make(env_id(name), illegal="raise")
    mask, history = env.reset(seed=0)[1]["action_mask"], env.unwrapped.game_state.history()
    for action, cause in [(illegal, "illegal action"), (-1, "whole number"), (0.5, "whole number")]:
        with pytest.raises(ValueError, match=cause):
            env.unwrapped.step(action)
    assert env.unwrapped.game_state.history() == history and not env.step(first_legal(mask))[2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"opponent": "gredy"}, "Did you mean 'greedy'"),
        ({"opponent": ["random"] * 3, "players": 3}, "one for each of 2 seats"),
        ({"seat": 2}, "seat must be"),
        ({"reward": "dense"}, "reward must be"),
        ({"illegal": "skip"}, "illegal must be"),
        ({"player": 3}, "Did you mean 'players'"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        gymnasium.make(env_id("animouv"), **arguments)


def test_a_seat_that_never_moves_is_refused(monkeypatch):
    monkeypatch.setattr("cabriola.agents.gym.learner.MAX_IDLE_DEALS", 1)
    env = gymnasium.make(env_id("animouv"), players=4, seat=3, stall_limit=1)
    with pytest.raises(ValueError, match="before the learner's first decision"):
        env.reset(seed=0)


@pytest.mark.parametrize(
    ("choose", "cause"),
    [(lambda _, mask: mask.argmin(), "illegal action"), (lambda *_: "pass", "must be a whole number")],
)
def test_an_opponents_bad_action_is_blamed_on_it(name, choose, cause):
    env = gymnasium.make(env_id(name), seat=1, opponent=FunctionAgent(choose))
    with pytest.raises(ValueError, match=f"agent <lambda>.*{cause}"):
        env.reset(seed=0)


def test_it_renders_in_the_modes_that_are_installed(name):
    env, envs = (
        gymnasium.make(env_id(name), render_mode="ansi"),
        gymnasium.make_vec(env_id(name), 2, render_mode="ansi"),
    )
    seat = env.reset(seed=0)[1]["seat"]
    envs.reset(seed=0)
    assert env.render() == env.unwrapped.game_state.observation_string(seat) and len(set(envs.render())) == 2
    draws = importlib.util.find_spec("resvg_py") is not None
    assert env.metadata["render_modes"] == ["ansi", "rgb_array", "human"][: 3 if draws else 1]
    assert envs.metadata["render_modes"] == ["ansi", "rgb_array"][: 2 if draws else 1]


@pytest.mark.parametrize("limit", [None, 5])
@pytest.mark.parametrize("mode", [AutoresetMode.SAME_STEP, AutoresetMode.NEXT_STEP])
def test_the_native_vector_matches_gymnasiums_own(name, mode, limit):
    opponent = FunctionAgent(lambda _, mask: np.flatnonzero(mask)[-1])
    arguments = {"num_envs": 3, "players": 3, "seat": 1, "reward": "shaped", "opponent": opponent}
    arguments["max_episode_steps"] = limit
    native = gymnasium.make_vec(env_id(name), autoreset_mode=mode, threads=2, **arguments)
    stock = gymnasium.make_vec(
        env_id(name), vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **arguments
    )
    assert native.metadata["autoreset_mode"] == mode
    assert (native.observation_space, native.action_space) == (stock.observation_space, stock.action_space)
    result, episodes = native.reset(seed=7), np.zeros(3)
    np.testing.assert_equal(result, stock.reset(seed=7))
    while episodes.min() < 2:
        actions = first_legal(result[-1]["action_mask"])
        result, expected = native.step(actions), stock.step(actions)
        np.testing.assert_equal(
            list(result[-1].pop("final_obs", [])), list(expected[-1].pop("final_obs", []))
        )
        if mode == AutoresetMode.NEXT_STEP:  # The single environments leave an ended game's mask empty.
            expected[-1]["action_mask"][expected[2], 0] = 1
        np.testing.assert_equal(result, expected)
        episodes += result[2] | result[3]


def test_the_vectors_observation_wrappers_work():
    envs = NormalizeObservation(gymnasium.make_vec(env_id("animouv"), 4))
    _, info = envs.reset(seed=0)
    assert envs.step(first_legal(info["action_mask"]))[0].min() < 0


@pytest.mark.parametrize("seed", [[1], -1, 0.5])
def test_a_bad_seed_is_named(seed):
    with pytest.raises(ValueError, match="seed must be a whole number"):
        gymnasium.make(env_id("animouv")).reset(seed=seed)


def test_it_must_be_reset_first():
    env = gymnasium.make(env_id("animouv"), render_mode="ansi")
    for call in (lambda: env.step(0), env.render):
        with pytest.raises(gymnasium.error.ResetNeeded, match="call reset"):
            call()


def test_a_success_is_a_win_or_a_share_of_one():
    envs = gymnasium.make_vec(env_id("animouv"), 64, players=3, stall_limit=40)
    (_, info), ends = envs.reset(seed=0), set()
    for _ in range(60):
        masks = info["action_mask"]
        *_, ended, _, info = envs.step(np.where(masks, envs.np_random.random(masks.shape), -1).argmax(axis=1))
        ends |= set(zip(info["outcome"][ended].tolist(), info["is_success"][ended].tolist(), strict=True))
    assert ends == {(-0.5, False), (0, False), (0.25, True), (1, True)}


def test_gymnasiums_statistics_add_up_over_the_vector(name):
    arguments = {"opponent": FunctionAgent(lambda _, mask: mask.argmax()), "seat": 0, "reward": "shaped"}
    envs = RecordEpisodeStatistics(gymnasium.make_vec(env_id(name), 1, **arguments))
    _, info = envs.reset(seed=0)
    env = gymnasium.make(env_id(name), **arguments)
    for seed in (0, None, None):
        rewards = [step[1] for step in play(env, seed)[1:]]
        while "episode" not in (info := envs.step(first_legal(info["action_mask"]))[-1]):
            pass
        assert info["episode"]["l"][0] == len(rewards)
        assert info["episode"]["r"][0] == pytest.approx(sum(rewards), abs=1e-4)


@pytest.mark.parametrize("limit", [None, 5])
def test_a_vectors_masks_can_always_be_sampled_from(limit):
    envs = gymnasium.make_vec(env_id("goat_n_goat"), 8, illegal="raise", max_episode_steps=limit)
    assert envs.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP
    (_, info), episodes = envs.reset(seed=0), 0
    while episodes < 16:
        masks = info["action_mask"]
        assert masks.any(axis=1).all() and np.array_equal(masks, envs.action_masks())
        *_, terminated, truncated, info = envs.step(envs.action_space.sample(tuple(masks)))
        episodes += (terminated | truncated).sum()


def test_the_example(name, example):
    loops = example("gymnasium_loop")
    assert loops["play_one"](TITLES[name]) == -0.5  # One of three seats has lost.
    assert np.mean(loops["play_many"](TITLES[name], steps=150)) < -0.5
