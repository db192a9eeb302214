"""The files and modules that a user names with `--import`, here and in other processes."""

import atexit
import contextlib
import hashlib
import importlib
import importlib.util
import os
import shutil
import sys
import tempfile
import traceback
from pathlib import Path
from typing import NamedTuple

from cabriola.envs.checks import brief
from cabriola.storage.folders import as_path

_IMPORTED: dict[str, Path | None] = {}
"""Modules by name, in order. One that `import NAME` would not find comes with its file."""
_FOLDERS: list[Path] = []
"""Where the user's modules lie, as opposed to installed ones."""


class Imports(NamedTuple):
    """What one process has imported, for another to import too."""

    modules: dict[str, Path | None]
    folders: list[Path]
    sources: dict[str, tuple[Path, bytes]]
    """The user's loaded modules by name, each with its file and that file's content."""

    def repeat(self) -> None:
        """Import the same code: from the same files if this machine has them, or else from copies."""
        modules, folders = self.modules, self.folders
        if not all(_content(path) == content for path, content in self.sources.values()):
            modules, folders = dict.fromkeys(modules), []
            sys.path.insert(0, str(self._write_copies()))
        _search_in(*folders)
        for name, path in modules.items():
            _import(name, path, name)

    def _write_copies(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="cabriola-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        for name, (path, content) in self.sources.items():
            copy = _place(folder, name, path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
        return folder


def import_code(target: str) -> None:
    """Run `target`, a Python file or a module's name, unless it has run already.

    A file can import the files beside it, and a module may lie in the working directory.
    """
    path = as_path(target)
    if path.suffix == ".py" or not all(part.isidentifier() for part in target.split(".")):
        name, file = _find_file(path)
    else:
        name, file = target, None
        _search_in(Path.cwd())
    _import(name, file, target)
    _IMPORTED[name] = file


def current_imports() -> Imports:
    """All that `import_code` has imported in this process, with the user's modules that it imported."""
    sources = {name: (path, path.read_bytes()) for name, path in _own_files().items() if path.is_file()}
    modules = {name: path for name, path in _IMPORTED.items() if name in sys.modules}
    return Imports(modules, list(_FOLDERS), sources)


def place_in_own_code(error: BaseException) -> str | None:
    """The file and line of the user's imported code at which `error` was raised, if it passed through any."""
    return _last_place(error, None)


def _find_file(given: Path) -> tuple[str, Path | None]:
    """The name that an `import` of the file would use, so that it runs once. If that is taken, another."""
    if given.suffix != ".py" or not os.path.isfile(given):  # noqa: PTH113 - Path.is_file raises for a long name
        raise ValueError(f"--import takes a .py file or a module's name, and there is none at {given}")
    path = given.resolve()
    root = path.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    _search_in(root, path.parent)
    parts = path.relative_to(root).with_suffix("").parts
    top = root / parts[0] / "__init__.py" if len(parts) > 1 else path
    if not any("." in part for part in parts) and _origin(parts[0]) == top:
        return ".".join(parts).removesuffix(".__init__"), None
    return f"imported_{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}", path


def _origin(name: str) -> Path | None:
    with contextlib.suppress(ValueError):  # `__main__` may have no spec.
        if (spec := importlib.util.find_spec(name)) and spec.origin:
            return Path(spec.origin).resolve()
    return None


def _search_in(*folders: Path) -> None:
    """Last on the path, so that a user's `random.py` cannot take a library's place."""
    _FOLDERS.extend(folder for folder in folders if folder not in _FOLDERS)
    sys.path.extend(str(folder) for folder in folders if str(folder) not in sys.path)
    importlib.invalidate_caches()


def _import(name: str, path: Path | None, label: str) -> None:
    try:
        with contextlib.redirect_stdout(sys.stderr):  # Stdout may be meant for JSON alone.
            if path is None:
                importlib.import_module(name)
            elif name not in sys.modules:
                _run_file(name, path)
    except (Exception, SystemExit) as error:  # A user's code can fail in any way it likes.
        problem = traceback.format_exception_only(error)[-1].strip()
        if isinstance(error, SyntaxError) and error.filename:
            place: str | None = f"{error.filename}, line {error.lineno}"
        else:
            place = _last_place(error, path)
        raise ValueError(f"cannot import {brief(label)}: {f'{place}: ' if place else ''}{problem}") from None


def _run_file(name: str, path: Path) -> None:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None  # The file ends in .py.
    sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(sys.modules[name])
    except BaseException:
        del sys.modules[name]
        raise


def _last_place(error: BaseException, file: Path | None) -> str | None:
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        path = Path(frame.f_code.co_filename).resolve()
        if path == file or _is_own(frame.f_globals.get("__name__", ""), path):
            return f"{path}, line {line}"
    return None


def _own_files() -> dict[str, Path]:
    if not _FOLDERS:
        return {}
    specs = {name: getattr(module, "__spec__", None) for name, module in list(sys.modules.items())}
    files = {name: Path(spec.origin).absolute() for name, spec in specs.items() if spec and spec.origin}
    return {name: path for name, path in files.items() if _is_own(name, path)}


def _is_own(name: str, path: Path) -> bool:
    """Going by the name too leaves out a virtual environment that lies inside one of the folders."""
    return _IMPORTED.get(name) == path or any(_place(folder, name, path) == path for folder in _FOLDERS)


def _place(folder: Path, name: str, path: Path) -> Path:
    """Where in `folder` an import looks for the module `name`, which was loaded from `path`."""
    return folder / (name.replace(".", "/") + ("/__init__.py" if path.name == "__init__.py" else ".py"))


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None
