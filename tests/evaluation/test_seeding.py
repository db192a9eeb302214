"""A seed fixes the choices of agents that are passed as objects too."""

import random

import numpy as np
import pytest

from cabriola.agents import Agent, load_agent
from cabriola.envs import BatchEnv, load_game
from cabriola.training import evaluate, tournament
from cabriola.training.records import read_records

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


def test_the_deals_are_those_of_a_batch_with_the_same_seed():
    evaluate(GOATS, ["random", "random"], 6, seed=5, record="games.jsonl")
    openings = [next(record.decisions())[0].observation_tensor() for record in read_records("games.jsonl")]
    assert np.array_equal(openings[::2], BatchEnv(GOATS, 3, seed=5).reset().observation)
