"""torch's thread count, on which the last bits of a network's output can depend."""

import contextlib
import sys
from collections.abc import Iterator

FEW_POSITIONS = 64


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Use that many threads within the block. Where nothing has imported torch, this does not either."""
    torch = sys.modules.get("torch")
    if torch is None or (before := torch.get_num_threads()) == count:
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def threads_for(positions: int) -> contextlib.AbstractContextManager[None]:
    """One thread for few positions: more gain nothing, and on a busy machine they wait for each other."""
    return torch_threads(1) if positions <= FEW_POSITIONS else contextlib.nullcontext()
