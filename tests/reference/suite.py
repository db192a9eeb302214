"""The tests that every game must pass.

class TestMyGame(GameSuite):
    @pytest.fixture
    def game(self):
        return load_game("my_game")

    def check_conservation(self, game, observations): ...
"""

import copy
import io
import pickle
import random
import warnings

import numpy as np
import pytest

from cabriola.envs import BatchEnv, aec_env, parallel_env
from reference.invariants import Auditor
from reference.playing import (
    env_fingerprint,
    fingerprint,
    frozen,
    mid_game,
    positions,
    random_legal,
    replayed,
    run,
    view,
)

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # About its own example games.
    from pettingzoo.test import api_test, parallel_api_test, seed_test

REWARDS = ["outcome", "score", "shaped"]
COPIERS = [copy.deepcopy, lambda original: pickle.loads(pickle.dumps(original))]


def started(game, num_envs, **arguments):
    batch = BatchEnv(game, num_envs, **arguments)
    batch.reset()
    return batch


def illegal_action(env):
    """An action that the mover's mask forbids."""
    mask = env.last()[0]["action_mask"]
    if mask.all():
        pytest.skip("every action is legal at the first decision")
    return mask.argmin()


class GameSuite:
    """A subclass gives a `game` fixture, whose random games should last some hundreds of moves at most."""

    def check_conservation(self, game, observations):
        """Assert that no piece is lost or doubled, from a batch of observations of dealt positions."""
        raise NotImplementedError

    # Invariants

    @pytest.mark.parametrize("reward", REWARDS)
    def test_invariants_hold_through_whole_games(self, game, reward):
        batch = started(game, 16, reward=reward)
        auditor = Auditor(batch, self.check_conservation)
        while auditor.finished < 16:
            auditor.check(batch.step(batch.random_actions()))

    def test_every_node_is_well_formed_for_every_seat(self, game):
        for state in positions(game, seed=1, limit=10**6):
            legal = state.legal_actions()
            assert legal == sorted(set(legal)) == np.flatnonzero(state.legal_actions_mask()).tolist()
            assert bool(legal) != state.is_terminal()
            if state.is_chance_node():
                outcomes, odds = zip(*state.chance_outcomes(), strict=True)
                assert list(outcomes) == legal and min(odds) > 0 and sum(odds) == pytest.approx(1)
            for action in legal[:1] + legal[-1:]:
                assert state.string_to_action(state.action_to_string(action)) == action
            assert state.is_terminal() or not any(state.returns())
            for seat in range(game.num_players()):
                seen = state.observation_tensor(seat)
                assert seen.dtype == np.float32 and list(seen.shape) == game.observation_tensor_shape()
                assert seen.min() >= 0 and seen.max() <= 1
        assert state.is_terminal() and game.utility_sum() in (None, pytest.approx(sum(state.returns())))

    def test_resampling_keeps_the_view_and_gives_a_true_history(self, game):
        if game.rules.redeal is None:
            pytest.skip("the game has no redeal")
        sampler = random.Random(0).random
        for node, state in enumerate(positions(game, seed=2, limit=300)):
            if node % 7 == 0 or node < 7 or state.is_terminal():
                seat, before = node % game.num_players(), fingerprint(state)
                other = state.resample_from_infostate(seat, sampler)
                assert view(other, seat) == view(state, seat)
                assert fingerprint(other) == fingerprint(replayed(game, other.history()))
                assert fingerprint(state) == before

    # The views agree

    @pytest.mark.parametrize("reward", REWARDS)
    def test_state_batch_and_aec_agree(self, game, reward):
        env, batch = aec_env(game, reward=reward), BatchEnv(game, 1, reward=reward)
        env.reset(seed=7)
        step, state = batch.reset(seed=[7]), game.new_initial_state()
        owed = np.zeros(game.num_players())
        while True:
            history = batch.state(0, final=bool(step.done[0])).history()
            assert history == env.game_state.history()
            for action in history[len(state.history()) :]:
                state.apply_action(action)
            if step.done[0]:
                break
            seat, (seen, paid, *_) = state.current_player(), env.last()
            assert env.agent_selection == f"player_{seat}" and step.player[0] == seat
            assert seen["observation"].tobytes() == step.observation.tobytes()
            assert seen["observation"].tobytes() == state.observation_tensor().tobytes()
            assert seen["action_mask"].tobytes() == step.action_mask.tobytes()
            assert seen["action_mask"].tobytes() == state.legal_actions_mask().tobytes()
            assert abs(paid - owed[seat]) < 1e-4
            actions = batch.random_actions()
            env.step(actions[0])
            step = batch.step(actions)
            assert np.abs(step.reward[0] - list(env.rewards.values())).max() < 1e-5
            owed[seat] = 0
            owed += step.reward[0]

        assert step.returns[0].tolist() == state.returns() and step.scores[0].tolist() == state.scores()
        assert fingerprint(batch.state(0, final=True)) == fingerprint(state)
        assert all(env.terminations.values()) and not any(env.truncations.values())
        for agent in env.agent_iter():
            seat, (seen, paid, *_) = env.possible_agents.index(agent), env.last()
            assert np.array_equal(seen["observation"], batch.observe(seat, final=True)[0])
            assert not seen["action_mask"].any() and abs(paid - owed[seat]) < 1e-4
            env.step(None)
        env.reset()
        assert env.game_state.history() == batch.state(0).history()

    # Copies

    def test_copies_of_a_state_continue_identically(self, game):
        saved = lambda state: game.deserialize_state(state.serialize())  # noqa: E731
        for copier in [lambda state: state.clone(), copy.copy, saved, *COPIERS]:
            state, rng = mid_game(game), random.Random(0)
            before, twin, untouched = fingerprint(state), copier(state), copier(state)
            while not state.is_terminal():
                action = rng.choice(state.legal_actions())
                state.apply_action(action)
                twin.apply_action(action)
            assert fingerprint(twin) == fingerprint(state) == fingerprint(copier(state))
            assert fingerprint(untouched) == before

    def test_copies_of_an_aec_env_continue_identically(self, game):
        def play(env, moves):
            rng, log = random.Random(0), []
            for _ in range(moves):
                env.step(random_legal(env, rng))
                log.append((env.game_state.history(), env.rewards, env.last()[1]))
                if any(env.terminations.values()):
                    env.reset()
            return log, env_fingerprint(env)

        env = aec_env(game, reward="shaped")
        env.reset(seed=3)
        play(env, 20)
        twins = [copier(env) for copier in COPIERS]
        expected = play(env, 120)
        assert all(play(twin, 120) == expected for twin in twins)

    def test_copies_of_a_batch_continue_identically(self, game):
        batch = started(game, 4, reward="shaped")
        run(batch, 30)
        twins = [copier(batch) for copier in COPIERS]
        assert all(frozen(twin.current) == frozen(batch.current) for twin in twins)
        expected = run(batch, 150)
        assert all(run(twin, 150) == expected for twin in twins)

    def test_a_snapshot_continues_identically_from_a_file(self, game):
        def future(batch):  # A snapshot holds no finished games, so `returns` and `scores` are left out.
            return [step[:5] for step in run(batch, 150)], [batch.state(i).history() for i in range(4)]

        batch, file = started(game, 4, reward="score"), io.BytesIO()
        run(batch, 30)
        snapshot, shown = batch.snapshot(), frozen(batch.current)[:3]
        np.savez(file, **snapshot)
        expected = future(batch)
        fresh = BatchEnv(game, 4, seed=99, reward="score")
        for target, source in [(batch, snapshot), (fresh, np.load(io.BytesIO(file.getvalue())))]:
            assert frozen(target.restore(source))[:3] == shown
            assert future(target) == expected

    # BatchEnv

    def test_results_depend_on_the_seed_and_not_on_threads(self, game):
        expected = run(started(game, 7, seed=1), 150)
        assert run(started(game, 7, seed=1, threads=3), 150) == expected
        assert run(started(game, 7, seed=2), 150) != expected

    def test_a_game_depends_on_its_own_seed_alone(self, game):
        crowd, alone = BatchEnv(game, 3), BatchEnv(game, 1, seed=5)
        crowd.reset(seed=[11, 12, 13])
        alone.reset(seed=[12])
        for _ in range(60):
            actions = crowd.random_actions()
            crowd.random_actions()  # Drawing more actions must not move the deals.
            crowd.step(actions)
            alone.step(actions[1:2])
            assert crowd.state(1).history() == alone.state(0).history()
        assert crowd.state(0).history() != crowd.state(1).history()

    def test_where_leaves_the_other_games_alone(self, game):
        batch, whole = started(game, 4, reward="shaped"), started(game, 4, reward="shaped")
        run(batch, 10), run(whole, 10)
        where = np.array([True, False, False, True])
        resting = [fingerprint(batch.state(i)) for i in (1, 2)], frozen(a[~where] for a in batch.current[:3])
        for _ in range(60):
            actions = whole.random_actions()
            step, expected = batch.step(np.where(where, actions, -1), where), whole.step(actions)
            assert frozen(a[where] for a in step) == frozen(a[where] for a in expected)
            assert not step.reward[~where].any() and not step.done[~where].any()
        step, expected = batch.reset([5, 6, 7, 8], where), whole.reset([5, 6, 7, 8])
        assert frozen(a[where] for a in step[:5]) == frozen(a[where] for a in expected[:5])
        assert ([fingerprint(batch.state(i)) for i in (1, 2)], frozen(a[~where] for a in step[:3])) == resting

    def test_observe_and_state_show_any_game_to_any_seat(self, game):
        batch = started(game, 5)
        run(batch, 25)
        assert np.array_equal(batch.observe(batch.current.player), batch.current.observation)
        games, seats = [4, 0, 4], [0, 1, game.num_players() - 1]
        expected = [batch.state(i).observation_tensor(seat) for i, seat in zip(games, seats, strict=True)]
        assert np.array_equal(batch.observe(seats, games), expected)
        state = batch.state(2)
        before = fingerprint(state)
        assert before == fingerprint(replayed(game, state.history()))
        state.apply_action(state.legal_actions()[0])
        assert fingerprint(batch.state(2)) == before
        assert not any(array.flags.writeable for array in batch.current)

    @pytest.mark.parametrize("copier", [lambda batch: batch, *COPIERS])
    def test_what_a_batch_hands_out_stays_as_it_was(self, game, copier):
        batch = copier(started(game, 4, reward="shaped"))
        steps = [batch.restore(batch.snapshot()), batch.reset(), batch.step(batch.random_actions())]
        kept = [*steps, batch.current, batch.histories, [batch.records], batch.snapshot().values()]
        before = list(map(frozen, kept))
        run(batch, 5), batch.reset()
        assert list(map(frozen, kept)) == before

        step = batch.step(batch.random_actions())
        expected = frozen(step)
        for array in step:
            array[...] = 0
        assert frozen(batch.current) == expected

    @pytest.mark.parametrize("copier", [lambda batch: batch, *COPIERS])
    def test_without_copies_a_batch_shows_the_same_in_read_only_views(self, game, copier):
        batch = copier(started(game, 4, copy=False))
        first = batch.current
        assert run(batch, 20) == run(started(game, 4), 20)
        step = batch.step(batch.random_actions())
        assert all(map(np.shares_memory, first, step)) and not any(array.flags.writeable for array in step)

    # PettingZoo

    @pytest.mark.filterwarnings("error")
    def test_pettingzoo_checkers_pass_without_warnings(self, game):
        api_test(aec_env(game, render_mode="ansi"), num_cycles=30)
        seed_test(lambda: aec_env(game), num_cycles=30)
        parallel_api_test(parallel_env(game), num_cycles=30)

    @pytest.mark.parametrize("reward", REWARDS)
    def test_a_forfeit_pays_no_more_than_legal_play_could(self, game, reward):
        batch, rows = started(game, 32, reward=reward), []
        while sum(done.sum() for _, done in rows) < 32:
            step = batch.step(batch.random_actions())
            rows.append((step.reward.copy(), step.done.copy()))
        to_come, worst = 0, 0
        for paid, done in reversed(rows):
            to_come = paid + to_come * ~done[:, None]
            worst = min(worst, to_come.min())

        env = aec_env(game, reward=reward)
        env.reset(seed=0)
        offender, history, action = env.agent_selection, env.game_state.history(), illegal_action(env)
        with pytest.warns(UserWarning, match="forfeits"):
            env.step(action)
        assert env.rewards[offender] <= worst + 1e-6
        if reward != "outcome" or game.utility_sum() == 0:
            assert sum(env.rewards.values()) == pytest.approx(0)
        assert all(env.terminations.values()) and env.game_state.history() == history
        owed, collected = dict(env.rewards), {}
        for agent in env.agent_iter():
            seen, collected[agent], *_ = env.last()
            assert not seen["action_mask"].any()
            env.step(None)
        assert collected == owed
        env.reset(seed=0)
        assert env.last()[0]["action_mask"].any()

    def test_raising_on_an_illegal_move_changes_nothing(self, game):
        env = aec_env(game, illegal="raise")
        env.reset(seed=0)
        twin, action = copy.deepcopy(env), illegal_action(env)
        with pytest.raises(ValueError, match="illegal action"), warnings.catch_warnings(action="error"):
            env.step(action)
        for each in (env, twin):
            each.step(random_legal(each, random.Random(0)))
        assert env_fingerprint(env) == env_fingerprint(twin)
