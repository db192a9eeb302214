"""A network's own belief about the hidden cards, and what reads it."""

import numpy as np
import pytest
from reference.playing import mid_game, positions

from cabriola.agents import load_agent
from cabriola.agents.networks.model import Model
from cabriola.agents.search import agents as search_agents
from cabriola.envs import load_game
from cabriola.envs.animouv.heuristics.search import deal_by_belief
from cabriola.envs.drawing.picture import picture_of
from cabriola.envs.jit import entry_kernel
from cabriola.envs.rng import streams

GAME = load_game("animouv", players=3, lock_last_moved=True)


def possible_cards(state):
    """By seat from the mover on, and by card."""
    layout = state.game.observation_layout
    return state.observation_tensor()[layout.slices["possible"]].reshape(-1, 24)


def test_the_shipped_belief_favours_the_true_card_of_a_player_that_it_never_met():
    game, gains = load_game("animouv", lock_last_moved=True), []
    believer, stranger = load_agent("ppo", game), load_agent("ismcts:simulations=8", game)
    for state in (state for seed in range(6) for state in positions(game, seed, stranger, limit=80)):
        if state.current_player() >= 0 and (card := state.record[0].card[1 - state.current_player()]) >= 0:
            odds = believer.learned_belief(state)[1] * (possible := possible_cards(state)[1])
            gains.append(np.log(odds[card] / odds.sum() * possible.sum()))
    assert len(gains) > 200 and np.mean(gains) > 0.3


def test_a_deal_follows_the_odds_and_gives_no_impossible_card():
    state = mid_game(GAME)
    mover, possible = state.current_player(), possible_cards(state)
    odds = 1000 * (1 - possible)
    favourites = np.flatnonzero(possible[1] * possible[2])[:2]
    odds[[1, 2], favourites] = 1
    deal = entry_kernel("test")(lambda s, odds, rng: deal_by_belief(s[0], s[0].player, odds, rng[0]))
    rng, dealt = streams([0]), []
    for _ in range(300):
        deal(state.record, odds, rng)
        dealt.append([state.record[0].card[(mover + turns) % 3] for turns in (1, 2)])
    assert possible[[1, 2], dealt].all()
    assert 0.9 < (dealt == favourites).all(axis=1).mean() < 1


@pytest.mark.parametrize("rank", [0, 5])
def test_the_search_deals_by_the_checkpoints_belief(rank, monkeypatch):
    state, forests, new_forest = mid_game(load_game("animouv")), [], search_agents.new_forest
    card = np.flatnonzero(possible_cards(state)[1])[rank]
    certain = np.zeros((1, 2, 24), np.float32)
    certain[..., card] = 1
    monkeypatch.setattr(Model, "card_odds", lambda *_: certain)
    monkeypatch.setattr(
        search_agents, "new_forest", lambda *given: forests.append(new_forest(*given)) or forests[-1]
    )
    agent = load_agent("search:simulations=4", state.game)
    for _ in range(10):
        agent.act(state)
    rival = 1 - state.current_player()
    held = [each.states["card"][0, rival] == card or each.states["won"][0] >> card & 1 for each in forests]
    assert sum(held) >= 8


def test_the_advice_shows_the_learned_belief_among_the_possible_cards():
    state = mid_game(GAME)
    possible, picture = possible_cards(state), picture_of(state, state.current_player())
    odds = np.where(possible, np.float32(1e-9), np.float32(1))
    odds[[1, 2], possible[1:].argmax(axis=1)] = 3e-7
    drawn, words = picture.belief(odds)
    assert f"{300 / (299 + possible[1].sum()):.0%}" in drawn and "learned" in words
    assert picture.belief()[0] != drawn and "rule of thumb" in picture.belief()[1]
    assert load_agent("ppo-v0", GAME).learned_belief(state) is None
