"""A seed fixes the choices of agents that are passed as objects too."""

import functools
import random
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cabriola.agents import Agent, load_agent
from cabriola.envs import BatchEnv, load_game
from cabriola.training import evaluate, tournament
from cabriola.training.records import read_records

pytestmark = pytest.mark.usefixtures("in_empty_folder")

GOATS = "goat_n_goat"


@pytest.mark.parametrize("name", ["random", "greedy"])
def test_one_object_in_several_seats_plays_as_its_name_does(name):
    game = load_game(GOATS, players=3)
    agent = load_agent(name, game, seed=None)
    assert evaluate(game, [agent] * 3, 30, seed=4) == evaluate(game, [name] * 3, 30, seed=4)
    assert tournament(game, [agent] * 2, 12, workers=1) == tournament(game, [name] * 2, 12, workers=1)


def test_an_objects_own_stream_goes_on_from_where_it_was():
    agent, twin = (load_agent("random", GOATS, seed=7) for _ in range(2))
    evaluate(GOATS, [agent, "greedy"], 2)
    tournament(GOATS, [agent, "greedy"], 2, workers=1)
    assert agent.rng.random() == twin.rng.random()


class Pythonic(Agent):
    def __init__(self):
        self.rng, self.moves = random.Random(), 0

    def act(self, state):
        self.moves += 1
        return self.rng.sample(state.legal_actions(), 1)[0]


def test_an_agent_with_another_kind_of_generator_plays_itself_in_every_seat():
    agent = Pythonic()
    evaluate(GOATS, [agent, agent], 2, record="games.jsonl")
    assert agent.moves == sum(record.moves for record in read_records("games.jsonl"))


def test_an_agent_that_overrides_reseed_repeats():
    class Reseeding(Pythonic):
        def reseed(self, seed):
            self.rng = random.Random(seed)

    assert evaluate(GOATS, [Reseeding(), "random"], 20) == evaluate(GOATS, [Reseeding(), "random"], 20)


def openings_in(path):
    return [next(record.decisions())[0].observation_tensor().tobytes() for record in read_records(path)]


def first_deals_of_a_batch(count):
    return [row.tobytes() for row in BatchEnv(GOATS, count).reset().observation]


def test_matches_and_tournaments_play_other_deals_than_a_batch_with_their_seed():
    evaluate(GOATS, ["random", "random"], 6, record="match.jsonl")
    tournament(GOATS, ["random", "greedy"], 6, record="tournament.jsonl", workers=1)
    assert openings_in("match.jsonl") == openings_in("tournament.jsonl")
    assert not set(openings_in("match.jsonl")) & set(first_deals_of_a_batch(64))


def test_a_folder_of_version_1_keeps_the_deals_that_it_began_with():
    shutil.copytree(Path(__file__).parents[2] / "fixtures" / "tournament-v1", "t")
    for games in (6, 8):
        tournament(GOATS, ["random", "greedy"], games, out="t", resume=True, record="t.jsonl", workers=1)
        assert openings_in("t.jsonl")[::2] == first_deals_of_a_batch(games // 2)


class Wrapper(Agent):
    """Its randomness lies in another agent, and it lets other threads run at every move."""

    def __init__(self, inner):
        self.inner = inner

    def reseed(self, seed):
        self.inner.reseed(seed)

    def act_batch(self, batch, games=None):
        time.sleep(0)
        return self.inner.act_batch(batch, games)


@pytest.mark.parametrize("play", [evaluate, functools.partial(tournament, workers=1)])
@pytest.mark.parametrize("wrap", [lambda agent: agent, Wrapper])
def test_threads_that_share_an_agent_give_their_seeds_results(play, wrap):
    shared = load_agent("random", GOATS)

    def result(seed):
        return play(GOATS, [wrap(shared), "greedy"], 8, seed)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(result, range(4))) == list(map(result, range(4)))


def test_threads_that_share_nothing_play_at_once():
    both_playing = threading.Barrier(2, timeout=60)

    class Meeting(Agent):
        has_met = False

        def act(self, state):
            if not self.has_met:
                self.has_met = both_playing.wait() >= 0
            return state.legal_actions()[0]

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda agent: evaluate(GOATS, [agent, "random"], 2), [Meeting(), Meeting()])
    assert first == second
