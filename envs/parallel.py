"""Any game through PettingZoo's parallel API."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from pettingzoo import ParallelEnv

from cabriola.envs.aec import GameAECEnv
from cabriola.envs.jit import Array
from cabriola.envs.layout import ObservationLayout
from cabriola.envs.state import State
from cabriola.envs.views import IndependentCopies


class GameParallelEnv(IndependentCopies, ParallelEnv):
    """The AEC environment `turns`, with every seat observing every step. Only the mover's action counts."""

    def __init__(self, turns: GameAECEnv) -> None:
        self._turns = turns
        self.game = turns.game
        self.metadata = turns.metadata
        self.render_mode = turns.render_mode
        self.possible_agents = turns.possible_agents
        self.observation_spaces = turns.observation_spaces
        self.action_spaces = turns.action_spaces
        self.state_space = turns.state_space
        self.agents: list[str] = []

    @property
    def game_state(self) -> State:
        """The live state, hidden cards included."""
        return self._turns.game_state

    @property
    def observation_layout(self) -> ObservationLayout:
        """The named parts of an observation."""
        return self._turns.observation_layout

    def steps_for(self, move: int) -> list[int]:
        """The mover's actions that play `move`, one of the game's own."""
        return self._turns.steps_for(move)

    def observation_space(self, agent: str) -> spaces.Space:
        """The space of `agent`'s observations: a dict of `observation` and `action_mask`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        """The space of `agent`'s actions, legal or not."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict, dict]:
        """Deal a new game, or start from `options["state"]`. Without a `seed`, the stream carries on."""
        self._turns.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return self._observations(), self._infos()

    def step(self, actions: dict[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        """Play the mover's entry of `actions`, a dict by agent. The other entries are not read."""
        turns = self._turns
        if not self.agents:
            raise ValueError("no game is in progress: call reset() first")
        if not isinstance(actions, Mapping) or turns.agent_selection not in actions:
            raise ValueError(f"actions must be a dict with an action for the mover, {turns.agent_selection}")
        turns.step(actions[turns.agent_selection])
        if any(turns.terminations.values()):
            self.agents = []
        ended = dict(turns.terminations), dict(turns.truncations)
        return self._observations(), dict(turns.rewards), *ended, self._infos()

    def state(self) -> Array:
        """Every seat's observation, in seat order, for a centralised critic."""
        return self._turns.state()

    def render(self) -> Any:
        """The whole table, hidden cards included."""
        return self._turns.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._turns.close()

    def _observations(self) -> dict[str, dict[str, Array]]:
        return {agent: self._turns.observe(agent) for agent in self.possible_agents}

    def _infos(self) -> dict[str, dict[str, Any]]:
        return {agent: info.copy() for agent, info in self._turns.infos.items()}
