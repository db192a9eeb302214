"""What a training config holds. Every key but `game` has a default."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from cabriola.envs import Game, load_game
from cabriola.envs.batch import MAX_GAMES
from cabriola.envs.checks import MAX_SEED
from cabriola.envs.threads import MAX_THREADS

SELF = "self"
POOL = "pool"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class NetworkConfig(Section):
    """The network's name. Any other key is an option of that network."""

    model_config = ConfigDict(extra="allow")

    name: str = "move_scorer"
    """`move_scorer` or `mlp`, which take a list of widths as `hidden`, or a name from `register_network`."""


class PpoConfig(Section):
    num_envs: int = Field(256, ge=1, le=MAX_GAMES)
    """Games played at once."""
    n_steps: int = Field(64, ge=8, le=65_536)
    """Decisions in each game between updates."""
    batch_size: int = Field(1024, ge=2)
    """The largest minibatch. A rollout is split into equal ones."""
    n_epochs: int = Field(2, ge=1, le=100)
    """Passes over each rollout."""
    learning_rate: float = Field(2e-3, gt=0)
    """Adam's step size at the start."""
    final_learning_rate: float = Field(1e-4, ge=0)
    """Its step size at `total_steps`. It changes linearly."""
    gamma: float = Field(0.99, gt=0, le=1)
    """The discount from one decision of a seat to its next."""
    gae_lambda: float = Field(0.9, ge=0, le=1)
    """0 trusts the value estimates, and 1 the rewards."""
    clip_range: float = Field(0.2, gt=0)
    """How far an update may change a move's probability, as a share of it."""
    ent_coef: float = Field(0.01, ge=0)
    """The weight of the entropy bonus."""
    vf_coef: float = Field(0.5, ge=0)
    """The weight of the value loss."""
    max_grad_norm: float = Field(0.5, gt=0)
    """Longer gradients are scaled down to this."""
    target_kl: float | None = Field(None, gt=0)
    """Cut an update short once the policy has moved this far."""


class PoolConfig(Section):
    size: int = Field(8, ge=1, le=64)
    """Past snapshots kept. A new one replaces the one that the learner beats most."""
    every: int = Field(250_000, ge=1)
    """Steps between snapshots."""


class EvaluationConfig(Section):
    opponents: list[str] | None = Field(None, max_length=64)
    """Fixed agents to measure against. By default `random`, and `greedy` if the game has one."""
    games: int = Field(200, ge=1, le=1_000_000)
    """Games against each of them."""
    every: int = Field(250_000, ge=1)
    """Steps between evaluations. There is also one at the end."""


class TrainConfig(Section):
    version: Literal[1] = 1
    """The config format's version."""
    game: str
    """`animouv`, `goat_n_goat`, or a name given to `register_game`."""
    players: int | None = None
    """By default the game's own default, 2."""
    options: dict[str, Any] = {}
    """The game's other options, such as `observation`."""
    seed: int = Field(0, ge=0, le=MAX_SEED)
    """The same seed gives the same weights, on the same kind of CPU and with the same `threads`."""
    total_steps: int = Field(1_000_000, ge=1, le=10**15)
    """Decisions of the learner to train on. A run finishes its last rollout, so it may go past this."""
    reward: Literal["outcome", "score", "shaped"] = "score"
    """The reward to learn from."""
    device: str = Field("cpu", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    """`cpu`, `cuda`, `cuda:N`, `mps` or `auto`."""
    threads: int = Field(2, ge=1, le=MAX_THREADS)
    """CPU threads for torch and the move features."""
    init_from: str | None = None
    """A checkpoint to take the first weights from. Its network takes the place of `network`."""
    opponents: dict[str, Annotated[float, Field(ge=0)]] = Field({SELF: 1.0}, min_length=1, max_length=64)
    """Weights for who fills the other seats: `self`, `pool`, or anything that `load_agent` takes."""
    checkpoint_every: int = Field(250_000, ge=1)
    """Steps between checkpoints. A killed run resumes from the latest."""
    network: NetworkConfig = NetworkConfig()
    ppo: PpoConfig = PpoConfig()
    pool: PoolConfig = PoolConfig()
    evaluation: EvaluationConfig = EvaluationConfig()

    def load_game(self) -> Game:
        players = {} if self.players is None else {"players": self.players}
        return load_game(self.game, **{**self.options, **players})
