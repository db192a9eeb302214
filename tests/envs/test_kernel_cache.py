"""The disk cache must notice edits that numba's own cache misses."""

import os
import subprocess
import sys

ENTRY = """
import helpers
from cabriola.envs.jit import entry_kernel
from helpers import scaled

@entry_kernel("test")
def by_name(x):
    return scaled(x)

@entry_kernel("test")
def by_module(x):
    return helpers.scaled(x)

print(*((kernel(1), bool(kernel.stats.cache_hits)) for kernel in (by_name, by_module)))
"""
HELPERS = """
from cabriola.envs.jit import kernel
from constants import FACTOR, TABLE

@kernel
def scaled(x):
    return x * FACTOR + TABLE[x]
"""
CONSTANTS = "import numpy as np\nFACTOR = 2\nTABLE = np.array([0, 10])\n"


def test_an_edit_in_another_file_recompiles(tmp_path):
    def check(result, cached):
        settings = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_DISABLE_JIT": "0"}
        command = [sys.executable, "-B", tmp_path / "entry.py"]
        printed = subprocess.check_output(command, env=os.environ | settings, text=True)
        assert printed.strip() == f"{result, cached} {result, cached}"

    def edit(name, old, new):
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))

    for name, text in {"entry.py": ENTRY, "helpers.py": HELPERS, "constants.py": CONSTANTS}.items():
        (tmp_path / name).write_text(text)
    check(12, cached=False)
    check(12, cached=True)
    edit("helpers.py", "+ TABLE", "- TABLE")
    check(-8, cached=False)
    edit("constants.py", "= 2", "= 3")
    check(-7, cached=False)
    edit("constants.py", "10]", "20]")
    check(-17, cached=False)


GENERIC = """
import sys
from cabriola.envs.jit import entry_kernel, kernel

def build(factor):
    @kernel
    def chant(x):
        for _ in range(x):  # Long enough not to be inlined.
            print(factor, factor, factor, factor)

    @entry_kernel(f"times{factor}")
    def entry(x):
        chant(x)

    return entry

for factor in sys.argv[1:]:
    build(int(factor))(1)
"""


def test_copies_of_a_kernel_cached_by_different_processes_stay_apart(tmp_path):
    def run(*factors):
        settings = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_DISABLE_JIT": "0"}
        command = [sys.executable, "-B", tmp_path / "generic.py", *factors]
        return subprocess.check_output(command, env=os.environ | settings, text=True).split()

    (tmp_path / "generic.py").write_text(GENERIC)
    assert run("2") + run("3") == run("2", "3") == ["2"] * 4 + ["3"] * 4
