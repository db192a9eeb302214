"""How well Animouv's beliefs guess the card of a rival that `ppo` never trained with, for docs/results.md.

python benchmarks/belief.py
"""

import argparse

import numpy as np
import tables
from ladder import SEEDS, game_of, title_of
from tables import Row

from cabriola.agents import load_agent
from cabriola.agents.seating import ask_agents
from cabriola.envs import BatchEnv
from cabriola.envs.animouv.heuristics.belief import TRUSTING
from cabriola.envs.animouv.state import CLUES, MAX_CLUE

STRANGERS = [("ppo-v0", True), ("blind", True), ("ismcts:simulations=100", True)]
STRANGERS += [("ppo-v0", False), ("blind", False), ("undoer", False), ("ismcts:simulations=100", False)]
GAMES, SEED = 200, SEEDS["animouv"]


def log_losses(rival: str, lock: bool) -> np.ndarray:
    """By game, the mean log loss of the learned, the fixed and the uniform belief at `ppo`'s decisions."""
    game = game_of("animouv", 2, lock)
    agents, batch = [load_agent(spec, game, SEED) for spec in ("ppo", rival)], BatchEnv(game, GAMES, SEED)
    model, parts = agents[0].model, game.observation_layout.slices  # type: ignore[attr-defined]
    seats, playing, step = np.arange(GAMES) % 2, np.ones(GAMES, bool), batch.reset()
    sums, counts = np.zeros((GAMES, 3)), np.zeros((GAMES, 1))
    while playing.any():
        card = batch.records["card"][np.arange(GAMES), 1 - seats]
        if len(games := np.flatnonzero(playing & (step.player == seats) & (card >= 0))):
            seen = step.observation[games]
            clues = seen[:, parts["clues"]].reshape(len(games), 2, CLUES, -1)[:, 1] * MAX_CLUE
            possible = seen[:, parts["possible"]].reshape(len(games), 2, -1)[:, 1]
            fixed = np.where(possible, TRUSTING @ clues, -np.inf)
            fixed = np.exp(np.maximum(fixed - fixed.max(axis=1, keepdims=True), -20))
            learned = model.card_odds(model.list_positions(seen), None)[:, 1]
            odds = np.stack([learned, fixed, possible], axis=1) * possible[:, None]
            sums[games] -= np.log(odds[np.arange(len(games)), :, card[games]] / odds.sum(axis=2))
            counts[games] += 1
        step = batch.step(ask_agents(batch, agents, np.where(playing, step.player != seats, 0)))
        playing &= ~step.done
    return sums / counts


def row(rival: str, lock: bool) -> Row:
    losses = log_losses(rival, lock)
    low, high = np.mean(losses[:, 0]) + np.array([-1.96, 1.96]) * np.std(losses[:, 0]) / GAMES**0.5
    learned, fixed, uniform = losses.mean(axis=0)
    return {
        "Game": title_of("animouv", lock),
        "The rival": f"`{rival}`",
        "Learned": f"{learned:.2f} ({low:.2f} to {high:.2f})",
        "Fixed": f"{fixed:.2f}",
        "Uniform": f"{uniform:.2f}",
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    tables.write("belief", [row(*stranger) for stranger in STRANGERS])


if __name__ == "__main__":
    main()
