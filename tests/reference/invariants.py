"""What must hold in every dealt position, checked on a whole batch of observations at once."""

import numpy as np

COPIES = np.array([10, 8, 5, 3, 2], np.float32)


def require(holds, rule):
    if not holds.all():
        raise AssertionError(f"broken in row {np.argwhere(~holds)[0, 0]}: {rule}")


def same(left, right, rule):
    require(np.abs(left - right) < 1e-3, rule)


def total(part, weights=1):
    """Each row's weighted sum. A product with a vector is several times faster than `sum` on short rows."""
    weights = np.full(part.shape[1:], weights, np.float32)
    return part.reshape(len(part), -1) @ weights.ravel()


def check_animouv(game, observations):
    seen = game.observation_layout.split(observations)
    animals = seen["animals"].reshape(len(observations), 12, -1)
    same(np.einsum("nas->na", animals), 1, "each animal stands on one square")
    same(np.einsum("nas->ns", animals), seen["occupied"].reshape(len(animals), -1), "one token a square")
    won, holding = total(seen["won"]), seen["holding"]
    same(won + total(holding) + total(seen["pile"], 24), 24, "a card is won, held or in the pile")
    same(total(seen["scores"], 24), won, "each card won is one point")
    same(total(seen["my_card"]), holding[:, 0], "a seat sees the card that it holds")
    same(total(seen["my_tokens"]), 3 * holding[:, 0], "a card has three animals")
    same(np.einsum("nc,nc->n", seen["my_card"], seen["won"]), 0, "a held card has not been won")


def check_goat_n_goat(game, observations):
    seen, mountains = game.observation_layout.split(observations), game.get_parameters()["mountains"]
    hands, flocks = total(seen["hand_sizes"], 12), total(seen["flock_sizes"], 28)
    row, deck = total(seen["row"], COPIES), total(seen["deck_size"], 84)
    spent = total(seen["discards"], COPIES) + total(seen["penalties"], 84)
    same(hands + flocks + row + deck + spent, 84, "there are 84 goats")
    same(total(seen["hand"], COPIES), 12 * seen["hand_sizes"][:, 0], "a seat sees its whole hand")
    same(total(seen["flocks"], COPIES), flocks, "the flocks have their stated sizes")
    require(row < 6.001, "the row holds six goats at most")
    on_offer = total(seen["mountains"], np.arange(3, 10) * max(map(mountains.count, mountains)))
    worth = 3 * sum(mountains)
    same(on_offer + total(seen["claimed"], worth), worth, "a mountain is on offer or claimed")
    if "unseen" in seen:
        unknown = hands - total(seen["hand"], COPIES) - total(seen["known"][:, 1:], COPIES)
        same(total(seen["unseen"], COPIES), deck + unknown, "unseen goats are in the deck or in a hand")


CONSERVATION = {"animouv": check_animouv, "goat_n_goat": check_goat_n_goat}


class Auditor:
    """Follows a freshly reset batch, and checks every step of it."""

    def __init__(self, batch, check_conservation):
        self.batch, self.check_conservation = batch, check_conservation
        self.paid = np.zeros((batch.num_envs, batch.game.num_players()))
        self.length = np.zeros(batch.num_envs, np.int64)
        self.finished = 0

    def check(self, step):
        game = self.batch.game
        self.check_observations(step.observation)
        legal = step.action_mask.view(np.uint8).sum(axis=1, dtype=np.uint16)
        require(legal >= 1, "some action is legal")
        require((step.player >= 0) & (step.player < game.num_players()), "a seat is to move")
        if self.batch.reward == "score" or (self.batch.reward == "outcome" and game.utility_sum() == 0):
            same(total(step.reward), 0, "rewards sum to zero")
        self.paid += step.reward
        self.length += 1
        require(self.length <= game.max_game_length(), "a game lasts max_game_length at most")
        if step.done.any():
            self.check_endings(step, np.flatnonzero(step.done))

    def check_observations(self, observations):
        if not (observations.min() >= 0 and observations.max() <= 1):
            require((observations >= 0) & (observations <= 1), "observations lie in [0, 1]")
        self.check_conservation(self.batch.game, observations)

    def check_endings(self, step, rows):
        game, reward = self.batch.game, self.batch.reward
        players, scores, paid = game.num_players(), step.scores[rows], self.paid[rows]
        best, returns = scores == scores.max(axis=1, keepdims=True), step.returns[rows]
        leads = (scores * players - scores.sum(axis=1, keepdims=True)) / (players - 1)
        if not game.pays_own_returns:
            shares = best / best.sum(axis=1, keepdims=True)
            same(returns, (shares * players - 1) / (players - 1), "the highest scores share the win")
        in_bounds = (returns > game.min_utility() - 1e-9) & (returns < game.max_utility() + 1e-9)
        require(in_bounds, "returns lie between min_utility and max_utility")
        if game.utility_sum() is not None:
            same(returns.sum(axis=1), game.utility_sum(), "returns add up to utility_sum")
        if reward == "shaped":
            require(paid >= game.worst_total_reward(shaped=True), "no seat gets less than the stated worst")
        else:
            same(paid, returns if reward == "outcome" else leads, "a game's rewards add up to its result")
        self.check_observations(self.batch.observe(rows % players, rows, final=True))
        self.finished += len(rows)
        self.paid[rows] = self.length[rows] = 0
