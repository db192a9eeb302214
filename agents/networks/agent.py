"""A network as an agent."""

import copy
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from cabriola.agents.base import Agent
from cabriola.agents.networks.compiled import CompiledNetwork
from cabriola.agents.networks.model import Model
from cabriola.agents.networks.recall import Recollection, recall
from cabriola.agents.specs import Readers, read_number
from cabriola.envs import BatchEnv, Game, State
from cabriola.envs.checks import brief, require_extra
from cabriola.envs.jit import Array
from cabriola.envs.moves import Moves
from cabriola.storage import legacy

if TYPE_CHECKING:
    from cabriola.agents.networks.modules import Inputs, Network


MAX_TEMPERATURE = 1000


def _read_temperature(text: str) -> float:
    if not 0 <= read_number(text) <= MAX_TEMPERATURE:
        raise ValueError(f"temperature must be a number from 0 to {MAX_TEMPERATURE:,}, not {brief(text)}")
    return read_number(text)


class NetworkAgent(Agent):
    """Samples its moves from a network's policy, which reads only what the mover has seen.

    The network may read another observation than that of `game`. A `temperature` below 1 favours its
    likelier moves, and 0 plays the likeliest.
    """

    game: Game
    temperature = 1.0
    shipped_as: str | None = None
    """The generation, such as `ppo-v1`, if it was loaded by such a name or as `ppo`."""
    settings: ClassVar[Readers] = {"temperature": _read_temperature}
    """What may follow a checkpoint in a spec. Each is an attribute here, and a keyword of the constructor."""

    def __init__(self, game: Game, model: Model, seed: int | None = 0, temperature: float = 1.0) -> None:
        super().__init__(game, seed)
        self.model, self.temperature = model, temperature

    @property
    def network(self) -> "Network":
        """The network as a torch module. Once it has been asked for, it is what plays, so changes count."""
        require_extra("train", "torch")
        from cabriola.agents.networks.modules import as_network

        self.model = network = as_network(self.model)
        return network

    @network.setter
    def network(self, network: "Network") -> None:
        self.model = network

    def act(self, state: State) -> int:
        return self._sample(*self._infer_state(state)[:2]).item()

    def action_probabilities(self, state: State) -> dict[int, float]:
        moves, log_probabilities, _ = self._infer_state(state)
        odds = moves.tempered(log_probabilities, self.temperature).astype(np.float64)
        return dict(zip(moves.action.tolist(), (odds / odds.sum()).tolist(), strict=True))

    def value(self, state: State) -> float:
        """The discounted reward that the mover expects, in the units of the reward it was trained on."""
        return float(self._infer_state(state)[2][0])

    def act_batch(self, batch: BatchEnv, games: Array | None = None) -> Array:
        self.check_game(batch.game)
        games, step = batch.check_games(games), batch.current
        if not len(games):
            return np.zeros(0, np.int64)
        if self.reads_history:
            moves, memory = self._recalled_moves(self.recall_batch(batch, games), step.action_mask[games])
            return self._sample(moves, self.infer(moves, memory)[0])
        draws = self.rng.random(len(games))

        def choose(share: slice, threads: int) -> Array:
            moves = self.model.list_moves(step.observation, step.action_mask, games[share], threads)
            return self._sample(moves, self.infer(moves)[0], draws[share])

        return np.concatenate(self.model.in_shares(choose, len(games), batch.threads))

    def predict(self, observation: Mapping[str, Array], deterministic: bool = False) -> int:
        """An action from an AEC observation alone. A network with a memory needs `act`, and is refused.

        With `deterministic` it is the likeliest one. Such players often repeat moves for ever.
        """
        moves = self._moves_for(observation)
        if len(moves.position) != 1:
            raise ValueError("predict takes one observation; act_batch takes many")
        log_probabilities = self.infer(moves)[0]
        if deterministic:
            return int(moves.action[log_probabilities.argmax()])
        return int(self._sample(moves, log_probabilities)[0])

    def network_inputs(self, observation: Mapping[str, Array]) -> "Inputs":
        """The arguments of `network` for an AEC observation, or a stack of them, if it has no memory."""
        return self.network.inputs(self._moves_for(observation))

    # For the search and the advice

    def learned_belief(self, state: State) -> Array | None:
        """The mover's odds by seat, from itself on, and by card, if the network forms a belief."""
        if not self.model.has_belief:
            return None
        moves, memory = self._read_state(state)
        return self.model.card_odds(moves.position, memory)[0]

    @property
    def reads_history(self) -> bool:
        """Whether the game's own observation of a position is not enough for the network."""
        return bool(self.model.memory_size) or (
            self.model.game is not self.game and self.model.game != self.game
        )

    def infer(self, moves: Moves, memory: Array | None = None) -> tuple[Array, Array]:
        """`Model.infer`. One NaN would spoil the sampling for a whole batch, so it is refused."""
        log_probabilities, values = self.model.infer(moves, memory)
        if not math.isfinite(log_probabilities.dot(log_probabilities) + values.dot(values)):
            raise ValueError(f"the network of the agent {self.name} gave NaN or infinity")
        return log_probabilities, values

    def recall_state(self, state: State) -> Recollection:
        """The mover's memory and the network's own view, from the state's history."""
        return self._recall([state.current_player()], [np.array(state.events, np.int16)])

    def recall_batch(self, batch: BatchEnv, games: Array) -> Recollection:
        """The same for the listed games of a batch."""
        events, lengths = batch.histories
        self._history_cache.reserve(batch.num_envs * batch.game.num_players())
        return self._recall(batch.current.player[games].tolist(), [events[i, : lengths[i]] for i in games])

    def _recall(self, seats: list[int], histories: list[Array]) -> Recollection:
        if not isinstance(self.model, CompiledNetwork):  # Memories of weights that have changed are stale.
            weights = b"".join(array.tobytes() for array in self.model.weights().values())
            if vars(self).get("_remembered_by") != hash(weights):
                self._history_cache.clear()
                self._remembered_by = hash(weights)
        return recall(self.model, self._history_cache, seats, histories)

    def _recalled_moves(self, recalled: Recollection, mask: Array) -> tuple[Moves, Array | None]:
        model = self.model
        moves = model.list_moves(recalled.observation, mask)
        return moves, model.next_memory(moves.position, recalled.memory) if model.memory_size else None

    def _read_state(self, state: State) -> tuple[Moves, Array | None]:
        self.check_state(state)
        mask = state.legal_actions_mask()[None]
        if self.reads_history:
            return self._recalled_moves(self.recall_state(state), mask)
        return self.model.list_moves(state.observation_tensor()[None], mask), None

    def _infer_state(self, state: State) -> tuple[Moves, Array, Array]:
        moves, memory = self._read_state(state)
        return moves, *self.infer(moves, memory)

    def _sample(self, moves: Moves, log_probabilities: Array, draws: Array | None = None) -> Array:
        draws = self.rng.random(len(moves.position)) if draws is None else draws
        return moves.action[moves.sample(moves.tempered(log_probabilities, self.temperature), draws)]

    def _moves_for(self, observation: Mapping[str, Array]) -> Moves:
        if self.model.memory_size:
            raise ValueError(
                f"the agent {self.name} remembers the game so far, which one observation does not hold; "
                "use act(state), as in agent.act(env.unwrapped.game_state)"
            )
        if not isinstance(observation, Mapping) or not {"observation", "action_mask"} <= observation.keys():
            raise ValueError("an AEC observation is a dict with the keys 'observation' and 'action_mask'")
        seen, mask = np.atleast_2d(observation["observation"], observation["action_mask"])
        table, own = self.game.observation_layout, self.model.game.observation_layout
        if seen.shape[-1] == table.size != own.size:
            if not own.slices.keys() <= table.slices.keys():
                raise ValueError(
                    f"the agent {self.name} reads the full observation, which a basic one does not give; "
                    "use act(state)"
                )
            seen = np.concatenate([seen[..., table.slices[part]] for part in own.slices], axis=-1)
        return self.model.list_moves(seen, mask)

    def __copy__(self) -> Self:
        twin = super().__copy__()
        if not isinstance(self.model, CompiledNetwork):  # That one never changes.
            twin.model = copy.deepcopy(self.model)
        return twin

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(legacy.pickled_agent(state))
