"""The disk cache never serves a stale or damaged kernel, and a change in numba never passes in silence."""

import errno
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import ModuleType

import numba
import numpy as np
import pytest
from numba.core import bytecode, caching, cpu, dispatcher
from numba.core.typing.templates import builtin_registry

from cabriola.envs.jit import entry_kernel, kernel, numba_internals, unchecked
from cabriola.envs.memory import local_zeros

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


@pytest.mark.slow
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


@pytest.mark.slow
def test_copies_of_a_kernel_cached_by_different_processes_stay_apart(tmp_path):
    def run(*factors):
        settings = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_DISABLE_JIT": "0"}
        command = [sys.executable, "-B", tmp_path / "generic.py", *factors]
        return subprocess.check_output(command, env=os.environ | settings, text=True).split()

    (tmp_path / "generic.py").write_text(GENERIC)
    assert run("2") + run("3") == run("2", "3") == ["2"] * 4 + ["3"] * 4


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache folder."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))  # numba rereads it when it compiles.
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


PRELUDE = """
import enum, math, types, typing
import numba, numpy as np
from numba.extending import intrinsic, overload, register_jitable
from cabriola.envs.jit import entry_kernel, kernel
"""


def forget_overloads_from(module):
    """Otherwise they would go into the digest of every kernel that later tests load."""
    for template in builtin_registry.functions:
        if hasattr(template, "_overload_func") and template._overload_func.__module__ == module:
            del template._overload_func


@pytest.fixture
def run(cache, tmp_path, monkeypatch):
    """Define a kernel afresh, as a new process would. Give its result, and whether it came from the cache.

    Its file never changes, and `helpers` has none, so only the digest's own search can notice an edit.
    """

    def run(helpers, expression="helpers.f(x)", module="helpers"):
        path, names = tmp_path / "entry.py", {"__name__": "entry", "helpers": ModuleType(module)}
        path.touch()
        names["helpers"].__file__ = str(tmp_path / "helpers.py")
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, module, names["helpers"])
            patch.setitem(sys.modules, "entry", ModuleType("entry"))
            exec(PRELUDE + helpers, vars(names["helpers"]))
            exec(compile(f"def entry(x): return {expression}", path, "exec"), names)
            entry = entry_kernel("test")(names["entry"])
            try:
                return entry(1), bool(entry.stats.cache_hits)
            finally:
                forget_overloads_from(module)

    return run


def overloaded(setup, constant):
    """An overload runs as Python, so it can take a constant from anything."""
    return f"{setup}\ndef f(x): pass\n@overload(f)\ndef _(x):\n    k = {constant}\n    return lambda x: k"


# Each gives `f`, whose result is the number that takes the place of `$`.
ROUTES = {
    "global": "K = $\nf = kernel(lambda x: K)",
    "literal": "f = kernel(lambda x: $)",
    "array": "K = np.array([0] * 2000 + [$] + [0] * 2000)\nf = kernel(lambda x: K[2000])",
    "default": "f = kernel(lambda x, k=$: k)",
    "closure": "f = (lambda k: kernel(lambda x: k))($)",
    "nested function": "K = $\nf = kernel(lambda x: (lambda: K)())",
    "named tuple": "K = typing.NamedTuple('T', [('k', int)])($)\nf = kernel(lambda x: K.k)",
    "enum alias": "E = enum.Enum('E', [('A', 2), ('B', 3), ('C', $)])\nf = kernel(lambda x: E.C.value)",
    "place of None": "A, B = (None, 1) if $ == 2 else (1, None)\n"
    "f = kernel(lambda x: 2 * (A is None) + 3 * (B is None))",
    "repeated function": "A, B = map(lambda k: kernel(lambda: k), (2, 3))\nC = A if $ == 2 else B\n"
    "f = kernel(lambda x: 0 * A() * B() + C())",
    "library": "M = math if $ == 2 else np\nf = kernel(lambda x: 2 + isinstance(M.floor(0.5), float))",
    "compiler option": "def f(x):\n    y = 256 * x + 1\n    return 2 + (y > 1)\n"
    "f = numba.njit(locals={'y': numba.int8 if $ == 2 else numba.int64})(f)",
    "jitable": "K = $\nf = register_jitable(lambda x: K)",
    "intrinsic": "K = $\nf = intrinsic(lambda _, x: (x(x), lambda c, b, s, a: a[0].type(K)))",
    "overload": overloaded("K = $", "K"),
    "list": overloaded("K = [$]", "K[0]"),
    "dict": overloaded("K = {'k': $}", "K['k']"),
    "set": overloaded("K = {$}", "min(K)"),
    "base class": overloaded("class Base: k = $\nclass K(Base): pass", "K.k"),
    "instance": overloaded("class C: pass\nK = C()\nK.k = $", "K.k"),
    "namespace": overloaded("K = types.SimpleNamespace(k=$)", "K.k"),
}


@pytest.mark.slow
def test_a_file_under_another_module_name_does_not_import_the_old_one(tmp_path):
    (tmp_path / "games").mkdir()
    (tmp_path / "games" / "mine.py").write_text(
        "from cabriola.envs.jit import entry_kernel\nprint(__name__)\n"
        "@entry_kernel('test')\ndef double(x):\n    return 2 * x\nprint(double(2))\n"
    )
    script = "import runpy, sys; sys.path += ['.', 'games']\n"
    settings = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_DISABLE_JIT": "0"}
    through_runpy = "runpy.run_path('games/mine.py', run_name='gone')"
    for load, name in [
        ("import mine", "mine"),
        ("import games.mine", "games.mine"),
        *[(through_runpy, "gone")] * 2,
    ]:
        command = [sys.executable, "-B", "-c", script + load]
        printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | settings, text=True)
        assert printed.split() == [name, "4"]


@pytest.mark.parametrize("helpers", ROUTES.values(), ids=ROUTES)
def test_a_constant_is_followed_by_every_route(run, helpers):
    results = [run(helpers.replace("$", number)) for number in "232"]
    assert results == [(2, False), (3, False), (2, True)]


def test_a_users_module_may_have_a_standard_ones_name(run):
    assert [run(f"K = {k}", "helpers.K", module="turtle")[0] for k in (2, 3)] == [2, 3]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content, other: b"",
        lambda content, other: content[: len(content) // 2],
        lambda content, other: content[:-200] + bytes([content[-200] ^ 1]) + content[-199:],
        lambda content, other: other,
    ],
    ids=["empty", "truncated", "one bit", "another kernel"],
)
def test_a_damaged_file_is_compiled_again_and_mended(run, cache, damage):
    run("", "2")
    [file] = cache.rglob("*.kernel")
    run("", "3")
    [other] = set(cache.rglob("*.kernel")) - {file}
    file.write_bytes(damage(file.read_bytes(), other.read_bytes()))
    assert [run("", "2"), run("", "2")] == [(2, False), (2, True)]


def test_a_full_disk_leaves_nothing_behind(run, cache, monkeypatch):
    def fill_up(descriptor):
        os.ftruncate(descriptor, 100)
        raise OSError(errno.ENOSPC, "No space left on device")

    run("", "2")
    files = set(cache.rglob("*"))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        assert run("", "3") == (3, False)
    assert set(cache.rglob("*")) == files
    assert [run("", "3"), run("", "2")] == [(3, False), (2, True)]


def refuse_to_write(**_):
    raise PermissionError(errno.EROFS, "Read-only file system")


def test_a_read_only_cache_is_read(run, monkeypatch):
    run("", "2")
    monkeypatch.setattr(tempfile, "TemporaryFile", refuse_to_write)
    assert run("", "2") == (2, True)


def test_kernels_run_where_no_folder_is_writable(run, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", refuse_to_write)
    assert [run("", "2"), run("", "2")] == [(2, False), (2, False)]


def test_an_entry_kernel_with_no_source_file_runs(cache):
    assert entry_kernel("test")(eval("lambda x: x + 1"))(1) == 2


# Inner kernels, which have no machine code of their own


def test_a_plain_numba_function_can_call_kernels(capsys):
    shout = kernel(lambda x: print(x))
    double = kernel(lambda x: (shout(x), 2 * max(x, 0))[1])
    assert numba.njit(lambda x: double(x) + 1)(4) == 9
    assert capsys.readouterr().out == "4\n"


def test_kernels_can_call_each_other_in_a_circle(run):
    circle = "@kernel\ndef g(n):\n    return 0 if n == 0 else f(n - 1) + 10\n"
    circle += "@kernel\ndef f(n):\n    if n == 0:\n        return 0\n    return g(n - 1) + 1\n"
    assert [run(circle, "helpers.f(x + 4)")[0] for _ in range(2)] == [23, 23]


def test_a_kernel_is_compiled_for_a_constant_only_if_it_needs_one(cache):
    add, room = kernel(lambda x, y: x + y), kernel(lambda size: len(local_zeros(size, np.int64)))
    assert entry_kernel("test")(lambda x: add(x, 1) + add(x, 2) + room(3) + room(4))(0) == 10
    assert (len(add.signatures), len(room.signatures)) == (1, 2)


# Changes in numba


def test_serial_numbers_from_elsewhere_are_noticed(monkeypatch):
    def from_function(function, original=bytecode.FunctionIdentity.from_function):
        identity = original(function)
        identity.unique_id = next(renamed)
        return identity

    renamed = itertools.count(1)
    monkeypatch.setattr(bytecode.FunctionIdentity, "from_function", from_function)
    with pytest.raises(RuntimeError, match="_unique_ids, which has changed in numba"):
        numba_internals.number_functions_afresh()


def test_a_cache_that_numba_ignores_is_noticed(cache, monkeypatch):
    ignored = property(lambda self: caching.NullCache(), lambda self, value: None)
    monkeypatch.setattr(dispatcher.Dispatcher, "_cache", ignored, raising=False)
    with pytest.raises(RuntimeError, match="_cache, which has changed in numba"):
        entry_kernel("test")(lambda x: x)


@pytest.mark.parametrize("option", ["_nrt", "no_cfunc_wrapper", "no_cpython_wrapper"])
def test_an_option_that_numba_drops_is_noticed(run, monkeypatch, option):
    monkeypatch.setattr(cpu.CPUTargetOptions, option, None)
    with pytest.raises(KeyError, match=f"Unrecognized options.*{option}"):
        run("f = kernel(lambda x: x)")


def test_another_result_of_compile_is_noticed(cache, monkeypatch):
    entry = entry_kernel("test")(lambda x: x + 1)
    assert unchecked(entry, 0)(1) == 2
    monkeypatch.setattr(dispatcher.Dispatcher, "compile", lambda self, signature: self.overloads[signature])
    with pytest.raises(RuntimeError, match="compile, which has changed in numba"):
        unchecked(entry, 0)


def test_overloads_kept_elsewhere_are_noticed(monkeypatch):
    monkeypatch.setattr(builtin_registry, "functions", [])
    with pytest.raises(RuntimeError, match="overloads, which has changed in numba"):
        numba_internals.overloads()


def test_one_package_alone_imports_numbas_private_parts():
    root = Path(__file__).parents[3]
    files = (
        file
        for folder in ("agents", "envs", "scripts", "storage", "training")
        for file in (root / folder).rglob("*.py")
    )
    assert {file.parent.name for file in files if b"numba.core" in file.read_bytes()} == {"numba_internals"}
