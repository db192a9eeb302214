"""Versioned safetensors files: named tensors and one JSON description. Nothing in them is ever run."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from cabriola.agents.files import write_atomically

_KEY = "cabriola"


def write_tensors(
    path: Path, kind: str, version: int, tensors: Mapping[str, Tensor], facts: Mapping[str, Any]
) -> None:
    # One sorted string, since several metadata keys would come out in a random order.
    description = json.dumps({"format": f"cabriola-{kind}", "version": version, **facts}, sort_keys=True)
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(copies, {_KEY: description}))


def read_tensors(path: Path, kind: str, version: int) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            facts = json.loads((file.metadata() or {}).get(_KEY, "{}"))
            if facts.get("format") != f"cabriola-{kind}":
                raise ValueError(f"{path} is not a Cabriola {kind}")
            if facts["version"] > version:
                raise ValueError(f"{path} comes from a newer Cabriola; upgrade to open it")
            return {name: file.get_tensor(name) for name in file.keys()}, facts  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is not a safetensors file: {error}") from None
