"""Going through a recorded game, as text or as a GIF."""

import contextlib
import sys
from itertools import islice
from pathlib import Path

from cabriola.envs import State
from cabriola.envs.checks import brief, require_extra, whole_number
from cabriola.envs.files.atomic import open_atomically
from cabriola.envs.files.folders import FilePath, as_path
from cabriola.envs.files.overwriting import check_overwrite
from cabriola.training.records import GameRecord
from cabriola.training.records.commentary import narrate, result_line
from cabriola.training.records.files import as_record
from cabriola.training.records.privacy import own_seat

__all__ = ["replay"]

MAX_GIF_FRAMES = 1000

_LAST_FRAME_MILLISECONDS = 3000
_PALETTE_FRAMES = 8
_GIF_COMMENT = b"cabriola replay"


def replay(
    record: "GameRecord | FilePath",
    *,
    seat: int | None = None,
    first: int = 0,
    last: int | None = None,
    gif: "FilePath | None" = None,
    milliseconds: int = 700,
    force: bool = False,
    reveal: bool = False,
) -> None:
    """Show the positions after moves `first` to `last`, as `seat` saw them or with every card face up.

    A person's game that was not played to its end is shown from their seat, unless `reveal` is set.

    `record` is a game, or a file whose first game is taken. At a terminal this waits for a key after each
    position; elsewhere it prints them all. With `gif`, it draws them into that file instead, each for
    `milliseconds`. Unless `force` is set, it replaces only an earlier replay that is not write-protected.
    """
    record = as_record(record)
    if seat is not None:
        seat = whole_number("seat", seat, 0, len(record.agents) - 1)
    elif not reveal:
        seat = own_seat(record)
    first = whole_number("first", first, 0, record.moves)
    last = record.moves if last is None else min(whole_number("last", last, first, 10**9), record.moves)
    positions = islice(narrate(record), first, last + 1)

    if gif is not None:
        if last - first >= MAX_GIF_FRAMES:
            raise ValueError(
                f"a GIF takes up to {MAX_GIF_FRAMES:,} positions, not {last - first + 1:,}; "
                "choose its first and last move"
            )
        milliseconds = whole_number("milliseconds", milliseconds, 20, 60_000)
        _write_gif(as_path(gif), [state for _, state in positions], seat, milliseconds, force)
        return
    pages = [
        f"{line}\n{state if seat is None else state.observation_string(seat)}\n" for line, state in positions
    ]
    if last == record.moves:
        pages[-1] += result_line(record)
    if sys.stdin.isatty() and sys.stdout.isatty():
        _step_through(dict(enumerate(pages, first)))
    else:
        print(*pages, sep="\n")


def _step_through(pages: dict[int, str]) -> None:
    first, last = min(pages), max(pages)
    numbered, at = {str(number): number for number in pages}, first
    print(pages[at])
    while True:
        try:
            answer = input(f"[{at}/{last}] Enter: next, b: back, a move's number, q: quit > ").strip().lower()
        except (EOFError, KeyboardInterrupt):
            print()
            return
        if answer in ("q", "quit") or (not answer and at == last):
            return
        target = {"": at + 1, "b": max(at - 1, first), "back": max(at - 1, first), **numbered}.get(answer)
        if target is None:
            print(f"{brief(answer)} is neither b, q nor a move from {first} to {last}.")
        else:
            at = target
            print(f"\n{pages[at]}")


def _write_gif(path: Path, states: list[State], seat: int | None, milliseconds: int, force: bool) -> None:
    if path.suffix.lower() != ".gif":
        raise ValueError(f"a GIF's name must end in .gif, unlike {path}")
    require_extra("render", "PIL")
    import numpy as np
    from PIL import Image

    from cabriola.envs.drawing import to_rgb

    check_overwrite(path, force, _why_not_a_replay)
    with open_atomically(path) as file:
        # One palette for all frames keeps colours steady, and lets each frame store only what changed.
        sample = [*states[:: max(1, len(states) // _PALETTE_FRAMES)], states[-1]]
        palette = Image.fromarray(np.concatenate([to_rgb(state, seat) for state in sample])).quantize(255)
        frames = (
            Image.fromarray(to_rgb(state, seat)).quantize(palette=palette, dither=Image.Dither.NONE)
            for state in states
        )
        durations = [milliseconds] * (len(states) - 1) + [max(milliseconds, _LAST_FRAME_MILLISECONDS)]
        next(frames).save(
            file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0, comment=_GIF_COMMENT
        )


def _why_not_a_replay(path: Path) -> str | None:
    import numpy as np
    from PIL import Image

    if not path.is_file():  # A pipe loses nothing, and a folder cannot be opened.
        return None
    with (
        contextlib.suppress(OSError, ValueError, Image.DecompressionBombError),
        Image.open(path, formats=["GIF"]) as gif,
    ):
        if gif.info.get("comment") == _GIF_COMMENT:
            return None
        # The first release wrote no comment. Its GIFs loop, have these sizes, and a margin of this colour.
        if gif.info.get("loop") == 0 and gif.width % 480 == 16 and gif.height % 16 == 0:
            margin = np.array(gif.crop((0, 0, 8, gif.height)).convert("RGB"), int)
            off_colour = np.abs(margin - (246, 241, 231)).max()  # The palette shifts it a little.
            if off_colour <= 12 and (margin == margin[0, 0]).all():
                return None
    return "is not a GIF that `replay` made"
