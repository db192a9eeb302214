"""The same words work in every view of a game."""

import copy
import importlib.util
import pickle

import gymnasium
import numpy as np
import pytest
from agents.gym.test_env import Witness, env_id
from own_games.pokers import KuhnPoker, LeducPoker
from reference.networks import opinionated
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecMonitor

from cabriola.agents import Agent, FunctionAgent, load_agent, save_checkpoint
from cabriola.agents.sb3 import LearnerVecEnv, LegalMovePolicy, SB3Agent
from cabriola.envs import BatchEnv, aec_env, load_game, parallel_env
from cabriola.envs.aec import forfeit_rewards
from cabriola.envs.checks import brief
from cabriola.envs.drawing import to_rgb

INFO_KEYS = {"action_mask", "seat", "outcome", "is_success", "forfeit"}
COPIERS = [copy.copy, copy.deepcopy, lambda original: pickle.loads(pickle.dumps(original))]


def by_id(make, game, *arguments, **keywords):
    if isinstance(game, str):
        return make(env_id(game), *arguments, **keywords)
    return make(env_id("animouv"), *arguments, game=game, **keywords)


class Aec:
    """Each view behind the same calls. `move` plays the first legal action, and returns what followed."""

    make = staticmethod(aec_env)

    @staticmethod
    def reset(env, seed):
        env.reset(seed=seed)

    @staticmethod
    def move(env):
        env.step(env.last()[0]["action_mask"].argmax())
        seen = env.last()[:3]
        if seen[2]:
            env.reset()
        return seen


class Parallel(Aec):
    make = staticmethod(parallel_env)

    @staticmethod
    def move(env):
        result = env.step(dict.fromkeys(env.agents, env.game_state.legal_actions()[0]))
        if not env.agents:
            env.reset()
        return result


class Batch(Aec):
    @staticmethod
    def make(game, **keywords):
        return BatchEnv(game, 2, **keywords)

    @staticmethod
    def move(env):
        return env.step(env.current.action_mask.argmax(axis=1))


class Single(Aec):
    """`step` gives the first game's reward, whether it ended, and the info of that step."""

    @staticmethod
    def make(game, **keywords):
        return by_id(gymnasium.make, game, **keywords)

    @staticmethod
    def masks(env):
        return env.unwrapped.action_masks()

    @staticmethod
    def step(env, actions):
        _, reward, terminated, truncated, info = env.step(actions)
        if terminated or truncated:
            env.reset()
        return reward, terminated or truncated, info

    @classmethod
    def move(cls, env):
        return cls.step(env, cls.masks(env).argmax(axis=-1)), cls.masks(env)

    @classmethod
    def finish(cls, env):
        steps = [cls.move(env)[0]]
        while not steps[-1][1]:
            steps.append(cls.move(env)[0])
        return steps

    @staticmethod
    def set(env, name, value):
        env.set_wrapper_attr(name, value)

    @staticmethod
    def get(env, name):
        return env.get_wrapper_attr(name)


class Vector(Single):
    @staticmethod
    def make(game, **keywords):
        return by_id(gymnasium.make_vec, game, 2, autoreset_mode="SameStep", **keywords)

    @staticmethod
    def step(env, actions):
        _, rewards, terminated, truncated, info = env.step(actions)
        ended = terminated[0] or truncated[0]
        info = info["final_info"] if ended else info
        return rewards[0], ended, {key: info[key][0] for key in info if not key.startswith(("_", "final_"))}

    @staticmethod
    def set(env, name, value):
        env.set_attr(name, [value] * 2)

    @staticmethod
    def get(env, name):
        return env.get_attr(name)[1]


class Sb3(Vector):
    @staticmethod
    def make(game, **keywords):
        return LearnerVecEnv(game, 2, **keywords)

    @staticmethod
    def reset(env, seed):
        env.seed(seed)
        env.reset()

    @staticmethod
    def step(env, actions):
        _, rewards, ended, (info, _) = env.step(actions)
        sb3s_own = {"terminal_observation", "TimeLimit.truncated"}
        return rewards[0], ended[0], {key: info[key] for key in info.keys() - sb3s_own}

    @staticmethod
    def set(env, name, value):
        env.set_attr(name, value)


class Policy:
    @staticmethod
    def make(game, **keywords):
        env = LearnerVecEnv(game, 2, players=3, observation="basic")
        return MaskablePPO(LegalMovePolicy, env, policy_kwargs={"game": game, **keywords}).policy.network


class ModelAgent:
    @staticmethod
    def make(game, **keywords):
        env = LearnerVecEnv(game, 2, players=3, observation="basic")
        return SB3Agent(MaskablePPO("MlpPolicy", env, policy_kwargs={"net_arch": [2]}), game, **keywords)


LEARNERS = [Single, Vector, Sb3]
ENVS = [Aec, Parallel, Batch, *LEARNERS]
every_view = pytest.mark.parametrize("view", [*ENVS, Policy, ModelAgent])
every_env = pytest.mark.parametrize("view", ENVS)
every_learner = pytest.mark.parametrize("view", LEARNERS)


def started(view, game, seed=0, **keywords):
    env = view.make(game, **keywords)
    view.reset(env, seed)
    return env


def moves(view, env, count=40):
    return [view.move(env) for _ in range(count)]


@every_view
def test_a_game_is_a_name_or_an_object_with_options_to_change(view, name):
    wanted = load_game(name, players=3, observation="basic")
    assert view.make(name, players=3, observation="basic").game == wanted
    assert view.make(load_game(name, players=3), observation="basic").game == wanted
    with pytest.raises(ValueError, match=f"unknown {name} option 'player'. Did you mean 'players'"):
        view.make(name, player=3)
    with pytest.raises(ValueError, match="does not support the keyword 'frameskip'") as refusal:
        view.make(name, frameskip=4)
    assert "unknown" not in str(refusal.value)


@every_env
@pytest.mark.filterwarnings("ignore:.*possible render_modes")
def test_the_environments_share_their_keywords(view, name):
    env = started(view, name, reward="score", illegal="raise", render_mode=None)
    with pytest.raises(AssertionError):  # The reward was not ignored.
        np.testing.assert_equal(moves(view, env, 150), moves(view, started(view, name, reward="shaped"), 150))
    with pytest.raises(ValueError, match=r"keyword 'rewards'\. Did you mean 'reward'"):
        view.make(name, rewards="score")
    with pytest.raises(ValueError, match="render_mode"):
        view.make(name, render_mode="film")


@pytest.mark.parametrize(
    ("view", "keyword", "advice"),
    [
        (Aec, "opponent", "aec_env does not .* views with one learner"),
        (Parallel, "max_cycles", "parallel_env does not .* its own rules"),
        (Single, "seed", "Give the seed to reset"),
        (Sb3, "autoreset_mode", "Only gymnasium.make_vec"),
    ],
)
def test_another_views_keyword_gets_advice(view, keyword, advice):
    with pytest.raises(ValueError, match=advice):
        view.make("animouv", **{keyword: 1})


@pytest.mark.parametrize("number", [2**63, 10**400, -(10**5000), float("inf")], ids=brief)
def test_an_absurd_number_is_refused_by_name(number):
    settings = {Batch: ["seed", "threads"], Single: ["seat"], Policy: ["network"]}
    settings |= {view: ["seat", "threads", "max_episode_steps"] for view in (Vector, Sb3)}
    for view, keys in settings.items():
        for key in keys:
            with pytest.raises(ValueError, match=f"{key} must be"):
                view.make("goat_n_goat", **{key: number})
    for view in ENVS:
        with pytest.raises(ValueError, match="seed must be"):
            view.reset(view.make("goat_n_goat"), number)


@every_env
def test_copies_carry_on_alike_and_apart(view, name):
    env = started(view, name, reward="shaped", players=3)
    moves(view, env, 10)
    twins = [copier(env) for copier in COPIERS]
    expected = moves(view, env, 70)
    for twin in twins:
        np.testing.assert_equal(moves(view, twin, 70), expected)


@every_learner
def test_the_info_is_the_same(view, name):
    keywords = {"opponent": FunctionAgent(lambda _, mask: mask.argmax()), "seat": 1, "players": 3}
    steps = view.finish(started(view, name, **keywords))
    assert all(info.keys() == INFO_KEYS for _, _, info in steps)
    np.testing.assert_equal(steps, Single.finish(started(Single, name, **keywords)))
    assert not any(info["is_success"] or not info["action_mask"].any() for _, _, info in steps[:-1])


@every_learner
def test_max_episode_steps_cuts_a_game_short(view, name):
    env = started(view, name, max_episode_steps=3)
    assert [step[1] for step, _ in moves(view, env, 6)] == [False, False, True] * 2


@pytest.mark.parametrize("view", [Batch, Vector])
def test_a_game_without_a_seed_carries_its_stream_on(view, name):
    def first_observations(*seeds):
        env = view.make(name, **({"seat": 0} if view is Vector else {}))
        return [env.reset(seed=seed)[0] for seed in seeds]

    first, mixed = first_observations([5, 6], [None, 1])
    assert np.array_equal(mixed[0], first_observations([5, 6], None)[1][0])
    assert np.array_equal(mixed[1], first_observations([0, 1])[0][1])
    assert not np.array_equal(mixed[0], first[0])
    np.testing.assert_equal(first_observations([5, 6], [None, None]), first_observations([5, 6], None))


@every_env
def test_what_a_step_hands_out_stays_as_it_was(view):
    env = started(view, "goat_n_goat")
    kept = [(result, copy.deepcopy(result)) for result in (view.move(env) for _ in range(80))]
    np.testing.assert_equal(*zip(*kept, strict=True))


@pytest.mark.parametrize("view", [Aec, Parallel, *LEARNERS])
@pytest.mark.parametrize("setting", ["stall_limit", "reward"])
def test_reset_refuses_options_that_it_would_ignore(view, setting):
    env = view.make("animouv")
    give = env.set_options if view is Sb3 else env.reset
    give(options={"of_a_wrapper": 1})
    with pytest.raises(ValueError, match=f"cannot change {setting}"):
        give(options={setting: 5})


@every_learner
@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_a_learners_picture_shows_its_own_seat(view, name, mode):
    one = Single.make(name, players=3, seat=1)
    env = view.make(name, players=3, seat=1, render_mode=mode)
    one.opponent = env.opponent = FunctionAgent(lambda _, mask: mask.argmax())
    one.reset(seed=0), view.reset(env, 0)
    state = one.unwrapped.game_state
    own, table = (
        (state.observation_string(1), str(state)) if mode == "ansi" else (to_rgb(state, 1), to_rgb(state))
    )
    shown = env.render() if view is Single else env.render()[0] if view is Vector else env.get_images()[0]
    assert np.array_equal(shown, own) and not np.array_equal(own, table)


# Settings that change while the games run


@every_learner
def test_a_changed_setting_plays_as_one_given_at_the_start(view, name):
    settings = {"opponent": ["greedy", "random"], "seat": 2, "reward": "shaped", "illegal": "raise"}
    env = started(view, name, players=3)
    for setting, value in settings.items():
        view.set(env, setting, value)
        assert view.get(env, setting) == getattr(env, setting) == value
    view.reset(env, 1)
    np.testing.assert_equal(moves(view, env), moves(view, started(view, name, 1, players=3, **settings)))
    with pytest.raises(ValueError, match="illegal action"):
        view.step(env, view.masks(env).argmin(axis=-1))


@every_learner
def test_an_opponent_takes_over_at_once_and_a_seat_in_the_next_game(view):
    env, witness = started(view, "goat_n_goat", seat=0), Witness()
    env.opponent, env.seat = witness, 1
    assert {info["seat"] for _, _, info in view.finish(env)} == {0} and 1 in witness.seats
    assert view.move(env)[0][2]["seat"] == 1


@every_learner
def test_an_opponent_that_is_set_by_name_follows_the_seed(view):
    def play():
        env = started(view, "goat_n_goat", opponent="greedy")
        view.set(env, "opponent", "random")
        return moves(view, env)

    np.testing.assert_equal(play(), play())


@every_learner
@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("opponent", "gredy", "Did you mean 'greedy'"),
        ("oponent", "greedy", "Did you mean 'opponent'"),
        ("seat", 2, "seat must be"),
        ("reward", "dense", "reward must be"),
        ("illegal", None, "illegal must be"),
        *((fixed, 3, f"{fixed} is fixed") for fixed in ("players", "stall_limit", "game", "render_mode")),
    ],
)
def test_a_change_that_cannot_work_is_refused(view, setting, value, cause):
    env = view.make("animouv")
    with pytest.raises(ValueError, match=cause):
        view.set(env, setting, value)
    assert (env.opponent, env.seat, env.reward, env.illegal) == ("random", None, "outcome", "forfeit")


def test_the_games_of_a_vector_may_differ_in_opponent_and_seat():
    for view in (Vector, Sb3):
        env, witnesses = view.make("goat_n_goat"), (Witness(), Witness())
        if view is Vector:
            env.set_attr("opponent", witnesses), env.set_attr("seat", [1, 0])
        else:
            wrapped = VecMonitor(env)
            wrapped.set_attr("opponent", witnesses[0]), wrapped.set_attr("opponent", witnesses[1], -1)
            wrapped.set_attr("seat", 1, [0]), wrapped.env_method("set_wrapper_attr", "seat", 0, indices=1)
        view.reset(env, 0), moves(view, env, 10)
        assert [witness.seats for witness in witnesses] == [{0}, {1}]
        assert tuple(env.get_attr("opponent")) == env.opponent == witnesses
        with pytest.raises(ValueError, match="set it for all at once"):
            env.set_attr("reward", *([["score", "shaped"]] if view is Vector else ["score", [0]]))


def test_a_setting_reaches_the_environment_through_wrappers():
    env, stock = gymnasium.wrappers.TimeLimit(Single.make("animouv"), 5), make_vec_env(env_id("animouv"))
    env.set_wrapper_attr("seat", 1), stock.env_method("set_wrapper_attr", "seat", 1)
    stock.reset()
    assert env.reset()[1]["seat"] == stock.reset_infos[0]["seat"] == 1
    assert env.unwrapped.seat == stock.envs[0].unwrapped.seat == 1


class CountsItsMoves(Agent):
    def remember(self, memory, state):
        return (memory or 0) + 1

    def act(self, state):
        legal = state.legal_actions()
        return legal[self.memory(state) % len(legal)]


class ReadsTheHistory(CountsItsMoves):
    def memory(self, state):
        past, count = state.game.new_initial_state(), 1
        for action in state.history():
            count += past.current_player() == state.current_player()
            past.apply_action(action)
        return count


@every_learner
def test_an_opponent_has_one_memory_for_each_game_and_seat(view):
    found, expected = (
        started(view, "animouv", players=3, stall_limit=12, opponent=opponent)
        for opponent in (CountsItsMoves(), ReadsTheHistory())
    )
    for _ in range(3):
        np.testing.assert_equal(view.finish(found), view.finish(expected))
        found = copy.copy(found)


class StartsAfresh(Agent):
    """Loads its checkpoint for each move, so that no memory is left over from another game or seat."""

    def __init__(self, spec):
        super().__init__()
        self.spec = spec

    def act(self, state):
        return load_agent(self.spec, state.game).act(state)


@every_learner
def test_a_recurrent_checkpoint_is_an_opponent_with_its_memory(view, tmp_path):
    game, path = load_game("animouv", players=3, stall_limit=12), tmp_path / "recurrent.safetensors"
    save_checkpoint(path, opinionated(game, {"name": "recurrent", "hidden": [8]}), game)
    spec = f"{path}:temperature=0"
    agent = load_agent(spec, game)

    @FunctionAgent
    def forgetful(seen, mask):
        moves = agent.model.list_moves(seen[None], mask[None])
        return moves.action[agent.infer(moves)[0].argmax()]

    found, expected, without_memory = (
        moves(view, started(view, game, opponent=opponent), 20)
        for opponent in (spec, StartsAfresh(spec), forgetful)
    )
    assert sum(ended for (_, ended, _), _ in found) >= 2
    np.testing.assert_equal(found, expected)
    with pytest.raises(AssertionError):
        np.testing.assert_equal(found, without_memory)


# Games that pay their own returns


class Rake(KuhnPoker):
    """Its bounds promise nothing about the sum of the returns."""

    def min_utility(self):
        return -5.0

    def utility_sum(self):
        return None


@every_learner
def test_the_outcome_is_the_games_own_return(view):
    env = started(view, KuhnPoker(), seat=0, opponent=FunctionAgent(lambda *_: 1))
    bet = np.ones(view.masks(env).shape[:-1], int)
    ends = [view.step(env, bet) for _ in range(20)]  # Both bet, so the higher card wins two chips.
    found = {(float(reward), info["outcome"], bool(info["is_success"])) for reward, _, info in ends}
    assert found == {(2, 2, True), (-2, -2, False)}


@pytest.mark.filterwarnings("ignore:.*forfeits")
@pytest.mark.parametrize("view", [Aec, *LEARNERS])
def test_a_forfeit_costs_the_games_lowest_return(view):
    env = started(view, LeducPoker(), **({} if view is Aec else {"seat": 0}))
    if view is Aec:
        env.step(0)  # A fold, with no bet to face.
        assert list(env.rewards.values()) == [-13, 13]
    else:
        reward, ended, info = view.step(env, view.masks(env).argmin(axis=-1))
        assert (reward, ended, info["outcome"], info["is_success"]) == (-13, True, -13, False)


@pytest.mark.filterwarnings("ignore:.*forfeits")
@every_learner
def test_a_learners_forfeit_differs_from_a_lost_game(view):
    env = started(view, "goat_n_goat", opponent="greedy")
    steps = view.finish(env)
    assert steps[-1][2]["outcome"] == -1 and not any(info["forfeit"] for _, _, info in steps)
    assert view.step(env, view.masks(env).argmin(axis=-1))[2]["forfeit"]
    assert not view.move(env)[0][2]["forfeit"]


@pytest.mark.filterwarnings("ignore:.*forfeits")
def test_pettingzoos_infos_name_the_seat_that_forfeits():
    turns, parallel = started(Aec, "animouv"), parallel_env("animouv")
    nobody = {agent: {"forfeit": False} for agent in turns.agents}
    expected, kept = nobody | {turns.agent_selection: {"forfeit": True}}, turns.last()[4]
    assert turns.infos == parallel.reset(seed=0)[1] == nobody
    illegal = turns.last()[0]["action_mask"].argmin()
    turns.step(illegal)
    assert turns.infos == parallel.step(dict.fromkeys(parallel.agents, illegal))[4] == expected
    assert not kept["forfeit"] and parallel.reset()[1] == nobody


def test_a_forfeit_keeps_the_others_within_the_games_bounds():
    assert forfeit_rewards(Rake(), "outcome", offender=1) == [2, -5]


# Stable-Baselines3's make_vec_env, which asks for pictures unbidden


def test_make_vec_env_does_without_the_render_extra(monkeypatch):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "PIL" else find_spec(name))
    assert make_vec_env(env_id("animouv"), 2).render_mode is None
    with pytest.raises(ImportError, match=r"\[render\]"):
        make_vec_env(env_id("animouv"), env_kwargs={"render_mode": "rgb_array"})


def test_make_vec_env_does_without_a_picture():
    assert make_vec_env(env_id("animouv"), env_kwargs={"game": KuhnPoker()}).render_mode is None
