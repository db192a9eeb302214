"""Going through a recorded game, as text or as a GIF."""

import contextlib
import functools
import sys
import zlib
from itertools import islice
from pathlib import Path

from cabriola.envs import State
from cabriola.envs.checks import brief, require_extra, whole_number
from cabriola.storage.folders import FilePath, as_path
from cabriola.storage.overwriting import open_output
from cabriola.training.records import GameRecord
from cabriola.training.records.commentary import narrate, result_line
from cabriola.training.records.files import as_record
from cabriola.training.records.privacy import own_seat

__all__ = ["replay"]

MAX_GIF_FRAMES = 1000

_LAST_FRAME_MILLISECONDS = 3000
_PALETTE_FRAMES = 8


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
    `milliseconds`. Unless `force` is set, it replaces only an earlier replay of the same game.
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
        _write_gif(
            as_path(gif), _mark_of(record), [state for _, state in positions], seat, milliseconds, force
        )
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


def _write_gif(
    path: Path, mark: bytes, states: list[State], seat: int | None, milliseconds: int, force: bool
) -> None:
    if path.suffix.lower() != ".gif":
        raise ValueError(f"a GIF's name must end in .gif, unlike {path}")
    require_extra("render", "PIL")
    import numpy as np
    from PIL import Image

    from cabriola.envs.drawing import to_rgb

    with open_output(path, force, functools.partial(_why_not_ours, mark)) as file:
        # One palette for all frames keeps colours steady, and lets each frame store only what changed.
        sample = [*states[:: max(1, len(states) // _PALETTE_FRAMES)], states[-1]]
        palette = Image.fromarray(np.concatenate([to_rgb(state, seat) for state in sample])).quantize(255)
        frames = (
            Image.fromarray(to_rgb(state, seat)).quantize(palette=palette, dither=Image.Dither.NONE)
            for state in states
        )
        durations = [milliseconds] * (len(states) - 1) + [max(milliseconds, _LAST_FRAME_MILLISECONDS)]
        next(frames).save(
            file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0, comment=mark
        )


def _mark_of(record: GameRecord) -> bytes:
    """A GIF's comment, which tells its game by the moves alone, and so gives away no card."""
    moves = [event for event in record.state.events if event >= 0]
    return b"cabriola replay %08x" % zlib.crc32(ascii([record.state.game.name, moves]).encode())


def _why_not_ours(mark: bytes, path: Path) -> str | None:
    from PIL import Image

    if not path.is_file():  # A pipe loses nothing, and a folder cannot be opened.
        return None
    with (
        contextlib.suppress(OSError, ValueError, Image.DecompressionBombError),
        Image.open(path, formats=["GIF"]) as gif,
    ):
        if gif.info.get("comment") == mark:
            return None
    return "is not a replay of this game"
