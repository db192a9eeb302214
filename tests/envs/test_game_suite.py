import numpy as np
import pytest
from reference.invariants import CONSERVATION
from reference.playing import fingerprint, replayed, run
from reference.suite import GameSuite, started
from reference.variants import ANIMOUV, GOAT_N_GOAT, SMALLEST, label

from cabriola.envs import BatchEnv, load_game

GAMES = [*(ANIMOUV[i] for i in (0, 3, 5, 6, 7)), *(GOAT_N_GOAT[i] for i in (0, 1, 2, 7))]


class TestShippedGames(GameSuite):
    @pytest.fixture(params=GAMES, ids=label)
    def game(self, request):
        return request.param

    def check_conservation(self, game, observations):
        CONSERVATION[game.name](game, observations)


@pytest.mark.parametrize(
    ("name", "part"),
    [("animouv", "animals"), ("animouv", "pile"), ("goat_n_goat", "row"), ("goat_n_goat", "mountains")],
)
def test_the_conservation_check_notices_a_loss(name, part):
    game = load_game(name)
    observations = started(game, 3).current.observation.copy()
    observations[1, game.observation_layout.slices[part]] = 0
    with pytest.raises(AssertionError, match="row 1"):
        CONSERVATION[name](game, observations)


def test_a_batch_keeps_histories_of_any_length():
    game = load_game("animouv", stall_limit=10_000)
    batch = started(game, 2, threads=2)
    for _ in range(3000):
        batch.step(batch.random_actions())
    state, restored = batch.state(1), BatchEnv(game, 2)
    restored.restore(batch.snapshot())
    assert len(state.history()) > 3000
    assert (
        fingerprint(state) == fingerprint(replayed(game, state.history())) == fingerprint(restored.state(1))
    )
    assert run(restored, 300) == run(batch, 300)


def test_a_long_finished_game_keeps_its_history():
    game = load_game("animouv", players=4, board=SMALLEST, stall_limit=10_000)
    batch = started(game, 2)
    while not batch.step(batch.random_actions()).done.any():
        pass
    state = batch.state(np.argmax(batch.current.done), final=True)
    assert len(state.history()) > 500 and sum(state.scores()) == 24
    assert fingerprint(state) == fingerprint(replayed(game, state.history()))
