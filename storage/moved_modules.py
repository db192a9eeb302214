"""Old names of modules that have moved. Users' pickles and Stable-Baselines3 zips still hold them."""

import importlib
import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def forward_modules(package: str, moved: Mapping[str, str]) -> None:
    """Make each old name within `package` import the module of the new name, when it is first asked for."""
    sys.meta_path.append(_Forwarder({f"{package}.{old}": f"{package}.{new}" for old, new in moved.items()}))


class _Forwarder:
    def __init__(self, moved: Mapping[str, str]) -> None:
        self._moved = moved

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._moved else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's default will do, since `exec_module` replaces it."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._moved[module.__name__])
