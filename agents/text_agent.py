"""A language model as an agent."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from cabriola.agents.base import Agent
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.checks import brief, whole_number
from cabriola.envs.jit import Array
from cabriola.envs.text import ReplyError, prompt, read_move

MAX_RETRIES = 100


@dataclasses.dataclass(frozen=True)
class ReplyCounts:
    """How well a `TextAgent`'s replies could be read."""

    moves: int = 0
    random_moves: int = 0
    """Those of `moves` that were played at random, since no reply could be read."""
    replies: int = 0
    """Each move that is not random took one readable reply."""

    @property
    def readable_replies(self) -> int:
        """The replies that named one legal move."""
        return self.moves - self.random_moves

    def plus(self, other: Self, times: int = 1) -> Self:
        """These counts, with `other` added so many times."""
        return type(self)(**{key: own + times * vars(other)[key] for key, own in vars(self).items()})


class TextAgent(Agent):
    """Plays the moves that a function names in its replies. The function gets prompts alone, so it is fair.

    Args:
        reply: Takes a prompt, and returns a reply.
        game: The `Game` that the agent is for, or `None` for any.
        seed: Starts the stream that its random moves come from.
        reply_batch: In place of `reply`, a function from a list of prompts to a list of replies.
        retries: How often to ask again, with the reason, before it plays a random legal move.
    """

    counts = ReplyCounts()
    """Over all that it has played."""

    def __init__(
        self,
        reply: Callable[[str], str] | None = None,
        game: Game | None = None,
        seed: int | None = 0,
        *,
        reply_batch: Callable[[list[str]], Sequence[str]] | None = None,
        retries: int = 2,
    ) -> None:
        function = reply_batch if reply is None else reply
        if not callable(function) or None not in (reply, reply_batch):
            raise ValueError(
                "TextAgent takes one function: `reply` for a prompt, or `reply_batch` for a list"
            )
        super().__init__(game, seed)
        self.reply, self.reply_batch = reply, reply_batch
        self.retries = whole_number("retries", retries, 0, MAX_RETRIES)
        self.name = getattr(function, "__name__", type(function).__name__)

    def act(self, state: State) -> int:
        """The action that the function names for the mover in `state`."""
        self.check_state(state)
        return self._choose([state])[0]

    def act_batch(self, batch: BatchEnv, games: Array | None = None) -> Array:
        """The action for the mover of each game of `batch`, or of those that `games` lists."""
        self.check_game(batch.game)
        return np.array(self._choose([batch.state(row) for row in batch.check_games(games)]), np.int64)

    def _choose(self, states: list[State]) -> list[int]:
        prompts, actions, replies = [prompt(state) for state in states], {}, 0
        asking = dict(enumerate(prompts))
        for _ in range(1 + self.retries):
            answers = dict(zip(asking, self._ask(list(asking.values())), strict=True))
            replies += len(answers)
            for row, answer in answers.items():
                try:
                    actions[row] = read_move(states[row], answer)
                    del asking[row]
                except ReplyError as reason:
                    asking[row] = f"{prompts[row]}\n\nYour last reply could not be used. {reason}"
        for row in asking:
            actions[row] = int(self.rng.choice(states[row].legal_actions()))
        self.counts = self.counts.plus(ReplyCounts(len(states), len(asking), replies))
        return [actions[row] for row in range(len(states))]

    def _ask(self, prompts: list[str]) -> Sequence[str]:
        if not prompts:
            return []
        replies = self.reply_batch(prompts) if self.reply_batch else list(map(self.reply, prompts))  # type: ignore
        if not isinstance(replies, list | tuple) or len(replies) != len(prompts):
            raise ValueError(
                f"the agent {self.name} must give a list of {len(prompts)} replies, not {brief(replies)}"
            )
        for reply in replies:
            if not isinstance(reply, str):
                raise ValueError(f"the agent {self.name} must reply with text, not {brief(reply)}")
        return replies
