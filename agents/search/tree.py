"""The trees of an information-set Monte Carlo search, and the kernels that grow them.

A simulation deals the hidden cards afresh and walks down the tree. A node stands for what its mover sees at
one depth, so no choice in the tree rests on another seat's cards. The walk stops at the first new node of
the searching seat, whose estimated returns go back up the path, each seat's to its own edges.

Luck of the deal dwarfs the difference between two good moves. So the root tries its best move and a few
challengers in *rounds* on one shared deal, and adds each move's lead over the round's mean to its log-odds.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cabriola.envs import Game
from cabriola.envs.action_sets import words_for, write_list, write_mask
from cabriola.envs.engine.single import Engine
from cabriola.envs.jit import Array, Record, copied, entry_kernel, inline_kernel, kernel, record_type
from cabriola.envs.jit.bits import wrapping_add, wrapping_multiply
from cabriola.envs.kernels import MAX_CHANCE_RUN, TERMINAL, Rules, SearchHeuristics
from cabriola.envs.memory import copy_record, fill, local_zeros
from cabriola.envs.rng import STREAM, next_word, spread_seed, uniform

ROUND = 4
"""The moves that a round compares."""
_STEP_SIZE = 4.0
"""The log-odds that a move gains for a lead of 1 in returns."""
_ROOT_EXPLORATION = 2.0
"""The log-odds that a challenger at the root is marked down by, times the logarithm of its visits."""
_EXPLORATION = 1.0
_MAX_DEPTH = 128
_MAX_EDGES = 1 << 22  # 100 MB. A full tree goes on simulating, but stops growing.

_NODE = record_type(key=np.int64, first=np.int32, count=np.int32)  # A count of 0 marks a free slot.
_EDGE = record_type(
    action=np.int32, visits=np.int32, prior=np.float32, log_visits=np.float32, total=np.float64
)
_WALK = record_type(
    rng=STREAM,
    deal=STREAM,  # The round's luck.
    round_seed=np.int64,
    simulations=np.int64,
    nodes=np.int64,
    edges=np.int64,
    moves=np.int64,  # At the root. They are the first edges, and their `total` is their log-odds.
    candidates=(np.int64, ROUND),
    results=(np.float64, ROUND),
    key=np.int64,  # Of the position that waits to be evaluated.
    depth=np.int64,
    path=(np.int64, _MAX_DEPTH),
    movers=(np.int64, _MAX_DEPTH),
)


class Forest(NamedTuple):
    """The search trees of several positions. Every array but `salt` has one row a tree."""

    roots: Array
    beliefs: Array
    """A network's odds by seat, from the root's mover on, and by card. Without cards, the game guesses."""
    walks: Array
    nodes: Array
    edges: Array
    # Where each walk stands, and what its mover sees there.
    states: Array
    legal: Array
    observation: Array
    observation_words: Array
    salt: Array

    def root_policy(self, tree: int) -> tuple[Array, Array]:
        """The actions at the root of tree number `tree`, and their log-odds."""
        edges = self.edges[tree, : self.walks["moves"][tree]]
        return edges["action"], edges["total"]


def new_forest(game: Game, roots: Array, seeds: Array, simulations: int, believes: bool = False) -> Forest:
    """An empty tree for each state record in `roots`, with one of `seeds` and room for `simulations`.

    With `believes`, the caller has to fill in the beliefs.
    """
    count, size = len(roots), game.observation_layout.size
    edges = min(64 * game.num_players() * simulations, _MAX_EDGES) + 2 * game.rules.max_actions
    walks, observation = np.zeros(count, _WALK), np.zeros((count, size), np.float32)
    walks["rng"]["word"] = seeds
    return Forest(
        roots,
        np.zeros((count, game.num_players(), game.max_chance_outcomes() * believes), np.float32),
        walks,
        np.zeros((count, 1 << (edges // 16).bit_length()), _NODE),
        np.empty((count, edges), _EDGE),
        copied(roots),
        np.zeros((count, words_for(game.rules.max_actions)), np.int64),
        observation,
        observation.view(np.int32),
        _salt(size + words_for(game.rules.max_actions) + 1),
    )


@functools.cache
def _salt(length: int) -> Array:
    return spread_seed(0, length) | 1


@inline_kernel
def _key(f: Forest, i: int) -> int:
    """A hash of the depth, and of what the mover sees."""
    words, legal, walk = f.observation_words[i], f.legal[i], f.walks[i]
    key = wrapping_multiply(walk.depth * f.states[i].players + f.states[i].player, f.salt[-1])
    for k in range(len(words)):  # A float's low bits are mostly zeros, and would waste the product's.
        key = wrapping_add(key, wrapping_multiply(words[k] >> 12, f.salt[k]))
    for k in range(len(legal)):
        key = wrapping_add(key, wrapping_multiply(legal[k] ^ legal[k] >> 32, f.salt[len(words) + k]))
    return key


@inline_kernel
def _slot(nodes: Array, key: int) -> Record:
    """The node with this key, or the free slot where it belongs."""
    index = key >> 32 & len(nodes) - 1
    while nodes[index].count and nodes[index].key != key:
        index = index + 1 & len(nodes) - 1
    return nodes[index]


@kernel
def _select_edge(edges: Array) -> int:
    """PUCT, with an untried move taken to be as good as the average tried one."""
    visits, total = 0, 0.0
    for edge in edges:
        visits, total = visits + edge.visits, total + edge.total
    average, exploration = total / max(visits, 1), _EXPLORATION * math.sqrt(visits + 1)
    best, highest = 0, -np.inf
    for k in range(len(edges)):
        score = (edges[k].total + average + exploration * edges[k].prior) / (edges[k].visits + 1)
        if score > highest:
            best, highest = k, score
    return best


@kernel
def _sample_edge(edges: Array, rng: Record) -> int:
    """The index of an edge, drawn by the priors."""
    ticket = uniform(rng)
    for k in range(len(edges) - 1):
        ticket -= edges[k].prior
        if ticket < 0:
            return k
    return len(edges) - 1


@kernel
def _start_round(walk: Record, edges: Array) -> None:
    """Pick the leader, and then challengers that are good or little tried."""
    walk.round_seed = next_word(walk.rng)
    for place in range(min(walk.moves, ROUND)):
        highest, best = -np.inf, 0
        for k in range(walk.moves):
            score = edges[k].total - (place > 0) * _ROOT_EXPLORATION * edges[k].log_visits
            for earlier in range(place):
                score = -np.inf if walk.candidates[earlier] == k else score
            if score > highest:
                highest, best = score, k
        walk.candidates[place] = best
        edges[best].visits += 1
        edges[best].log_visits = math.log1p(edges[best].visits)


@kernel
def _finish_round(walk: Record, edges: Array) -> None:
    """Move each candidate's log-odds by its advantage over the round's policy-weighted mean."""
    width, leader = min(walk.moves, ROUND), edges[walk.candidates[0]].total
    weights = mean = 0.0
    for place in range(width):
        weight = math.exp(edges[walk.candidates[place]].total - leader)
        weights, mean = weights + weight, mean + weight * walk.results[place]
    for place in range(width):
        edges[walk.candidates[place]].total += _STEP_SIZE * (walk.results[place] - mean / weights)


@kernel
def _back_up(walk: Record, edges: Array, returns: Array) -> None:
    for depth in range(1, walk.depth):
        edges[walk.path[depth]].visits += 1
        edges[walk.path[depth]].total += returns[walk.movers[depth]]
    width = min(walk.moves, ROUND)
    walk.results[walk.simulations % width] = returns[walk.movers[0]]
    walk.simulations += 1
    walk.depth = 0
    if walk.simulations % width == 0:
        _finish_round(walk, edges)


@kernel
def _to_returns(scores: Array, spread: float) -> None:
    """Turn estimates of the final scores into estimates of the returns."""
    players, highest, total = len(scores), -np.inf, 0.0
    for seat in range(players):
        highest = max(highest, scores[seat])
    for seat in range(players):
        scores[seat] = math.exp((scores[seat] - highest) / spread)
        total += scores[seat]
    for seat in range(players):
        scores[seat] = (players * scores[seat] / total - 1) / (players - 1)


class SearchKernels(NamedTuple):
    """A whole search by the game's heuristics, and the two halves of a step that a network guides."""

    search_with_heuristics: Callable[..., None]
    select_leaves: Callable[..., int]
    expand_leaves: Callable[..., None]


@functools.cache
def build_search_kernels(
    name: str, rules: Rules, engine: Engine, heuristics: SearchHeuristics
) -> SearchKernels:
    """Specialise the search for the game called `name`. Each kernel is compiled when it is first called."""
    mark_legal, apply_action, observe = rules.mark_legal, rules.apply_action, rules.observe
    guide, estimate, spread, guess_hidden = heuristics
    sample_chance, max_actions, entry = engine.sample_chance, rules.max_actions, entry_kernel(name)
    write_returns, deal_by_belief = engine.write_returns, rules.deal_by_belief

    @kernel
    def follow(s: Record, walk: Record, edges: Array, edge: int) -> None:
        walk.path[walk.depth], walk.movers[walk.depth] = edge, s.player
        walk.depth += 1
        apply_action(s, edges[edge].action)
        sample_chance(s, walk.deal, local_zeros(MAX_CHANCE_RUN, np.int16), 0)

    @inline_kernel
    def start_simulation(f: Forest, i: int) -> None:
        s, walk = f.states[i], f.walks[i]
        place = walk.simulations % min(walk.moves, ROUND)
        if place == 0:
            _start_round(walk, f.edges[i])
        walk.deal.word = walk.round_seed
        copy_record(f.roots[i], s)
        if f.beliefs.shape[2]:
            deal_by_belief(s, s.player, f.beliefs[i], walk.deal)
        else:
            guess_hidden(s, s.player, walk.deal)
        follow(s, walk, f.edges[i], walk.candidates[place])

    @kernel
    def find_leaf(f: Forest, i: int, simulations: int, returns: Array) -> bool:
        """Walk tree `i` to a position that it lacks. Return false once its simulations are spent."""
        s, walk, edges = f.states[i], f.walks[i], f.edges[i]
        while True:
            if walk.moves and not walk.depth:
                between_rounds = walk.simulations % min(walk.moves, ROUND) == 0
                if walk.moves == 1 or (between_rounds and walk.simulations >= simulations):
                    return False
                start_simulation(f, i)
            if s.player == TERMINAL:
                write_returns(s, returns)
                _back_up(walk, edges, returns)
                continue
            fill(f.legal[i], 0)
            fill(f.observation[i], 0)
            mark_legal(s, f.legal[i])
            observe(s, s.player, f.observation[i])
            walk.key = _key(f, i)
            node = _slot(f.nodes[i], walk.key)
            if not node.count or walk.depth == _MAX_DEPTH:
                return True
            follow(s, walk, edges, node.first + _select_edge(edges[node.first : node.first + node.count]))

    @kernel
    def add_node(f: Forest, i: int, actions: Array, log_odds: Array, returns: Array) -> None:
        """Expand the leaf that the walk stopped at, given its policy and its estimated returns."""
        s, walk, edges = f.states[i], f.walks[i], f.edges[i]
        first, highest, total = walk.edges, -np.inf, 0.0
        new = edges[first : first + len(actions)]
        for k in range(len(new)):
            highest = max(highest, log_odds[k])
        for k in range(len(new)):
            new[k].action, new[k].visits, new[k].log_visits, new[k].total = actions[k], 0, 0.0, 0.0
            new[k].prior = math.exp(log_odds[k] - highest)
            total += new[k].prior
        for k in range(len(new)):
            new[k].prior /= total

        if not walk.moves:
            walk.moves = walk.edges = len(new)
            for k in range(len(new)):  # The noise breaks ties at random.
                new[k].total = log_odds[k] - highest + 1e-3 * uniform(walk.rng)
            return
        fits = first + len(new) + max_actions <= len(edges) and 2 * walk.nodes < len(f.nodes[i])
        if fits and walk.depth < _MAX_DEPTH:
            node = _slot(f.nodes[i], walk.key)
            node.key, node.first, node.count = walk.key, first, len(new)
            walk.nodes, walk.edges = walk.nodes + 1, first + len(new)
        if s.player == walk.movers[0] or walk.depth == _MAX_DEPTH or not fits:
            _back_up(walk, edges, returns)
        else:
            follow(s, walk, edges, first + _sample_edge(new, walk.deal))

    @entry
    def search_with_heuristics(f: Forest, simulations: int, trial: Array, returns: Array) -> None:
        """Search a forest of one tree until it has had `simulations` in all."""
        s, walk = f.states[0], f.walks[0]
        actions, ratings = local_zeros(max_actions, np.int32), local_zeros(max_actions, np.float64)
        while find_leaf(f, 0, simulations, returns):
            for seat in range(s.players):
                returns[seat] = estimate(s, seat)
            _to_returns(returns, spread(s))
            slot = _slot(f.nodes[0], walk.key)
            if walk.depth and s.player == walk.movers[0] and slot.key != walk.key:
                slot.key = walk.key  # Most leaves never come up again, so rate their moves only if they do.
                _back_up(walk, f.edges[0], returns)
            else:
                count = write_list(f.legal[0], actions)
                copy_record(s, trial[0])
                guide(s, trial[0], actions[:count], ratings)
                add_node(f, 0, actions[:count], ratings, returns)

    @entry
    def select_leaves(f: Forest, simulations: int, waiting: Array, masks: Array, returns: Array) -> int:
        """Walk every tree to a leaf. List those that got one, with their masks, and return how many."""
        count = 0
        for i in range(len(f.roots)):
            if find_leaf(f, i, simulations, returns):
                waiting[count] = i
                write_mask(f.legal[i], masks[count])
                count += 1
        return count

    @entry
    def expand_leaves(
        f: Forest,
        waiting: Array,
        starts: Array,
        actions: Array,
        log_odds: Array,
        values: Array,
        in_points: bool,
        returns: Array,
    ) -> None:
        """Expand the waiting leaves with a network's policies and values (in points, or in returns)."""
        for row in range(len(waiting)):
            s, moves = f.states[waiting[row]], slice(starts[row], starts[row + 1])
            for seat in range(s.players):
                returns[seat] = s.score[seat] if in_points else -values[row] / (s.players - 1)
            returns[s.player] = in_points * s.score[s.player] + values[row]
            if in_points:
                _to_returns(returns, spread(s))
            add_node(f, waiting[row], actions[moves], log_odds[moves], returns)

    return SearchKernels(search_with_heuristics, select_leaves, expand_leaves)
