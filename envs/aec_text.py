"""The PettingZoo AEC environment under `encoding="text"`."""

from typing import Any

from gymnasium import spaces

from cabriola.envs.aec import GameAECEnv
from cabriola.envs.text import ReplyError, prompt, read_move
from cabriola.envs.text.spaces import text_spaces


class TextAECEnv(GameAECEnv):
    """An observation is a prompt, and an action is a reply. One that cannot be read is an illegal move."""

    encoding = "text"

    def observe(self, agent: str) -> Any:
        """The prompt for `agent`."""
        return prompt(self.game_state, self._seat_of(agent))

    def steps_for(self, move: int) -> list[Any]:
        """The one reply that plays `move`, one of the game's own actions."""
        return [self.game_state.action_to_string(move)]

    def _act(self, action: Any) -> list[float]:
        try:
            return super()._act(read_move(self.game_state, action))
        except ReplyError as refusal:
            rewards = self._forfeit(refusal)
            self.infos[self.agent_selection]["reason"] = str(refusal)
            return rewards

    def _new_spaces(self) -> tuple[spaces.Space, spaces.Space]:
        return text_spaces(self.game)
