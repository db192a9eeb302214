"""Nothing leaks, and resampling is exact. What is hidden comes from the models, not from the engine."""

import functools
import itertools
import random
import zlib
from collections import Counter

import numpy as np
import pytest
from reference.goat_n_goat import GOATS
from reference.playing import fingerprint, model_of, positions, replayed, view
from reference.variants import LOPSIDED, SCATTERED, SMALLEST, label
from scipy.stats import chisquare

from cabriola.agents import load_agent
from cabriola.envs import aec_env, load_game
from cabriola.envs.text import ReplyError, prompt, read_move

AGENTS = ["random", "greedy", "expert", "ismcts:simulations=40"]
GAMES = [
    load_game("animouv"),
    load_game("animouv", players=4),
    load_game("animouv", players=3, observation="basic"),
    load_game("animouv", lock_last_moved=True, cards=LOPSIDED),
    load_game("animouv", players=3, lock_last_moved=True, cards=SCATTERED),
    load_game("goat_n_goat"),
    load_game("goat_n_goat", players=5, claim_margin=0),
    load_game("goat_n_goat", players=3, observation="basic"),
]
SAMPLES = 2000

every_game = pytest.mark.parametrize("game", GAMES, ids=label)


def public_record(game, history):
    """Who acts and the scores at each node, or `None` for a history that the rules forbid."""
    state, record = game.new_initial_state(), []
    for action in history:
        try:
            state.apply_action(action)
        except ValueError:
            return None
        record.append((state.current_player(), state.scores()))
    return record


def twin_of(state, seat, rng):
    """A state that differs only in cards hidden from `seat`, if a few tries find one."""
    game, hidden = state.game, list(itertools.chain(*model_of(state).secrets(seat).values()))
    record = public_record(game, state.history())
    for _ in range(30 if hidden else 0):
        history, here, there = state.history(), rng.choice(hidden), rng.choice(hidden)
        if rng.random() < 0.5:
            history[here], history[there] = history[there], history[here]
        else:
            history[here] = rng.randrange(game.max_chance_outcomes())
        if public_record(game, history) == record and str(twin := replayed(game, history)) != str(state):
            return twin
    return None


@functools.cache
def twins(game):
    """(state, twin, seat) from all stages of a game, for movers and for seats that wait."""
    rng, found = random.Random(0), []
    states = [state.clone() for state in positions(game, 0, load_agent("greedy", game, seed=0), limit=200)]
    for state in states[5:40:3] + states[40::27]:
        mover = max(state.current_player(), 0)
        for seat in (mover, (mover + 1) % game.num_players()):
            if twin := twin_of(state, seat, rng):
                found.append((state, twin, seat))
    assert len(found) >= 10
    return found


def check_agent_is_blind(game, new_agent):
    decisions = [(state, twin) for state, twin, seat in twins(game) if state.current_player() == seat]
    assert len(decisions) >= 3
    for state, twin in decisions:
        assert new_agent().action_probabilities(state) == new_agent().action_probabilities(twin), "a leak"


@every_game
def test_hidden_cards_do_not_change_a_view(game):
    for state, twin, seat in twins(game):
        assert view(state, seat) == view(twin, seat)


@every_game
def test_hidden_cards_do_not_change_a_prompt_or_a_reason(game):
    def reason(state, action):
        try:
            return read_move(state, game.action_text(action))
        except ReplyError as error:
            return str(error)

    for state, twin, seat in twins(game):
        assert prompt(state, seat) == prompt(twin, seat)
        for action in range(0, game.num_distinct_actions(), 29) if state.current_player() == seat else ():
            assert reason(state, action) == reason(twin, action)


@every_game
@pytest.mark.parametrize(
    ("reward", "encoding"),
    [("outcome", "actions"), ("score", "actions"), ("shaped", "actions"), ("shaped", "choices")],
)
def test_hidden_cards_do_not_change_what_an_environment_gives(game, reward, encoding):
    env = aec_env(game, reward=reward, encoding=encoding)

    def step_from(state, seat, action):
        env.reset(seed=0, options={"state": state})
        assert env.game_state.history() == state.history()
        agent, seen = f"player_{seat}", []
        for step in env.steps_for(action):
            if not seen or agent == env.agent_selection:  # How many pages a rival turns is no observation.
                seen.append([part.tobytes() for part in env.observe(agent).values()])
            env.step(step)
        return env.game_state.scores(), (seen, env.rewards[agent], env.infos[agent], env.terminations[agent])

    compared = 0
    for state, twin, seat in twins(game):
        if state.current_player() >= 0:
            for action in sorted(set(state.legal_actions()) & set(twin.legal_actions()))[::9]:
                (scores, given), (twin_scores, twin_given) = (
                    step_from(s, seat, action) for s in (state, twin)
                )
                if scores == twin_scores:  # Otherwise the move won a hidden card, which shows it.
                    assert given == twin_given
                    compared += 1
    assert compared >= 5


@every_game
@pytest.mark.parametrize("spec", AGENTS)
def test_hidden_cards_do_not_change_an_agents_probabilities(game, spec):
    check_agent_is_blind(game, lambda: load_agent(spec, game, seed=0))


@pytest.mark.parametrize("game", [game for game in GAMES if game.name == "animouv"], ids=label)
@pytest.mark.parametrize("spec", ["undoer", "blind"])
def test_hidden_cards_do_not_change_a_yardsticks_probabilities(game, spec):
    check_agent_is_blind(game, lambda: load_agent(spec, game, seed=0))


@pytest.mark.parametrize("game", [game for game in GAMES if "basic" not in repr(game)], ids=label)
@pytest.mark.parametrize("spec", ["ppo", "search:simulations=8"])
def test_hidden_cards_do_not_change_a_checkpoints_probabilities(game, spec):
    check_agent_is_blind(game, lambda: load_agent(spec, game, seed=0))


@every_game
def test_an_agent_that_peeks_is_caught(game):
    class Peeker:
        def action_probabilities(self, state):
            legal = state.legal_actions()
            next_hand = state.observation_tensor((state.current_player() + 1) % game.num_players())
            return {legal[zlib.crc32(next_hand.tobytes()) % len(legal)]: 1.0}

    with pytest.raises(AssertionError, match="a leak"):
        check_agent_is_blind(game, Peeker)


@every_game
def test_resampling_fits_what_was_seen_and_ignores_the_true_cards(game):
    for seed, (state, twin, seat) in enumerate(twins(game)):
        one, other = (s.resample_from_infostate(seat, random.Random(seed).random) for s in (state, twin))
        assert fingerprint(one) == fingerprint(other) == fingerprint(replayed(game, one.history()))
        assert view(one, seat) == view(state, seat)
        assert public_record(game, one.history()) == public_record(game, state.history())


# Frequencies


def chance_of(game, history):
    state, chance = game.new_initial_state(), 1.0
    for action in history:
        if state.is_chance_node():
            chance *= dict(state.chance_outcomes())[action]
        state.apply_action(action)
    return chance


def check_frequencies(state, seat, candidates):
    """Compare with Bayes' rule over `candidates`: for each other seat, the sorted deals to try."""
    game, secrets = state.game, model_of(state).secrets(seat)
    record, weights = public_record(game, state.history()), {}
    for deal in itertools.product(*(candidates[other] for other in secrets)):
        history, orders = state.history(), 1
        for places, cards in zip(secrets.values(), deal, strict=True):
            orders *= len(set(itertools.permutations(cards)))
            for place, card in zip(places, cards, strict=True):
                history[place] = card
        if public_record(game, history) == record:
            weights[deal] = orders * chance_of(game, history)

    sampler, counts = random.Random(0).random, Counter()
    for _ in range(SAMPLES):
        history = state.resample_from_infostate(seat, sampler).history()
        counts[tuple(tuple(sorted(history[place] for place in places)) for places in secrets.values())] += 1
    assert len(weights) > 2 and counts.keys() <= weights.keys()

    # Deals are pooled, from the least likely up, until a cell is large enough for the test.
    observed, expected, scale = [0], [0], SAMPLES / sum(weights.values())
    for deal in sorted(weights, key=weights.get):
        if expected[-1] >= 10:
            observed.append(0), expected.append(0)
        observed[-1] += counts[deal]
        expected[-1] += weights[deal] * scale
    assert chisquare(observed, expected).pvalue > 1e-4


def first_position(game, wanted, agent=None):
    for seed in range(50):
        for state in positions(game, seed, agent and load_agent(agent, game, seed=seed)):
            if state.current_player() >= 0 and wanted(
                game.observation_layout.split(state.observation_tensor(0))
            ):
                return state
    raise AssertionError("no game reached such a position")


@pytest.mark.parametrize(("players", "most"), [(2, 18), (3, 12), (4, 6)])
def test_animouv_frequencies_with_cards_ruled_out(players, most):
    def narrowed(seen):
        counts = seen["possible"][1:].sum(axis=1)
        some_ruled_out = counts.max() < 23 - seen["won"].sum()
        return (
            some_ruled_out
            and 3 <= counts.min() <= counts.max() <= most
            and (players == 2 or np.ptp(counts) > 0)
        )

    game = load_game("animouv", players=players, board=SMALLEST, stall_limit=1000)
    state = first_position(game, narrowed, "greedy")
    model = model_of(state)
    unseen = sorted(model.pile | set(model.card[1:]))
    assert any(model.ruled_out[other] & set(unseen) for other in range(1, players))
    check_frequencies(state, 0, {other: [(card,) for card in unseen] for other in range(players)})


def goat_candidates(state, seat, kinds=range(15)):
    """A deal holds the goats that the seat spent without having taken them, and any others."""
    model, history, candidates = model_of(state), state.history(), {}
    for other, places in model.secrets(seat).items():
        unknown = Counter(map(GOATS.index, (model.hands[other] - model.known[other]).elements()))
        shown = list((Counter(history[place] for place in places) - unknown).elements())
        rests = itertools.combinations_with_replacement(kinds, unknown.total())
        candidates[other] = [tuple(sorted([*shown, *rest])) for rest in rests]
    return candidates


@pytest.mark.parametrize(
    ("players", "seat", "events"),
    [
        (2, 1, "R1,R1,G2, B1,B2,B3,B4, G1,G1,R2,R3,R4,R5"),
        (2, 1, "R1,R1,G2, B1,B2,B3,B4, G1,G1,R2,R3,R4,R5, play R1 R1,take G1"),
        (2, 1, "R2,G1,G2, B1,B2,B3,B4, G1,G1,R2,R3,R4,R5, play R2,take G1,take G1"),
        (3, 2, "R1,R1,G2, G1,G1,B1,R5, B1,B2,B3,B4, R2,R2,R2,R3,R4,R5, play R1 R1,take R2,B5, play G1 G1 B1"),
    ],
    ids=["fresh deal", "two shown", "one shown", "two seats have shown"],
)
def test_goat_frequencies_in_the_first_pass(players, seat, events):
    state = load_game("goat_n_goat", players=players).new_initial_state()
    for text in events.split(","):
        state.apply_action(state.string_to_action(text))
    check_frequencies(state, seat, goat_candidates(state, seat))


def test_goat_frequencies_in_the_second_pass():
    def reshuffled_with_secrets(seen):
        unknown = ((seen["unseen"] - seen["deck"]) * [10, 8, 5, 3, 2]).round()
        by_seat = (12 * seen["hand_sizes"] - (seen["known"] * [10, 8, 5, 3, 2]).sum(axis=(1, 2))).round()[1:]
        return seen["deck"].any() and 3 <= (unknown > 0).sum() <= unknown.sum() <= 4 and by_seat.max() <= 2

    state = first_position(
        load_game("goat_n_goat", players=5, claim_margin=0), reshuffled_with_secrets, "greedy"
    )
    model = model_of(state)
    # The first deck has been drawn in full, so only the goats that nobody saw can be in the hands.
    kinds = {GOATS.index(goat) for other in range(1, 5) for goat in model.hands[other] - model.known[other]}
    assert model.reshuffled
    check_frequencies(state, 0, goat_candidates(state, 0, sorted(kinds)))
