"""A game that pays its own returns is ranked by them, and not by who won more often."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from own_games.pokers import KuhnPoker

from cabriola.agents import Agent, load_agent
from cabriola.envs import load_game, registry
from cabriola.training import evaluate, exploit, sweep, tournament
from cabriola.training.evaluation.standings import Outcomes, summarise
from cabriola.training.experiments import exploit_results
from cabriola.training.experiments.exploit_results import Response, measure_response, summarise_responses
from cabriola.training.experiments.sweep_results import SweepResult
from cabriola.training.experiments.variants import summarise_variant
from cabriola.training.jobs.job_store import job_store
from cabriola.training.run.curves import Evaluation, RunLog, read_log

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.fixture
def kuhn():
    return KuhnPoker()


class Bets(Agent):
    """Bets or calls with the given cards, and otherwise passes."""

    def __init__(self, *cards):
        super().__init__()
        self.cards = cards

    def act(self, state):
        return int(state.history()[state.current_player()] in self.cards)


def comes_first(text, first, second):
    return text.index(first) < text.index(second)


def test_a_match_gives_the_exact_mean_return_within_its_interval(kuhn):
    # Against one who always bets, this loses 1 with the jack, wins 2 with the king, and else breaks even.
    result = evaluate(kuhn, {"careful": Bets(1, 2), "wild": Bets(0, 1, 2)}, 2000)
    careful, wild = result.agents
    low, high = careful.return_ci95
    assert low < 1 / 3 < high < low + 0.15
    assert (wild.mean_return, wild.return_ci95) == (-careful.mean_return, pytest.approx((-high, -low)))
    assert result.differences[0].mean_return == pytest.approx(2 * careful.mean_return)
    assert comes_first(str(result), "mean return", "win share")


def test_where_only_the_win_is_paid_the_return_follows_the_win_share():
    result = evaluate("goat_n_goat", ["greedy", "random", "greedy"], 30)
    for agent in result.agents:
        expected = (3 * np.array([agent.win_share, *agent.ci95]) - 1) / 2
        assert [agent.mean_return, *agent.return_ci95] == pytest.approx(expected)
    assert comes_first(str(result), "win share", "mean return")


def test_a_tournament_ranks_the_agent_that_wins_less_often_but_more_chips_first(kuhn):
    paid = np.repeat([-1.0, 2.0], [300, 200])[None, :, None, None] * np.array([[1, -1], [-1, 1]])
    outcomes = Outcomes(paid, paid, np.full(paid.shape[:-1], "finished"))
    result = summarise(kuhn, ["seldom", "often"], outcomes, "often", 0)
    seldom, often = result.agents
    assert (seldom.win_share, seldom.mean_return, seldom.rating) == pytest.approx((0.4, 0.2, 0.4))
    assert 0 < seldom.rating_ci95[0] < 0.4 < seldom.rating_ci95[1]
    assert (seldom.nash_weight, often.nash_return, often.nash_win_share) == (1, -0.2, 0.6)
    result.save("t")
    with Path("t/ratings.csv").open() as file:
        assert [row["agent"] for row in csv.DictReader(file)] == ["seldom", "often"]
    assert "mean return" in Path("t/head_to_head.svg").read_text()
    assert "0.200" in str(result).partition("Head to head")[2].partition("Every pair")[0]


def test_a_tournament_of_two_agrees_with_their_match(kuhn):
    agents = {"careful": Bets(1, 2), "wild": Bets(0, 1, 2)}
    pairing, match = tournament(kuhn, agents, 200, workers=1).pairings[0], evaluate(kuhn, agents, 200)
    difference = match.differences[0]
    assert [pairing.mean_return, pairing.opponent_mean_return] == [each.mean_return for each in match.agents]
    assert pairing.return_ci95 == pytest.approx(match.agents[0].return_ci95)
    assert pairing.rating_difference_ci95 == pytest.approx(difference.return_ci95)


def test_the_better_response_is_the_one_that_gets_what_the_game_pays(kuhn):
    responses = [
        Response(
            None,
            Path(),
            1,
            1,
            0,
            0,
            win_share=share,
            ci95=(0, 1),
            mean_return=paid,
            return_ci95=(paid - 0.1, paid + 0.1),
        )
        for share, paid in [(0.7, 0.1), (0.4, 0.3)]
    ]
    result = summarise_responses(kuhn, Bets(), 2, 0, responses)
    assert (result.win_share, result.mean_return, result.fair_return) == (0.4, 0.3, 0)
    assert "a mean return of 0.300 (0.200 to 0.400)" in str(result)
    assert summarise_responses(load_game("goat_n_goat"), Bets(), 2, 0, responses).win_share == 0.7


def test_a_stored_measurement_without_returns_gets_them_from_its_win_share(monkeypatch):
    stored = {
        "steps": 1,
        "seconds": 1,
        "win_share": 0.5,
        "ci95": [0, 1],
        "mean_score": 0,
        "agent_mean_score": 0,
    }
    monkeypatch.setattr(exploit_results, "_measure", lambda *arguments: stored)
    Path("final.safetensors").touch()
    game = load_game("goat_n_goat", players=3)
    with job_store(None) as store:
        response = measure_response(game, Path(), None, load_agent("random", game), 3, 0, store, False)
    assert (response.mean_return, response.return_ci95) == (0.25, (-0.5, 1))


def test_a_log_that_began_without_returns_gets_them_from_its_win_shares(kuhn):
    header = (
        "time/total_timesteps,time/training_seconds,eval/win_share/x,eval/mean_score/x,eval/mean_return/x"
    )
    Path("progress.csv").write_text(f"{header}\n1,1,0.5,9,\n2,2,1,9,1\n")
    logs = {0: (Path(), read_log(Path()))}
    curve = summarise_variant({}, load_game("goat_n_goat", players=3), 6, logs).curves["x"]
    assert [point.mean_return for point in curve] == [0.25, 1]
    with pytest.raises(ValueError, match="lacks its mean returns"):
        summarise_variant({}, kuhn, 6, logs)


def test_a_sweep_shows_returns_first(kuhn):
    logs = {
        seed: (Path(), RunLog(1, 1, {"a/b": [Evaluation(1, 0.5, 0, paid)]}))
        for seed, paid in enumerate([0.1, 0.2, 0.3])
    }
    result = SweepResult("kuhn", {}, [summarise_variant({}, kuhn, 1000, logs)])
    result.save("s")
    point = json.loads(Path("s/results.json").read_text())["variants"][0]["final"]["a/b"]
    margin = 4.3027 * 0.1 / 3**0.5  # Student's, for three samples.
    assert [point["mean_return"], *point["return_ci95"]] == pytest.approx(
        [0.2, 0.2 - margin, 0.2 + margin], abs=1e-4
    )
    assert comes_first(str(result), "mean return", "win share")
    assert comes_first(Path("s/curves.svg").read_text(), "Mean return against", "Win share against")
    figures = {"curves", "curves-1-a-b-mean_return", "curves-1-a-b-win_share"}
    for kind in ("svg", "pdf"):
        assert {path.stem for path in Path("s").glob(f"*.{kind}")} == figures


@pytest.mark.slow
def test_real_runs_bring_their_returns_to_a_sweep_and_a_best_response(tiny, monkeypatch):
    monkeypatch.setitem(registry._GAMES, "kuhnpoker", KuhnPoker)
    config = tiny | {"game": "kuhn_poker", "total_steps": 256}
    run = sweep(config, seeds=1, workers=1).variants[0].runs[0]
    with (run.folder / "progress.csv").open() as file:
        *_, last = csv.DictReader(file)
    assert run.mean_returns == {"random": float(last["eval/mean_return/random"])}
    # It folds to every bet, so a response that bets half the time gains about half a chip a game.
    result = exploit(Bets(), config=config, games=400)
    assert result.fair_return == 0 < 0.2 < result.return_ci95[0] < result.mean_return < 1
