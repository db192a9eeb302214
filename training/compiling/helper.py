"""A second process that compiles into the cache while this one works, since numba compiles on one core."""

import contextlib
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence

from cabriola.envs.jit.cache import cache_folder, is_cached
from cabriola.training.compiling.rehearsals import Rehearsal

# The path comes first, since the rehearsals need it to load.
_HELPER = """
import pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
for rehearsal in pickle.load(sys.stdin.buffer):
    rehearsal()
"""


def compile_for(rehearsals: Sequence[Rehearsal]) -> None:
    """Compile what the cache lacks. This process starts at the first rehearsal, and a helper at the last."""
    missing = _not_cached(rehearsals)
    with _helper(list(reversed(missing[1:]))):
        for rehearsal in missing:
            rehearsal()


def compiling_meanwhile(rehearsals: Sequence[Rehearsal]) -> contextlib.AbstractContextManager[None]:
    """For the length of the block, a helper compiles what the cache lacks for `rehearsals`, in order."""
    return _helper(_not_cached(rehearsals))


def _not_cached(rehearsals: Sequence[Rehearsal]) -> list[Rehearsal]:
    return [rehearsal for rehearsal in rehearsals if not is_cached(rehearsal)]


@contextlib.contextmanager
def _helper(rehearsals: Sequence[Rehearsal]) -> Iterator[None]:
    """Nothing depends on it: whatever it fails to compile, this process compiles when it gets there."""
    with contextlib.ExitStack() as stack:
        if rehearsals and _can_help():
            with contextlib.suppress(
                Exception
            ):  # A user's game can refuse to be pickled in any way it likes.
                stack.callback(stack.enter_context(_start(rehearsals)).kill)
        yield


def _can_help() -> bool:
    import joblib

    # In a frozen program, `sys.executable` is that program.
    return joblib.cpu_count() > 1 and cache_folder() is not None and not getattr(sys, "frozen", False)


def _start(rehearsals: Sequence[Rehearsal]) -> "subprocess.Popen[bytes]":
    import cloudpickle

    with tempfile.TemporaryFile() as job:
        pickle.dump([entry for entry in sys.path if entry], job)  # An empty one is the working directory.
        cloudpickle.dump(rehearsals, job)
        job.seek(0)
        command = [sys.executable, "-P", "-c", _HELPER]
        return subprocess.Popen(command, stdin=job, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
