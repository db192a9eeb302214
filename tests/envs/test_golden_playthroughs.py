"""Short games that pin action ids and observation layouts, which saved states and checkpoints rely on.

A golden file starts with a saved state, and the rest is worked out from it. After a deliberate change, raise
the game's `encoding_version` and rewrite the files by running this one as a script.
"""

import json
import os
import random
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

from cabriola.envs import BatchEnv, aec_env, load_game

GOLDEN = sorted((Path(__file__).parent / "golden").glob("*.txt"))


def load(path):
    text = path.read_text().splitlines()[0]
    saved = json.loads(text)
    return load_game(saved["game"], **saved["options"]).deserialize_state(text)


def checksum(values):
    return f"{zlib.crc32(repr(values).encode()):08x}"


def nonzero(values):
    return " ".join(f"{i}" if values[i] == 1 else f"{i}:{values[i]:.4f}" for i in np.flatnonzero(values))


def transcript(path):
    end = load(path)
    game, state = end.game, end.game.new_initial_state()
    lines = [path.read_text().splitlines()[0], f"encoding version {game.encoding_version}"]
    lines.append("# player, action, its name; checksums of the legal actions and of every seat's observation")
    for action in end.history():
        seen = [nonzero(state.observation_tensor(seat)) for seat in range(game.num_players())]
        move = f"{state.current_player()} {action} {state.action_to_string(action)}"
        lines.append(f"{move}; {checksum(state.legal_actions())} {checksum(seen)}")
        state.apply_action(action)
    lines.append(f"scores {state.scores()}")
    lines.append("# seat 1's last observation: part, start, shape, and what is not zero")
    for name, part in game.observation_layout.split(state.observation_tensor(1)).items():
        start = game.observation_layout.slices[name].start
        lines.append(f"{name} {start} {part.shape} {nonzero(part.ravel())}".rstrip())
    return "\n".join(lines) + "\n"


def other_kernels(path):
    """A checksum of the results of the kernels that a transcript does not run."""
    state = load(path)
    batch, env = BatchEnv(state.game, 2, reward="shaped"), aec_env(state.game, reward="score")
    batch.reset()
    env.reset(seed=0)
    results = [str(state), state.resample_from_infostate(0, random.Random(0).random).history()]
    for _ in range(10):
        step = batch.step(batch.random_actions())
        env.step(env.game_state.legal_actions()[-1])
        results += [nonzero(array.ravel()) for array in (*step, batch.observe(1))] + [env.rewards]
        if env.game_state.is_terminal():
            env.reset()
    return checksum([results, batch.restore(batch.snapshot()).player.tolist(), env.game_state.history()])


def report():
    return {path.name: [transcript(path), other_kernels(path)] for path in GOLDEN}


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: path.stem)
def test_playthrough(path):
    assert transcript(path) == path.read_text()


@pytest.mark.slow
def test_plain_python_gives_the_same_results_without_warnings():
    assert any("8x8" in path.name for path in GOLDEN)
    code = f"import json, runpy; print(json.dumps(runpy.run_path({__file__!r})['report']()))"
    command = [sys.executable, "-W", "error", "-c", code]
    printed = subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert json.loads(printed) == report()


if __name__ == "__main__":
    for golden in GOLDEN:
        golden.write_text(transcript(golden))
