"""Versioned safetensors files: named tensors and a JSON header. Nothing in them is ever run."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors

from cabriola.envs.checks import brief
from cabriola.envs.jit import Array
from cabriola.storage.atomic import write_atomically
from cabriola.storage.formats import check_format, format_name

if TYPE_CHECKING:
    from torch import Tensor

MAX_HEADER_BYTES = 4 * 2**20

_KEY = "cabriola"
_LENGTH_BYTES = 8
_FLOATS = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}


def write_tensors(
    path: Path, kind: str, version: int, tensors: Mapping[str, "Tensor"], header: Mapping[str, Any]
) -> None:
    """Write a file of this kind and version, whole or not at all. `header` holds JSON values."""
    write_atomically(path, tensor_file_content(kind, version, tensors, header))


def tensor_file_content(
    kind: str, version: int, tensors: Mapping[str, "Tensor"], header: Mapping[str, Any]
) -> bytes:
    """What `write_tensors` writes."""
    from safetensors.torch import save

    # One sorted string, since several metadata keys would come out in a random order.
    description = json.dumps({"format": format_name(kind), "version": version, **header}, sort_keys=True)
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    return save(copies, {_KEY: description})


def read_header(path: Path, kind: str, newest: int) -> dict[str, Any]:
    """The header of a file of this kind, in a version up to `newest`. It is quick for a file of any size."""
    with _opened(path, "np") as file:
        description = (file.metadata() or {}).get(_KEY)
    if description is None:
        raise ValueError(f"{path} is a safetensors file from another program, not a Cabriola {kind}")
    try:
        header = json.loads(description)
    except (ValueError, RecursionError):
        raise ValueError(f"{path} has damaged metadata: it is not JSON") from None
    check_format(path, header, kind, newest)
    return header


def read_tensors(path: Path) -> dict[str, "Tensor"]:
    """A file's tensors, for torch."""
    with _opened(path, "pt") as file:
        # Copies, since the library's tensors keep the file mapped into memory.
        return {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118


def read_floats(path: Path) -> dict[str, Array]:
    """A file's tensors as float32 arrays, without torch."""
    with _opened(path, "np"):
        tensors = safetensors.deserialize(path.read_bytes())
    arrays = {}
    for name, tensor in tensors:
        if tensor["dtype"] == "BF16":  # NumPy lacks it. It is the upper half of a float32.
            values = (np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16).view(np.float32)
        elif tensor["dtype"] in _FLOATS:
            values = np.frombuffer(tensor["data"], _FLOATS[tensor["dtype"]])
        else:
            raise ValueError(
                f"{path} has weights that do not fit its network: {brief(name)} is {tensor['dtype']}"
            )
        with np.errstate(over="ignore"):
            arrays[name] = values.astype(np.float32).reshape(tensor["shape"])
    return arrays


@contextlib.contextmanager
def _opened(path: Path, framework: str) -> Iterator[Any]:
    with path.open("rb") as file:
        header_bytes = int.from_bytes(file.read(_LENGTH_BYTES), "little")
    if MAX_HEADER_BYTES < header_bytes < path.stat().st_size:
        raise ValueError(f"{path} has a header past the limit of {MAX_HEADER_BYTES:,} bytes")
    try:
        with safetensors.safe_open(path, framework) as file:
            yield file
    except (safetensors.SafetensorError, RuntimeError) as error:
        cause = brief(str(error))
        if path.suffix == ".safetensors":
            raise ValueError(f"{path} is cut short or damaged ({cause}); copy or download it again") from None
        raise ValueError(
            f"{path} is not a safetensors file ({cause}). Cabriola never unpickles a file, "
            "such as a Stable-Baselines3 zip or one from torch.save, since that can run code"
        ) from None
