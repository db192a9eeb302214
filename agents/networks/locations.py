"""Where a run's folder keeps its files."""

import os
from pathlib import Path

FINAL = "final.safetensors"
BEST = "best.safetensors"
CHECKPOINTS = "checkpoints"
RESUME_STATE = "resume.safetensors"
MANIFEST = "run.json"
CONFIG = "config.yaml"


def checkpoint_file(path: Path) -> Path:
    """The file that a path stands for: itself, or for a run's folder the final checkpoint."""
    return path / FINAL if os.path.isdir(path) else path  # noqa: PTH112 - Path.is_dir raises for a long name


def holds_checkpoints(folder: Path) -> bool:
    """Whether `folder` is a run's, or has any checkpoint in it."""
    return folder.is_dir() and ((folder / MANIFEST).exists() or bool(checkpoints_in(folder)))


def periodic_checkpoint(steps: int) -> str:
    """The name, within a run's folder, of the checkpoint after so many steps."""
    return f"{CHECKPOINTS}/step_{steps:012d}.safetensors"


def checkpoints_in(folder: Path) -> list[Path]:
    """A run's checkpoints from first to last, or those of any other folder by name."""
    if not (folder / CHECKPOINTS).is_dir():
        return sorted(path for path in folder.glob("*.safetensors") if path.name != RESUME_STATE)
    steps = sorted((folder / CHECKPOINTS).glob("*.safetensors"))
    if not (folder / FINAL).is_file():
        return steps or list(folder.glob(BEST))
    final = (folder / FINAL).read_bytes()
    return [*(path for path in steps if path.read_bytes() != final), folder / FINAL]
