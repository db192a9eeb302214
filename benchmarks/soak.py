"""Play many random and greedy steps in every variant of every game, with the invariants on.

python benchmarks/soak.py --steps 100_000_000
python benchmarks/soak.py --steps 5_000_000 --bounds-checks
"""

import argparse
import itertools
import math
import os
import sys
import tempfile
import time
from pathlib import Path

MAX_WIDTH = 1024
MIN_ROUNDS = 2000  # A short soak takes narrower batches, so that its games still reach their ends.
# How often a step is greedy, and the share of all steps played that way. Greedy steps cost the most.
MIXES = ((0.0, 0.6), (0.1, 0.35), (1.0, 0.05))
REWARDS = ("outcome", "score", "shaped")


def soak(steps: int, seed: int) -> None:
    # numba reads its settings when it is first imported, so these come after `main` has set them.
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    import numpy as np
    from reference.invariants import CONSERVATION, Auditor
    from reference.variants import VARIANTS, label

    from cabriola.agents import load_agent
    from cabriola.envs import BatchEnv

    rng, start = np.random.default_rng(seed), time.perf_counter()
    all_steps = greedy_steps = all_games = 0
    for game in VARIANTS:
        games = 0
        for (greediness, share), reward in itertools.product(MIXES, REWARDS):
            wanted, run_seed = steps * share / len(VARIANTS) / len(REWARDS), int(rng.integers(2**62))
            width = min(MAX_WIDTH, math.ceil(wanted / MIN_ROUNDS))
            batch = BatchEnv(game, width, run_seed, reward, copy=False)
            greedy = load_agent("greedy", game, seed=run_seed)
            batch.reset()
            auditor = Auditor(batch, CONSERVATION[game.name])
            rounds = rng.random(math.ceil(wanted / width)) < greediness
            try:
                for is_greedy in rounds:
                    actions = greedy.act_batch(batch) if is_greedy else batch.random_actions()
                    auditor.check(batch.step(actions))
            except Exception as error:
                error.add_note(f"in {game!r} with {reward=}, {greediness=}, {width=} and {run_seed=}")
                raise
            games += auditor.finished
            all_steps += width * len(rounds)
            greedy_steps += width * int(rounds.sum())
        print(f"{label(game):68}{games:12,} games", flush=True)
        all_games += games
    totals = f"{all_steps:,} steps ({greedy_steps:,} greedy) and {all_games:,} finished games"
    print(f"No invariant broke in {totals}, in {time.perf_counter() - start:.0f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--steps", type=int, default=1_000_000, help="the least number of steps, in all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--bounds-checks", action="store_true", help="recompile with numba's bounds checks")
    arguments = parser.parse_args()
    if arguments.steps < 1 or arguments.seed < 0:
        parser.error("--steps must be at least 1, and --seed at least 0")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with tempfile.TemporaryDirectory() as cache:
        if arguments.bounds_checks:
            os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=cache)
        soak(arguments.steps, arguments.seed)


if __name__ == "__main__":
    main()
