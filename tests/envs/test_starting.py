import numpy as np
import pytest
from reference.playing import fingerprint, frozen, mid_game, positions

from cabriola.envs import BatchEnv, aec_env, load_game, parallel_env


def finished(game):
    *_, state = positions(game, 0, limit=10**6)
    return state


@pytest.mark.parametrize("view", [aec_env, parallel_env])
def test_an_environment_starts_from_a_copy(name, view):
    state = mid_game(load_game(name, players=3))
    env, before, mover = view(name, players=3), fingerprint(state), f"player_{state.current_player()}"
    env.reset(seed=0, options={"state": state})
    assert fingerprint(env.game_state) == before
    action = state.legal_actions()[0]
    env.step(action if view is aec_env else {mover: action})
    assert fingerprint(state) == before and env.game_state.history()[state.move_number()] == action
    env.reset(options={"state": None})
    assert env.game_state.is_initial_non_chance_state()


def test_a_chance_node_is_resolved_by_the_seed(name):
    game = load_game(name)
    start, env, batch = game.new_initial_state().child(3), aec_env(game), BatchEnv(game, 2)
    env.reset(seed=7, options={"state": start})
    batch.reset(seed=[7, 8], states=start)
    assert env.game_state.history() == batch.state(0).history() != batch.state(1).history()
    assert batch.state(1).history()[0] == 3 and start.history() == [3]


def test_a_batch_takes_a_state_for_each_game(name):
    game = load_game(name, **({"stall_limit": 1000} if name == "animouv" else {}))
    long = [state.clone() for state in positions(game, 1, limit=600) if state.is_player_node()][-1]
    states, batch, plain = [mid_game(game), None, long], BatchEnv(game, 3), BatchEnv(game, 3)
    step = batch.reset(states=states)
    assert (step.observation[1] == plain.reset().observation[1]).all()
    for row in (0, 2):
        assert fingerprint(batch.state(row)) == fingerprint(states[row])
        assert (step.observation[row] == states[row].observation_tensor()).all()
        assert (step.action_mask[row] == states[row].legal_actions_mask()).all()
    plain.restore(batch.snapshot())
    for _ in range(300):
        assert frozen(batch.step(batch.random_actions())) == frozen(plain.step(plain.random_actions()))

    others = batch.state(0).history(), batch.state(2).history()
    batch.reset(where=np.array([False, True, False]), states=long)
    assert [batch.state(row).history() for row in range(3)] == [others[0], long.history(), others[1]]


def test_a_bad_state_is_refused_and_changes_nothing(name):
    game, other = load_game(name), "animouv" if name == "goat_n_goat" else "goat_n_goat"
    env, batch = aec_env(game), BatchEnv(game, 2)
    env.reset(seed=0)
    batch.reset()
    before = fingerprint(env.game_state), {key: value.tobytes() for key, value in batch.snapshot().items()}
    for bad, message in [
        (mid_game(load_game(other)), f"the state is of {other}"),
        (mid_game(load_game(name, players=3)), "players=3"),
        (finished(game), "finished game"),
        (mid_game(game).serialize(), "from a State"),
    ]:
        with pytest.raises(ValueError, match=message):
            env.reset(seed=1, options={"state": bad})
        with pytest.raises(ValueError, match=message):
            batch.reset(seed=1, states=[mid_game(game), bad])
    with pytest.raises(ValueError, match="one state for each of 2 games, not 1"):
        batch.reset(states=[mid_game(game)])
    assert fingerprint(env.game_state) == before[0]
    assert {key: value.tobytes() for key, value in batch.snapshot().items()} == before[1]


def test_a_state_that_chance_ends_is_refused():
    game = load_game("goat_n_goat")
    last_draw = [state.clone() for state in positions(game, 0, limit=10**6)][-2]
    with pytest.raises(ValueError, match="ends before anybody moves"):
        aec_env(game).reset(options={"state": last_draw})


@pytest.mark.parametrize("key", ["State", "states", "stat", "start", "initial_state", "sate"])
def test_a_slip_for_state_is_refused(key):
    with pytest.raises(ValueError, match="Did you mean 'state'"):
        aec_env("goat_n_goat").reset(options={key: 1})


def test_a_state_under_any_other_key_is_refused_and_other_keys_pass():
    env = aec_env("goat_n_goat")
    env.reset(options={"options": 1, "task": 2, 3: 4})
    for options in ({"position": env.game_state}, env.game_state):
        with pytest.raises(ValueError, match="'state'"):
            env.reset(options=options)
