"""The PettingZoo AEC environment under `encoding="choices"`."""

from typing import Any

import numpy as np

from cabriola.envs.aec import GameAECEnv
from cabriola.envs.checks import whole_number
from cabriola.envs.choices import ChoiceEncoding, Pages, dead_slot
from cabriola.envs.game import Game
from cabriola.envs.jit import Array


class ChoicesAECEnv(GameAECEnv):
    """An action is a slot on the mover's page. Turning the page pays nothing, and the same seat goes on."""

    encoding = "choices"

    def __init__(self, game: Game, reward: str, illegal: str, render_mode: str | None) -> None:
        super().__init__(game, reward, illegal, render_mode)
        self._choices, self._page = ChoiceEncoding(game), 0

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game as `GameAECEnv` does, on the mover's first page."""
        super().reset(seed, options)
        self._page = 0

    def observe(self, agent: str) -> dict[str, Array]:
        """The page that `agent` sees, and its mask. Unless it is to move, every slot is empty."""
        is_mover = self.agents and agent == self.agent_selection
        pages = self._show(agent, self._page if is_mover else 0)
        return {"observation": pages.observation[0], "action_mask": pages.action_mask[0]}

    def steps_for(self, move: int) -> list[int]:
        """The actions that play `move`, one of the game's own, from the page that the mover is on."""
        if not self.agents:
            raise self._no_game()
        move = whole_number("a move", move, 0, self.game.num_distinct_actions() - 1)
        if move not in self.game_state.legal_actions():
            raise self.game_state.refusal(move)
        steps: list[int] = []
        while move not in (pages := self._show(self.agent_selection, self._page + len(steps))).move:
            if not pages.action_mask[0, self._choices.next_page]:
                raise ValueError(f"{self.game.action_text(move)} is on a page that the mover has turned")
            steps.append(self._choices.next_page)
        return [*steps, pages.move[0].tolist().index(move)]

    def _act(self, action: Any) -> list[float]:
        action = whole_number("an action", action, 0, self._choices.next_page)
        pages = self._show(self.agent_selection, self._page)
        if not pages.action_mask[0, action]:
            rewards = self._forfeit(dead_slot(action, pages.action_mask[0]))
        elif action == self._choices.next_page:
            self._page += 1
            return [0.0] * self.game.num_players()
        else:
            rewards = super()._act(pages.move[0, action])
        self._page = 0
        return rewards

    def _show(self, agent: str, page: int) -> Pages:
        seen = super().observe(agent)
        return self._choices.show(seen["observation"][None], seen["action_mask"][None], np.array([page]))
