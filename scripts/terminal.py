"""Playing at the terminal."""

import contextlib
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence

from rich.columns import Columns
from rich.console import Console
from rich.text import Text

from cabriola.agents import Agent, load_agent
from cabriola.agents.refs import AgentSpec
from cabriola.envs import Game
from cabriola.envs.checks import brief, nearest
from cabriola.envs.drawing.picture import picture_of
from cabriola.scripts.opening import open_game
from cabriola.scripts.save_file import SaveFile
from cabriola.scripts.session import REDEAL_NOTICE, GameSession
from cabriola.storage.folders import FilePath, as_path
from cabriola.storage.text import printable
from cabriola.training.analysis import default_adviser, opinion_of
from cabriola.training.records import GameRecord
from cabriola.training.records.commentary import result_line

__all__ = ["play"]

HELP = """\
Type a move, such as {example}, or one of these:
  moves        list your legal moves; `moves TEXT` lists those that contain TEXT
  hint         ask an agent
  undo         take back your last move
  table        show the table again
  log          list the moves so far
  save [FILE]  the game is saved as you play; this tells where, or gives it a new name
  resign       give the game up
  quit         stop, to continue later"""

CLEAR_SCREEN_AND_SCROLLBACK = "\033[H\033[2J\033[3J"
_HINTED_MOVES = 3


def play(
    game: Game | str | None = None,
    seats: Sequence[AgentSpec] | None = None,
    *,
    resume: "FilePath | None" = None,
    save: "FilePath | None" = None,
    hint: "AgentSpec | None" = None,
    seed: int | None = None,
) -> GameRecord:
    """Play on standard input and output, and return the game as it ends or is left.

    Name a `game` to start, or the file of one to `resume`. Each of `seats` is `"human"` or an agent. By
    default a person starts against `expert`, and a resumed game keeps its seats. The game is kept in `save`,
    in `resume` or in a new file in runs/games/. `hint` is the agent that gives hints, and `seed` fixes the
    deal and the agents' choices.
    """
    session, _, file = open_game(game, seats, resume, seed)
    adviser = None if hint is None else load_agent(hint, session.state.game, seed)
    if save is not None:
        file.move_to(as_path(save), session.record)
    _Terminal(session, adviser, file, seed).run()
    return session.record


class _Quit(Exception):  # noqa: N818 - not an error
    pass


class _Terminal:
    def __init__(
        self, session: GameSession, adviser: Agent | None, file: SaveFile, seed: int | None = None
    ) -> None:
        self.session, self.adviser, self.file, self.seed = session, adviser, file, seed
        self.shared = len(session.people) > 1
        self.viewer: int | None = None
        """The seat whose cards may be on the screen."""
        self.commands: dict[str, Callable[[], None]] = {
            "moves": self._list_moves,
            "hint": self._hint,
            "undo": self._undo,
            "table": self._show_table,
            "log": lambda: print(*session.log or ["Nobody has moved yet."], sep="\n"),
            "save": self._save_as,
            "resign": session.resign,
            "help": self._help,
            "?": self._help,
        }

    def run(self) -> None:
        session = self.session
        _reset_line_editing()
        print(f"{session.title}. Type `help` for the commands." if session.people else session.title)
        _say(session.opening_notice)
        try:
            while not session.over:
                if session.state.current_player() in session.people:
                    self._take_turn()
                else:
                    session.move_agent()
                    print(session.log[-1], flush=True)
        except (_Quit, EOFError, KeyboardInterrupt):
            pass
        finally:
            self._catch_up()
            notice = self._write()
            self._hide_cards()
            _say(notice)
            self._print_result()

    def _take_turn(self) -> None:
        session, seat = self.session, self.session.state.current_player()
        _say(self._write())
        if self.shared and self.viewer != seat:
            self._wait_for(seat)
        self.viewer, before = seat, session.record
        self._show_table()
        while session.record is before:
            line = self._read(f"seat {seat}> ")
            try:
                if self._catch_up():
                    raise ValueError("the game has moved on at another table, and this one has caught up")
                self._run_command(line)
            except (ValueError, OSError) as error:
                print(printable(f"Not done: {error}."))
        if session.state.current_player() != seat:
            self._hide_cards()
        _say(self._write())  # The window may be closed while an agent thinks.

    def _wait_for(self, seat: int) -> None:
        """Enter alone would not do: the last person may press it twice, hold it down or type ahead."""
        request = f"show {seat}"
        prompt = f"Seat {seat}: when nobody else is looking, type `{request}`. "
        while "".join(self._read(prompt).casefold().split()) != request.replace(" ", ""):
            print(f"`{request}` shows the cards, and `quit` stops.")

    def _run_command(self, line: str) -> None:
        word, _, rest = " ".join(line.split()).partition(" ")
        word = word.casefold()
        if word in self.commands and not rest:
            self.commands[word]()
        elif word == "moves":
            self._list_moves(rest)
        elif word == "save":
            self._save_as(line[len(word) :].strip())
        elif line:
            self._move(line)

    def _move(self, text: str) -> None:
        state, game = self.session.state, self.session.state.game
        action = game.actions_by_text.get(game.normal_text(text))
        if action is None:
            raise ValueError(f"{brief(text)} is no command and no move; try {self._nearest(text)} or `help`")
        if action not in state.legal_actions():
            raise ValueError(game.why_illegal(state.record[0], action))
        self.session.move(action)
        print(self.session.log[-1])

    def _legal_moves(self) -> list[str]:
        state = self.session.state
        return [state.action_to_string(action) for action in state.legal_actions()]

    def _nearest(self, text: str) -> str:
        known = {choice.casefold(): choice for choice in (*self._legal_moves(), *self.commands, "quit")}
        close = nearest(text.casefold(), known.keys() - {"help"}, 0.5)
        return f"`{known[close] if close else 'moves'}`"

    def _read(self, prompt: str) -> str:
        try:
            line = input(prompt).strip()
        except (EOFError, KeyboardInterrupt):
            print()
            raise
        if line.casefold() in ("quit", "exit", "q"):
            raise _Quit
        return line

    def _hide_cards(self) -> None:
        """At a shared keyboard, wipe what one person saw and typed, then repeat the latest moves."""
        if self.shared and self.viewer is not None:
            self.viewer = None
            _reset_line_editing()
            recent = self.session.log[-max(1, shutil.get_terminal_size().lines - 4) :]
            print(CLEAR_SCREEN_AND_SCROLLBACK, end="")
            print(self.session.title, *recent, sep="\n", flush=True)

    def _show_table(self) -> None:
        state = self.session.state
        print(f"\n{state.observation_string(self.viewer)}")
        _say(picture_of(state, self.viewer).warning() if state.game.picture else "")

    def _help(self) -> None:
        print(HELP.format(example=self._legal_moves()[0]))

    def _list_moves(self, part: str = "") -> None:
        if matches := [Text(move) for move in self._legal_moves() if part.casefold() in move.casefold()]:
            Console().print(Columns(matches, padding=(0, 2)))
        else:
            print(f"No legal move contains {brief(part)}.")

    def _hint(self) -> None:
        if self.adviser is None:
            self.adviser = default_adviser(self.session.state.game, self.seed)
        opinion = opinion_of(self.adviser, self.session.state, len(self.session.log) + 1)
        print(f"{printable(self.adviser.name)} would play:\n{opinion.text(_HINTED_MOVES)}")

    def _undo(self) -> None:
        redealt = self.session.undo()
        print(f"Back before move {len(self.session.log) + 1}.")
        if redealt:
            print(REDEAL_NOTICE)

    def _save_as(self, name: str = "") -> None:
        if name:
            self.file.move_to(as_path(name), self.session.record)
        else:
            _say(self.file.write(self.session.record))
        print(printable(f"Saved in {self.file.path}."))

    def _write(self) -> str:
        """Save a game that has begun. Return what must be said about that."""
        return self.file.write(self.session.record) if self.session.log or self.file.path else ""

    def _catch_up(self) -> bool:
        """Take over the moves that another table has saved in this game's file. Return whether it had any."""
        later = self.file.read_continuation(self.session.record)
        if later is not None:
            self.session.follow(later)
        return later is not None

    def _print_result(self) -> None:
        state, people = self.session.state, self.session.people
        if state.is_terminal() and not self.shared:
            print(f"\n{state.observation_string(people[0]) if people else state}")
        print(result_line(self.session.record))
        if self.file.path:
            advice = (
                "To see it again: cabriola replay"
                if self.session.over
                else "To go on: cabriola play --resume"
            )
            print(f"It is saved. {advice} {printable(shlex.quote(str(self.file.path)))}")


def _say(notice: str) -> None:
    if notice:
        print(notice)


def _reset_line_editing() -> None:
    """Importing readline gives `input` arrow keys. Its history would tell the next person what was typed."""
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):
            import readline

            readline.clear_history()
