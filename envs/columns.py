"""Names for the columns of a row of features."""

from collections.abc import Iterable, Iterator
from itertools import product
from types import ModuleType


class Columns(ModuleType):
    """Names in order, each also an attribute that holds its index, as in `row[MOVE.wins]`.

    It is a module because numba reads a module's attributes as constants. A named tuple would be built
    again at each use, which is slow to compile.
    """

    def __init__(self, *names: str) -> None:
        super().__init__("columns")
        self._names = names
        for index, name in enumerate(names):
            setattr(self, name, index)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def numbered(name: str, last: int) -> list[str]:
    """The names of a run of columns, from `name_1` to that of `last`."""
    return [f"{name}_{number}" for number in range(1, last + 1)]


def blocks(kind: str, numbers: Iterable[int], names: Iterable[str]) -> list[str]:
    """The same names for each of several things in turn, as in `seat_0_lead` and `seat_1_lead`."""
    return [f"{kind}_{number}_{name}" for number, name in product(numbers, names)]
