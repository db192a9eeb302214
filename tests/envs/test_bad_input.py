"""Bad input gets a ValueError, and changes nothing."""

import copy
import pickle

import numpy as np
import pytest
from reference.playing import env_fingerprint, fingerprint, frozen, mid_game, positions, run
from reference.suite import started
from reference.variants import SMALLEST

from cabriola.envs import BatchEnv, aec_env, load_game, parallel_env


@pytest.fixture(params=["animouv", "goat_n_goat"])
def game(request):
    return load_game(request.param, players=3)


def spoiled(good, count):
    """Values that are not a whole number below `count`. Several turn into `good` if they are cast."""
    wrapping = [good - count, good + 2**16, good + 2**32, good + 2**64, np.uint64(2**64 - 1), 10**5000]
    fractional = [good + 0.5, float(good), np.float32(good), float("nan"), float("inf"), complex(good)]
    shaped = [[good], (good, good), np.array([good]), np.array([[good]]), {good}, {}]
    return [-1, count, *wrapping, *fractional, *shaped, True, False, np.True_, str(good), b"0", None]


def refuses(call, values, match=None):
    for value in values:
        with pytest.raises(ValueError, match=match):
            call(value)


def finished(game):
    *_, state = positions(game, seed=0, limit=10**6)
    return state


# State


def test_a_state_refuses_bad_actions(game):
    for state in (game.new_initial_state(), mid_game(game), finished(game)):
        before, mask = fingerprint(state), state.legal_actions_mask()
        malformed = spoiled(int(mask.argmax()), len(mask))
        refuses(state.apply_action, [*malformed, *np.flatnonzero(mask == 0).tolist()])
        refuses(state.action_to_string, malformed, "whole number")
        refuses(state.string_to_action, ["", "z9-z9", "play", "x" * 10**6, 3, None, b"pass"])
        assert fingerprint(state) == before


def test_numpy_integers_are_actions(game):
    for cast in (np.int16, np.int64, np.uint64, np.array):
        state = mid_game(game)
        state.apply_action(cast(action := state.legal_actions()[-1]))
        assert type(state.history()[-1]) is int and state.history()[-1] == action


def test_a_state_refuses_bad_seats_and_samplers(game):
    state = mid_game(game)
    before, seats = fingerprint(state), spoiled(1, 3)
    for method in ("observation_tensor", "observation_string", "information_state_string"):
        refuses(getattr(state, method), seats[:-1], "player")
        refuses(getattr(game.new_initial_state(), method), [None], "player")
    refuses(lambda seat: state.resample_from_infostate(seat, lambda: 0.5), seats[:-1], "player")
    refuses(
        lambda x: state.resample_from_infostate(0, lambda: x), [1, -0.1, float("nan"), "0", None], "sampler"
    )
    refuses(lambda s: s.chance_outcomes(), [state, finished(game)], "not a chance node")
    assert fingerprint(state) == before


def test_move_path_refuses_what_is_not_a_legal_move():
    game = load_game("animouv")
    state = mid_game(game)
    move = state.legal_actions()[0]
    refuses(lambda action: game.move_path(state, action), [0, *spoiled(move, 36 * 36)])
    others = [game.new_initial_state(), finished(game), mid_game(load_game("animouv", board=SMALLEST))]
    refuses(lambda other: game.move_path(other, [*other.legal_actions(), move][0]), others)


# Options


@pytest.mark.parametrize(
    ("name", "option", "values"),
    [
        ("animouv", "players", [1, 5, -2, 2.0, "2", True, None, [2], 10**5000]),
        ("animouv", "stall_limit", [0, 10_001, 1.5, True, None]),
        ("animouv", "observation", ["all", None, 1, ["full"]]),
        ("animouv", "board", [None, [], "#" * 12, ["####"] * 3, ["###"] * 4, ["####"] * 4, [1, 2, 3, 4]]),
        ("animouv", "board", [[*SMALLEST, "..."], [*SMALLEST, "..x."], [*SMALLEST, *["...."] * 5]]),
        ("animouv", "board", [[row + "....." for row in SMALLEST], ["###.", *SMALLEST[1:]]]),
        ("goat_n_goat", "players", [1, 6, 2.5, True]),
        ("goat_n_goat", "claim_margin", [-1, 2, True, 0.5]),
        ("goat_n_goat", "final_round", [1, "no", None]),
        ("goat_n_goat", "mountains", [[], [2], [10], [3] * 13, [3.0], [True], 3, "345", None, [[3]]]),
        ("goat_n_goat", "stall_limit", [100]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_option_is_named(name, option, values):
    refuses(lambda value: load_game(name, **{option: value}), values, option)


def test_a_misspelt_name_gets_a_hint():
    refuses(load_game, ["animov"], "Did you mean 'animouv'")
    refuses(load_game, [None, 3, ""], "unknown game")
    refuses(lambda key: load_game("animouv", **{key: 2}), ["player"], "Did you mean 'players'")


def test_a_game_does_not_share_its_options():
    mountains = [3, 4]
    game = load_game("goat_n_goat", mountains=mountains)
    mountains.append(5)
    game.get_parameters()["mountains"].append(6)
    assert game.get_parameters()["mountains"] == [3, 4] and pickle.loads(pickle.dumps(game)) == game


@pytest.mark.parametrize("setting", ["reward", "illegal", "render_mode"])
def test_a_bad_environment_setting_is_named(setting):
    refuses(lambda value: aec_env("animouv", **{setting: value}), ["other", 1, []], setting)


@pytest.mark.parametrize(
    ("setting", "values"),
    [
        ("num_envs", [0, -1, 262_145, 2.0, True, None]),
        ("threads", [0, 257, 1.5]),
        ("seed", [-1, 2**63, 0.5, "1", True, [1], [1, -1]]),
        ("reward", ["other", None]),
        ("copy", [0, "no", None]),
    ],
)
def test_a_bad_batch_setting_is_named(setting, values):
    refuses(lambda value: BatchEnv("animouv", **{"num_envs": 2, setting: value}), values, setting)


# PettingZoo


@pytest.mark.parametrize("illegal", ["forfeit", "raise"])
def test_an_aec_env_refuses_bad_input(game, illegal):
    env = aec_env(game, illegal=illegal, render_mode="ansi")
    early = [lambda: env.step(0), env.last, env.state, env.render, lambda: env.observe("player_0")]
    refuses(lambda call: call(), early, "reset")

    env.reset(seed=0)
    twin = copy.deepcopy(env)
    refuses(env.step, spoiled(env.game_state.legal_actions()[0], game.num_distinct_actions()), "whole number")
    refuses(env.observe, ["player_3", "player_-1", 0, None, ["player_0"]], "agents are")
    refuses(env.reset, [-1, 2**63, 0.5, "1", True], "seed")
    while not any(env.terminations.values()):
        action = env.game_state.legal_actions()[0]
        env.step(action), twin.step(action)
    refuses(env.step, [0])
    assert env_fingerprint(env) == env_fingerprint(twin)

    for _ in env.agent_iter():
        env.step(None)
    refuses(env.step, [None, 0], "reset")


def test_a_parallel_env_refuses_bad_input(game):
    env = parallel_env(game)
    refuses(env.step, [{"player_0": 0}], "reset")
    env.reset(seed=0)
    before, good = fingerprint(env.game_state), env.game_state.legal_actions()[0]
    refuses(env.step, [{}, {"player_1": good}, good, [good], None, {"player_0": -1}, {"player_0": 0.5}])
    assert fingerprint(env.game_state) == before


# BatchEnv


def assert_same_future(batch, twin):
    assert frozen(batch.current) == frozen(twin.current)
    assert [batch.state(i).history() for i in range(3)] == [twin.state(i).history() for i in range(3)]
    assert run(batch, 20) == run(twin, 20)


@pytest.fixture
def batch(game):
    """A batch in mid-game, which must turn out unchanged after the test."""
    batch = started(game, 3, threads=2)
    run(batch, 10)
    twin = copy.deepcopy(batch)
    yield batch
    assert_same_future(batch, twin)


def test_a_batch_must_be_reset_first(game):
    batch = BatchEnv(game, 2)
    calls = [
        lambda: batch.step([0, 0]),
        lambda: batch.observe(0),
        lambda: batch.state(0),
        lambda: batch.current,
    ]
    calls += [batch.random_actions, batch.snapshot, lambda: batch.reset(where=np.array([True, False]))]
    refuses(lambda call: call(), calls, "reset")


def test_one_bad_action_leaves_the_whole_batch_unchanged(batch):
    mask = batch.current.action_mask
    good = mask.argmax(axis=1)
    refuses(lambda last: batch.step([*good[:2].tolist(), last]), spoiled(int(good[2]), mask.shape[1]))
    refuses(lambda last: batch.step([*good[:2], last]), [mask[2].argmin(), -1, 2**40], "game 2 of the batch")
    shapes = [good[:2], np.tile(good, 2), good[:, None], good[None], good[0], [], None]
    refuses(batch.step, shapes, "shape")
    refuses(batch.step, [good.astype(kind) for kind in (float, bool, str, object)], "whole numbers")
    refuses(batch.step, [good.astype(np.uint64) + np.uint64(2**63)], "game 0 of the batch")


def test_a_saved_states_unknown_key_is_refused(game):
    text = '{"players": 4, ' + mid_game(game).serialize()[1:]
    refuses(game.deserialize_state, [text], "unknown key of a saved state 'players'")


def test_a_batch_refuses_bad_selections(batch):
    good = batch.current.action_mask.argmax(axis=1)
    wheres = [[0, 1, 1], [True], [[True] * 3], True, "abc"]
    refuses(lambda where: batch.step(good, where), wheres, "where")
    refuses(lambda where: batch.reset(0, where), wheres, "where")
    refuses(batch.reset, [-1, 2**63, 0.5, True, [1, 2], [1, 2, -3], [1, 2, 3.0], [1, 2, True]], "seed")
    refuses(batch.observe, [*spoiled(1, 3), [0, 1, 3], [0, 1, -1], [0, 1, True]])
    refuses(lambda games: batch.observe(0, games), [[3], [-1], [0.0], [True], [[0]], 0], "games")
    refuses(batch.state, spoiled(1, 3), "index")
    refuses(lambda ask: ask(0, final=True), [batch.state, batch.observe], "no game has finished")


def test_a_batch_refuses_edited_snapshots(batch, game):
    other = started(game, 3, seed=5)
    run(other, 4)
    good = other.snapshot()
    events, counts = good["events"], good["event_count"]
    edits = [
        *({key: value for key, value in good.items() if key != missing} for missing in good),
        *({**good, key: good[key][:-1]} for key in good),
        *({**good, key: good[key] + 0.5} for key in good),
        *({**good, "events": np.append(events[:-1], last)} for last in (32767, -32768, 2**16, -100)),
        {**good, "events": ~events},
        {**good, "reward": events},
        {**good, "header": np.frombuffer(b'{"seed": 1, ' + good["header"].tobytes()[1:], np.uint8)},
        {**good, "events": events[::-1]},
        {**good, "event_count": counts + np.array([1, -1, 0])},
        {**good, "event_count": -counts},
        {**good, "event_count": counts + 2**30},
        {**good, "event_count": counts * 0, "events": events[:0]},
        started(game, 2).snapshot(),
        started(load_game(game.name, players=2), 3).snapshot(),
        None,
        [],
    ]
    refuses(batch.restore, edits, "snapshot")
