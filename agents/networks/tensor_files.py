"""Versioned safetensors files: named tensors and one JSON description. Nothing in them is ever run."""

import contextlib
import json
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from cabriola.envs.checks import brief
from cabriola.envs.files.atomic import write_atomically

MAX_HEADER_BYTES = 4 * 2**20

_KEY = "cabriola"
_PREFIX = "cabriola-"
_LENGTH_BYTES = 8


def write_tensors(
    path: Path, kind: str, version: int, tensors: Mapping[str, Tensor], facts: Mapping[str, Any]
) -> None:
    # One sorted string, since several metadata keys would come out in a random order.
    description = json.dumps({"format": _PREFIX + kind, "version": version, **facts}, sort_keys=True)
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(copies, {_KEY: description}))


def read_facts(path: Path, kind: str, version: int) -> dict[str, Any]:
    """The description alone, which is quick whatever the file's size."""
    with _opened(path) as file:
        return _facts(path, file, kind, version)


def read_tensors(path: Path, kind: str, version: int) -> tuple[dict[str, Tensor], dict[str, Any]]:
    with _opened(path) as file:
        facts = _facts(path, file, kind, version)
        # Copies, since the library's tensors keep the file mapped into memory.
        return {name: file.get_tensor(name).clone() for name in file.keys()}, facts  # noqa: SIM118


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        start = file.read(64)
    header_bytes = int.from_bytes(start[:_LENGTH_BYTES], "little")
    if start[_LENGTH_BYTES : _LENGTH_BYTES + 1] != b"{" or header_bytes >= 2**32:
        raise ValueError(f"{path} {_other_format(path, start)}")
    if header_bytes > MAX_HEADER_BYTES:
        raise ValueError(f"{path} has a header past the limit of {MAX_HEADER_BYTES:,} bytes")
    try:
        with safetensors.safe_open(path, "pt") as file:
            yield file
    except (safetensors.SafetensorError, RuntimeError) as error:
        if _is_cut_short(path, header_bytes):
            raise ValueError(f"{path} is cut short; copy or download it again") from None
        raise ValueError(f"{path} is damaged: {brief(str(error))}") from None


def _facts(path: Path, file: Any, kind: str, version: int) -> dict[str, Any]:
    description = (file.metadata() or {}).get(_KEY)
    if description is None:
        raise ValueError(f"{path} is a safetensors file from another program, not a Cabriola {kind}")
    try:
        facts = json.loads(description)
    except (ValueError, RecursionError):
        facts = None
    if not isinstance(facts, dict) or not isinstance(facts.get("format"), str):
        raise ValueError(f"{path} has damaged metadata: it is not a JSON object with a format")
    if facts["format"] != _PREFIX + kind:
        raise ValueError(f"{path} is not a Cabriola {kind}: its format is {brief(facts['format'])}")
    found = facts.get("version")
    if type(found) is not int or found < 1:
        raise ValueError(f"{path} has damaged metadata: its version is {brief(found)}")
    if found > version:
        raise ValueError(
            f"{path} has format version {brief(found)}, from a newer Cabriola; upgrade to open it"
        )
    return facts


def _is_cut_short(path: Path, header_bytes: int) -> bool:
    data_bytes = path.stat().st_size - _LENGTH_BYTES - header_bytes
    try:
        with path.open("rb") as file:
            header = json.loads(file.read(_LENGTH_BYTES + header_bytes)[_LENGTH_BYTES:])
        return any(
            entry["data_offsets"][1] > data_bytes for entry in header.values() if "data_offsets" in entry
        )
    except (ValueError, LookupError, TypeError, RecursionError):
        return data_bytes < 0


def _other_format(path: Path, start: bytes) -> str:
    """What a file that is not safetensors seems to be, judged without loading any of it."""
    never = "Cabriola never unpickles a file, since that can run code"
    if start.startswith(b"PK\x03\x04"):
        try:
            with zipfile.ZipFile(path) as archive:
                names = {name.rpartition("/")[2] for name in archive.namelist()}
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            names = set()
        if "policy.pth" in names:
            return f"is a Stable-Baselines3 zip, not a Cabriola checkpoint. {never}"
        if "data.pkl" in names:
            return f"is a pickle from torch.save, not a safetensors file. {never}"
        return "is a zip archive, not a safetensors file"
    if start[:1] == b"\x80" and start[1:2] in (b"\x02", b"\x03", b"\x04", b"\x05") and any(start[2:8]):
        return f"is a pickle, not a safetensors file. {never}"
    if start.startswith(b"version ") and b"git-lfs" in start:
        return "is a Git LFS pointer; `git lfs pull` fetches the file itself"
    if len(start) <= _LENGTH_BYTES:
        return f"is {'cut short' if start else 'empty'}; copy or download it again"
    return "is not a safetensors file"
