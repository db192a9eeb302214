"""Saving a result's reports in a folder that the user names."""

from collections.abc import Mapping
from pathlib import Path

from cabriola.storage.atomic import writing
from cabriola.storage.overwriting import check_overwrite, open_output, other_work

RESULTS = "results.json"
SETTINGS = "settings.json"
"""It marks the folder of a tournament, a sweep or an exploit search."""


def save_reports(folder: Path, reports: Mapping[str, bytes | str], force: bool) -> None:
    """Write `reports`, by their files' names, to any `folder`.

    Without `force` it writes none if one would replace other work, or the folder is another command's.
    """
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    encoded = {name: each.encode() if isinstance(each, str) else each for name, each in reports.items()}

    def is_ours(path: Path) -> bool:
        return path.is_file() and path.read_bytes() == encoded[path.name]

    def objection(path: Path) -> str | None:
        return None if is_ours(path) else other_work(path)

    if not force and (folder / SETTINGS).exists() and not is_ours(folder / RESULTS):
        raise ValueError(
            f"{folder} holds other work, so it is left alone; force=True saves there all the same"
        )
    for name in encoded:
        check_overwrite(folder / name, force, objection)
    for name, content in encoded.items():
        with open_output(folder / name, force, objection) as file:
            file.write(content)
