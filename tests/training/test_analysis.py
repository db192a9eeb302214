import json
import random
from pathlib import Path

import pytest

from cabriola.agents import Agent, load_agent
from cabriola.training.analysis import analyse, default_agent
from cabriola.training.records import GameRecord, write_records

pytestmark = pytest.mark.usefixtures("in_empty_folder")


class FondOfLastMoves(Agent):
    def action_probabilities(self, state):
        actions = state.legal_actions()
        return {action: rank / sum(range(len(actions) + 1)) for rank, action in enumerate(actions, 1)}

    def value(self, state):
        return len(state.history())


def test_a_move_gets_the_agents_ranking_and_value(record):
    state, action = list(record.decisions())[9]
    (opinion,) = analyse(record, FondOfLastMoves(), move=10).opinions
    assert [move for move, _ in opinion.ranking] == [
        *map(state.action_to_string, state.legal_actions()[::-1])
    ]
    assert (opinion.seat, opinion.played) == (state.current_player(), state.action_to_string(action))
    assert opinion.played_probability == FondOfLastMoves().action_probabilities(state)[action]
    assert (opinion.value, opinion.table) == (len(state.history()), state.observation_string())


def test_a_saved_game_is_judged_where_it_stands(record):
    state = list(record.decisions())[9][0]
    (opinion,) = analyse(GameRecord(state, record.agents), "greedy").opinions
    policy = load_agent("greedy", state.game).action_probabilities(state)
    assert dict(opinion.ranking) == {state.action_to_string(action): p for action, p in policy.items()}
    assert (opinion.move, opinion.played, opinion.value) == (10, None, None)


def later_turn_of(seat, record):
    """The number of a move of `seat` after the first round, and the position before it."""
    turns = enumerate(record.decisions(), 1)
    return next((n, state) for n, (state, _) in turns if n > 12 and state.current_player() == seat)


@pytest.mark.parametrize(("mover", "resigned"), [(1, None), (2, None), (1, 1)])
def test_only_the_persons_moves_are_judged_in_their_unfinished_game(record, mover, resigned):
    mine = GameRecord(later_turn_of(mover, record)[1], ["a", "human", "c"], resigned)
    result = analyse(mine, FondOfLastMoves(), top=100)
    assert {opinion.seat for opinion in result.opinions} == {1}
    assert (result.reviewed is None) == ((mover, resigned) == (1, None))
    assert {opinion.seat for opinion in analyse(mine, FondOfLastMoves(), seat=0).opinions} == {0}


def test_another_seats_move_in_an_unfinished_game_must_be_asked_for(record, cabriola):
    number, state = later_turn_of(2, record)
    for agents, more in [(["a", "human", "c"], ["--move", number]), (["human", "b", "human"], [])]:
        write_records(path := f"{agents[0]}.jsonl", [GameRecord(state, agents)])
        status, out, err = cabriola("analyse", path, "greedy", *more)
        assert (status, out) == (2, "") and "--reveal" in err
        assert state.observation_string(2) in cabriola("analyse", path, "greedy", *more, "--reveal")[1]


def test_the_shipped_network_judges_wherever_it_loads(record, monkeypatch):
    monkeypatch.setattr(
        "cabriola.agents.refs.AgentRef._network_agent", lambda ref, game, seed: FondOfLastMoves()
    )
    assert analyse(record, move=1).agent == "ppo"

    def without_torch(ref, game, seed):
        raise ImportError

    monkeypatch.setattr("cabriola.agents.refs.AgentRef._network_agent", without_torch)
    assert analyse(record, move=1).agent == default_agent(record.state.game)


def test_a_review_lists_a_seats_worst_moves_first(record):
    agent, gaps = FondOfLastMoves(), {}
    for number, (state, action) in enumerate(record.decisions(), 1):
        if state.current_player() == 2:
            policy = agent.action_probabilities(state)
            gaps[number] = max(policy.values()) - policy[action]
    result = analyse(record, agent, seat=2, top=4)
    assert [opinion.move for opinion in result.opinions] == sorted(gaps, key=gaps.get, reverse=True)[:4]
    assert result.disputed == sum(gap > 0 for gap in gaps.values())


def test_an_agent_agrees_with_its_own_game(record, cabriola):
    result = json.loads(cabriola("analyse", "game.jsonl", "greedy", "--json")[1])
    assert (result["disputed"], result["opinions"]) == (0, [])
    assert result["reviewed"] > 50
    assert "<- played" in cabriola("analyse", "game.jsonl", "greedy", "--move", 3)[1]


def test_an_analysis_prints_as_the_command_does(record, cabriola):
    review = analyse(record, "expert", seat=1, top=2)
    assert cabriola("analyse", "game.jsonl", "expert", "--seat", 1, "--top", 2)[1] == f"{review}\n"
    assert str(review).count("seat 1 (second)") == 2


def test_mistakes_exit_with_one_message(record, cabriola):
    Path("cut.jsonl").write_text(record.to_json()[:-5])
    for arguments, reason in {
        "game.jsonl --move 0": "move must be",
        f"game.jsonl --move {record.moves + 1}": f"from 1 to {record.moves}",
        "game.jsonl --seat 3": "seat must be",
        "game.jsonl --seat 0 --move 1": "not both",
        "game.jsonl --number 2": "it holds 1",
        "cut.jsonl": "cut.jsonl, line 1: it is not valid JSON",
    }.items():
        status, out, err = cabriola("analyse", *arguments.split())
        assert (status, out) == (2, "")
        assert reason in err


def test_one_draw_of_a_sampling_agent_is_not_its_policy(record):
    calls = []

    class Coin(Agent):
        def act(self, state):
            return state.legal_actions()[self.rng.integers(2)]

    class Steady(Agent):
        def act(self, state):
            calls.append(state)
            return state.legal_actions()[0]

    shares = [share for _, share in analyse(record, Coin(), move=1).opinions[0].ranking]
    assert shares == pytest.approx([0.5, 0.5], abs=0.3) and sum(shares) == pytest.approx(1)
    assert analyse(record, Steady(), move=1).opinions[0].ranking[0][1] == len(calls) == 1


def test_an_agent_may_keep_another_kind_of_generator(record):
    class Plain(Agent):
        rng = random.Random(0)

        def __init__(self):
            self.game = None

        def act(self, state):
            return self.rng.choice(state.legal_actions())

    assert len(analyse(record, Plain(), move=1).opinions[0].ranking) > 1


def test_an_illegal_policy_is_refused(record):
    class Confused(Agent):
        def act(self, state):
            return -1

    with pytest.raises(ValueError, match="no policy over the legal moves"):
        analyse(record, Confused(), move=1)
