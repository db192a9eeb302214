"""From a tournament's games to its numbers."""

import itertools
from typing import NamedTuple

import numpy as np

from cabriola.envs import Game
from cabriola.envs.jit import Array
from cabriola.envs.rng import spread_seed
from cabriola.training.evaluation.intervals import win_share_interval
from cabriola.training.evaluation.nash import nash_mixture
from cabriola.training.evaluation.pairing import lineups
from cabriola.training.evaluation.ratings import rate
from cabriola.training.evaluation.results import Pairing, Share, Standing, TournamentResult

_BOOTSTRAP_SEED = 3


class Outcomes(NamedTuple):
    """The axes are the pair, the deal, the lineup and, but for `endings`, the seat."""

    shares: Array
    scores: Array
    endings: Array


def summarise(game: Game, names: list[str], outcomes: Outcomes, anchor: str, seed: int) -> TournamentResult:
    players, endings = game.num_players(), outcomes.endings
    pairs = np.array(list(itertools.combinations(range(len(names)), 2)))
    # From here on, the last axis is the pair's first or second agent.
    seated = np.eye(2)[lineups(players)]
    won = np.einsum("pdls,lsa->pdla", outcomes.shares, seated).clip(0, 1)
    mean_scores = np.einsum("pdls,lsa->pa", outcomes.scores, seated) / (
        won.shape[1] * seated.sum(axis=(0, 1))
    )

    rng = np.random.default_rng(spread_seed(seed, 1, _BOOTSTRAP_SEED))
    ratings, intervals = rate(won[..., 0].mean(axis=2), len(names), names.index(anchor), rng)
    nash = _nash_averages(won, len(names)) if players == 2 else [(None, None)] * len(names)

    def standing(index: int) -> Standing:
        own_pairs, sides = np.nonzero(pairs == index)
        own = won[own_pairs, :, :, sides]
        overall = _share(own)
        return Standing(
            names[index],
            float(ratings[index]),
            tuple(intervals[index].tolist()),
            overall.games,
            overall.win_share,
            overall.ci95,
            float(mean_scores[own_pairs, sides].mean()),
            *nash[index],
            _by_ending(own, endings[own_pairs]),
        )

    def pairing(index: int) -> Pairing:
        first, second = np.moveaxis(won[[index]], -1, 0)
        overall = _share(first)
        return Pairing(
            (names[pairs[index, 0]], names[pairs[index, 1]]),
            overall.games,
            overall.win_share,
            overall.ci95,
            tuple(mean_scores[index].tolist()),
            None if players == 2 else (_share(first[..., :players]), _share(second[..., players:])),
            _by_ending(first, endings[[index]]),
        )

    kinds, counts = np.unique(endings, return_counts=True)
    return TournamentResult(
        game=game.name,
        options=game.get_parameters(),
        games=endings.size,
        deals=endings.shape[1],
        seed=seed,
        anchor=anchor,
        agents=[standing(index) for index in range(len(names))],
        pairings=[pairing(index) for index in range(len(pairs))],
        seats=[_share(outcomes.shares[..., seat]) for seat in range(players)],
        endings=dict(zip(kinds.tolist(), counts.tolist(), strict=True)),
    )


def _share(won: Array, counted: Array | bool = True) -> Share:
    """Over the counted games of an array by pair, deal and lineup."""
    games = np.broadcast_to(counted, won.shape).sum(axis=(0, 2))
    wins = won.sum(axis=(0, 2), where=counted)
    wins, games = wins[games > 0], games[games > 0]
    share = float(np.average(wins / games, weights=games))
    return Share(int(games.sum()), share, win_share_interval(wins / games, games))


def _by_ending(won: Array, endings: Array) -> dict[str, Share]:
    return {ending: _share(won, endings == ending) for ending in np.unique(endings).tolist()}


def _nash_averages(won: Array, agents: int) -> list[tuple[float | None, float | None]]:
    """Each agent's weight in the equilibrium, and its win share against it."""
    leads = np.zeros((agents, agents))
    leads[np.triu_indices(agents, 1)] = won[..., 0].mean(axis=(1, 2)) - 0.5
    leads = leads - leads.T
    mixture = nash_mixture(leads)
    return list(zip(mixture.round(6).tolist(), (0.5 + leads @ mixture).round(6).tolist(), strict=True))
