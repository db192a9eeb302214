"""Any game as a PettingZoo AEC environment."""

import warnings
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from cabriola.envs.checks import MAX_SEED, brief, one_of, whole_number
from cabriola.envs.drawing.renderer import RENDER_FPS, Renderer, render_modes
from cabriola.envs.engine.single import REFUSED, REWARDS
from cabriola.envs.game import Game
from cabriola.envs.jit import Array
from cabriola.envs.kernels import MAX_CHANCE_RUN, TERMINAL
from cabriola.envs.layout import ObservationLayout
from cabriola.envs.rng import spread_seed, streams
from cabriola.envs.spaces import layout_for, spaces_for
from cabriola.envs.starting import at_decision, check_start, state_option
from cabriola.envs.state import State
from cabriola.envs.views import IndependentCopies

ILLEGAL_MOVE_RULES = ("forfeit", "raise")


def forfeit_rewards(game: Game, reward: str, offender: int) -> list[float]:
    """Each seat's `reward` when the seat `offender` forfeits.

    The offender gets no more than the worst that legal play could pay, and the others share the gain.
    """
    others = game.num_players() - 1
    if reward == "outcome" and game.pays_own_returns:
        loss = float(game.min_utility())
        gain = float(np.clip(((game.utility_sum() or 0) - loss) / others, loss, game.max_utility()))
    else:
        loss = -1.0 if reward == "outcome" else float(game.worst_total_reward(shaped=reward == "shaped"))
        gain = -loss / others
    return [loss if seat == offender else gain for seat in range(others + 1)]


class GameAECEnv(IndependentCopies, AECEnv):
    """The environment that `aec_env` makes, with its arguments.

    It does the checks of PettingZoo's usual wrappers itself, which is several times faster.
    """

    encoding = "actions"

    def __init__(self, game: Game, reward: str, illegal: str, render_mode: str | None) -> None:
        super().__init__()
        self.game = game
        self._renderer = Renderer(game, render_mode)
        self.render_mode = render_mode
        self.metadata = {
            "name": f"{game.name}_v{game.env_version}",
            "render_modes": render_modes(game),
            "render_fps": RENDER_FPS,
            "is_parallelizable": False,
        }
        self._reward_kind = REWARDS.index(one_of("reward", reward, REWARDS))
        self._illegal = one_of("illegal", illegal, ILLEGAL_MOVE_RULES)

        self._size, self._actions = game.observation_layout.size, game.num_distinct_actions()
        self.possible_agents = [f"player_{seat}" for seat in range(game.num_players())]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces, self.observation_spaces = {}, {}
        for agent in self.possible_agents:
            self.observation_spaces[agent], self.action_spaces[agent] = self._new_spaces()
        self.state_space = spaces.Box(0, 1, (game.num_players() * self._size,), np.float32)

        self.agents: list[str] = []
        self._state: State | None = None
        self._forfeited = False
        self._rng = streams(spread_seed(None, 1))
        self._new_events = np.zeros(1 + MAX_CHANCE_RUN, np.int16)
        self._step_reward = np.zeros(game.num_players())

    @property
    def game_state(self) -> State:
        """The live state, hidden cards included."""
        if self._state is None:
            raise ValueError("the environment has no game yet: call reset() first")
        return self._state

    @property
    def observation_layout(self) -> ObservationLayout:
        """The named parts of an observation."""
        return layout_for(self.game, self.encoding)

    def steps_for(self, move: int) -> list[int]:
        """The mover's actions that play `move`, one of the game's own. In this encoding that is the move."""
        return [move]

    def observation_space(self, agent: str) -> spaces.Space:
        """The space of `agent`'s observations: a dict of `observation` and `action_mask`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        """The space of `agent`'s actions, legal or not."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal a new game, or start from `options["state"]`. Without a `seed`, the stream carries on."""
        given = state_option(self.game, options)
        start = self.game.new_initial_state() if given is None else check_start(self.game, given)
        rng = self._rng.copy() if seed is None else streams([whole_number("seed", seed, 0, MAX_SEED)])
        self._state = state = at_decision(start, rng)
        self._rng, self._forfeited = rng, False
        self.agents = self.possible_agents.copy()
        self.agent_selection = self.agents[state.current_player()]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {"forfeit": False} for agent in self.agents}
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Array]:
        """What `agent` sees, and its mask, which is all zeros unless it is to move."""
        seat = self._seat_of(agent)
        observation, mask = np.zeros(self._size, np.float32), np.zeros(self._actions, np.int8)
        wanted = mask[:0] if self._forfeited else mask
        self.game.write_observation(self.game_state.record, seat, observation, wanted)
        return {"observation": observation, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """The mover's observation (if `observe`), reward since it last moved, two end flags and info."""
        if not self.agents:
            raise self._no_game()
        return super().last(observe)

    def step(self, action: Any) -> None:
        """Play the mover's `action`. Once the game is over, each seat steps once more, with `None`."""
        if not self.agents:
            raise self._no_game()
        mover, state = self.agent_selection, self.game_state
        if self.terminations[mover] or self.truncations[mover]:
            self._was_dead_step(action)
            return

        if state.current_player() != self._seats[mover]:
            raise ValueError(
                "game_state was moved from outside the environment: look ahead on a clone() of it"
            )
        self.rewards = dict(zip(self.agents, self._act(action), strict=True))
        self._cumulative_rewards[mover] = 0.0
        self._accumulate_rewards()
        if self._forfeited or state.current_player() == TERMINAL:
            self.terminations = dict.fromkeys(self.agents, True)
            self.agent_selection = self.agents[(self._seats[mover] + 1) % len(self.agents)]
        else:
            self.agent_selection = self.agents[state.current_player()]
        if self.render_mode == "human":
            self.render()

    def state(self) -> Array:
        """Every seat's `observation_tensor`, in seat order, for a centralised critic."""
        return np.concatenate([self.game_state.observation_tensor(seat) for seat in self._seats.values()])

    def render(self) -> str | Array | None:
        """The whole table, hidden cards included."""
        if self.render_mode is None:
            warnings.warn("render() does nothing, because render_mode is None", stacklevel=2)
            return None
        return self._renderer.render(self.game_state)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()

    def _act(self, action: Any) -> list[float]:
        """Carry out the mover's action, and return each seat's reward."""
        action, state = whole_number("an action", action, 0, self._actions - 1), self.game_state
        count = self.game.engine.play(
            state.record, action, self._rng, self._new_events, self._reward_kind, self._step_reward
        )
        if count == REFUSED:
            return self._forfeit(state.refusal(action))
        state.extend(self._new_events[:count].tolist())
        return self._step_reward.tolist()

    def _forfeit(self, refusal: ValueError) -> list[float]:
        if self._illegal == "raise":
            raise refusal
        warnings.warn(
            f"{str(refusal).removesuffix('.')}. {self.agent_selection} forfeits the game.", stacklevel=4
        )
        self._forfeited = True
        self.infos = {agent: {"forfeit": agent == self.agent_selection} for agent in self.agents}
        return forfeit_rewards(self.game, REWARDS[self._reward_kind], self._seats[self.agent_selection])

    def _seat_of(self, agent: str) -> int:
        if agent not in self.possible_agents:
            raise ValueError(f"the agents are {', '.join(self.possible_agents)}, not {brief(agent)}")
        return self._seats[agent]

    def _no_game(self) -> ValueError:
        problem = "the environment has no game yet" if self._state is None else "the game is over"
        return ValueError(f"{problem}: call reset() first")

    def _new_spaces(self) -> tuple[spaces.Space, spaces.Space]:
        observations, actions = spaces_for(self.game, self.encoding)
        masks = spaces.Box(0, 1, (int(actions.n),), np.int8)
        return spaces.Dict(observation=observations, action_mask=masks), actions
