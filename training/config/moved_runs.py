"""Finding the checkpoints of a run whose project has been moved."""

import contextlib
from pathlib import Path

from cabriola.agents.networks.locations import CONFIG, MANIFEST
from cabriola.agents.refs import AgentRef


def after_any_move(ref: AgentRef, config_file: Path) -> AgentRef:
    """`ref`, with its checkpoint where that is now, if `config_file` is a run's own and both have moved.

    It tries the ends of the old path below each folder above the run, and takes only the content that the
    run began with.
    """
    old, manifest = ref.source, config_file.with_name(MANIFEST)
    if old is None or config_file.name != CONFIG or not manifest.is_file():
        return ref
    stored = manifest.read_text(encoding="utf-8", errors="replace")
    ends = [Path(*old.parts[start:]) for start in range(1, len(old.parts))]
    for place in (old, *(folder / end for end in ends for folder in config_file.resolve().parents)):
        with contextlib.suppress(OSError, ValueError):
            if f"#{ref.at(place).file_digest()}" in stored:
                return ref.at(place)
    return ref
