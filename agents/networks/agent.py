"""A network as an agent."""

from collections.abc import Mapping

import numpy as np

from cabriola.agents.base import Agent
from cabriola.agents.networks.modules import Inputs, Network
from cabriola.agents.networks.torch_threads import threads_for
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.jit import Array
from cabriola.envs.moves import Moves


class NetworkAgent(Agent):
    """Samples its moves from a network's policy, which sees only the mover's observation and mask."""

    game: Game

    temperature = 1.0

    def __init__(self, game: Game, network: Network, seed: int | None = 0, temperature: float = 1.0) -> None:
        super().__init__(game, seed)
        self.network, self.temperature = network, temperature

    def action_probabilities(self, state: State) -> dict[int, float]:
        moves = self._moves_in(state)
        probabilities = moves.tempered(self.judge(moves)[0], self.temperature).astype(np.float64)
        return dict(zip(moves.action.tolist(), (probabilities / probabilities.sum()).tolist(), strict=True))

    def value(self, state: State) -> float:
        """The discounted reward that the mover expects, in the units of the reward it was trained on."""
        return float(self.judge(self._moves_in(state))[1][0])

    def act_batch(self, batch: BatchEnv, games: Array | None = None) -> Array:
        self.check_game(batch.game)
        games, step = batch.check_games(games), batch.current
        moves = self.network.list_moves(step.observation[games], step.action_mask[games], batch.threads)
        return moves.action[moves.sample(moves.tempered(self.judge(moves)[0], self.temperature), self.rng)]

    def predict(self, observation: Mapping[str, Array], deterministic: bool = False) -> int:
        """An action from an AEC observation alone. Deterministic players often repeat moves for ever."""
        moves = self._moves_for(observation)
        if len(moves.position) != 1:
            raise ValueError("predict takes one observation; act_batch takes many")
        log_probabilities = self.judge(moves)[0]
        if deterministic:
            return int(moves.action[log_probabilities.argmax()])
        return int(moves.action[moves.sample(moves.tempered(log_probabilities, self.temperature), self.rng)[0]])

    def network_inputs(self, observation: Mapping[str, Array]) -> Inputs:
        """The arguments of `network` for an AEC observation, or for a stack of them."""
        return self.network.inputs(self._moves_for(observation))

    def judge(self, moves: Moves) -> tuple[Array, Array]:
        """One NaN would spoil the sampling for a whole batch, so it is refused."""
        with threads_for(len(moves.position)):
            log_probabilities, values = self.network.judge(moves)
        if not np.isfinite(log_probabilities.sum() + values.sum()):
            raise ValueError(f"the network of the agent {self.name} gave NaN or infinity")
        return log_probabilities, values

    def _moves_in(self, state: State) -> Moves:
        self.check_state(state)
        return self.network.list_moves(state.observation_tensor()[None], state.legal_actions_mask()[None])

    def _moves_for(self, observation: Mapping[str, Array]) -> Moves:
        if not isinstance(observation, Mapping) or not {"observation", "action_mask"} <= observation.keys():
            raise ValueError("an AEC observation is a dict with the keys 'observation' and 'action_mask'")
        return self.network.list_moves(*np.atleast_2d(observation["observation"], observation["action_mask"]))
