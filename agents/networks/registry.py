"""Networks by name. A checkpoint stores the name and the options, never code or an import path."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from cabriola.agents.networks.architectures import Architecture, mlp, move_scorer, recurrent
from cabriola.envs import Game
from cabriola.envs.checks import boolean, brief, unknown
from cabriola.envs.kernels import FIRST_FEATURES

MAX_PARAMETERS = 100_000_000
READS = "really_reads"
"""In the spec of a user's move scorer, this overrules `features`; see `with_first_features`."""

BUILT_IN_NETWORKS: dict[str, Callable[..., Architecture]] = {
    "move_scorer": move_scorer,
    "mlp": mlp,
    "recurrent": recurrent,
}
USER_NETWORKS: dict[str, Callable[..., Any]] = {}

_RESERVED = ("move_scorer", "mlp")  # Users may have taken any later name first, so theirs wins.


@dataclasses.dataclass(frozen=True)
class MoveScorerFactory:
    """Marks a user's factory as one of modules that score the legal moves."""

    __wrapped__: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)


def register_network(name: str, factory: Callable[..., Any], *, scores_moves: bool = False) -> None:
    """Let configs and checkpoints name a network of your own.

    `factory(game, **options)` returns a `torch.nn.Module` that maps a batch of observations to
    `(logits, values)`, of the shapes (batch, actions) and (batch,). Masking is done for you.
    A factory that has no use for `game` may leave it out.

    With `scores_moves`, the module instead maps `(position, features, owner)` to a logit for each legal move
    and a value for each position. `position` has a row for each position, `features` one for each move, and
    `owner` each move's position. The rows are those of `game.feature_sets[features]` if the factory has an
    option `features` that holds a text, and otherwise those of `game.move_features`.

    Either may return a third tensor, its last hidden layer by position, for `ppo.hidden_cards_coef`.
    """
    if not isinstance(name, str) or not name or not callable(factory):
        raise ValueError("register_network takes a name and a function or class that builds the network")
    if _is_module(factory):
        raise ValueError("register_network takes a function or class that builds the network, not a network")
    if name in _RESERVED:
        raise ValueError(f"{name!r} is a built-in network; choose another name")
    USER_NETWORKS[name] = MoveScorerFactory(factory) if boolean("scores_moves", scores_moves) else factory


def network_factory(name: Any) -> Callable[..., Any]:
    """What builds the network with this name."""
    factories = {**BUILT_IN_NETWORKS, **USER_NETWORKS}
    if not isinstance(name, str) or name not in factories:
        raise ValueError(
            f"{unknown('network', name, factories)}. Your own need register_network first, "
            "which on the command line takes --import FILE"
        )
    return factories[name]


def is_built_in(spec: Mapping[str, Any]) -> bool:
    """Whether `{"name": ..., **options}` names a network of ours."""
    return network_factory(spec.get("name")) in BUILT_IN_NETWORKS.values()


def scores_moves(spec: Mapping[str, Any]) -> bool:
    """Whether it names a user's move scorer."""
    return isinstance(USER_NETWORKS.get(str(spec.get("name"))), MoveScorerFactory)


def scorer_features(spec: Mapping[str, Any]) -> str | None:
    """The name of the feature set that a user's move scorer reads, or `None` for any other network."""
    if not scores_moves(spec):
        return None
    option = inspect.signature(USER_NETWORKS[spec["name"]]).parameters.get("features")
    asked = spec.get(READS, spec.get("features", option and option.default))
    return asked if isinstance(asked, str) else FIRST_FEATURES


def with_first_features(spec: Mapping[str, Any]) -> dict[str, Any]:
    """A spec from before 0.3, when a user's move scorer got the first set whatever it asked for."""
    return dict(spec) if scorer_features(spec) in (None, FIRST_FEATURES) else {**spec, READS: FIRST_FEATURES}


def call_factory(game: Game, spec: Mapping[str, Any]) -> Any:
    """What `{"name": ..., **options}` stands for: an `Architecture`, or a user's fresh torch module."""
    options = {key: value for key, value in spec.items() if key != READS}
    factory = network_factory(name := options.pop("name", None))
    signature = inspect.signature(factory)
    first = next(iter(signature.parameters.values()), None)
    by_position = (game,) if first is not None and _stands_for_game(first, signature, options) else ()
    by_name = {"game": game} if "game" in signature.parameters and not by_position else {}
    try:
        signature.bind(*by_position, **by_name, **options)
    except TypeError as error:
        raise ValueError(f"the network {name!r} does not take these options: {error}") from None
    try:
        built = factory(*by_position, **by_name, **options)
    except TypeError as error:  # Such as a game or a text where torch wants a size.
        raise ValueError(
            f"the network {name!r} cannot be built as factory(game, **{brief(options)}): {error}"
        ) from error
    if isinstance(built, Architecture):
        check_size(sum((layer.inputs + 1) * layer.outputs for layer in built.layers))
    elif not _is_module(built):
        raise ValueError(f"the factory registered as {name!r} gave {brief(built)}, not a torch module")
    return built


def _stands_for_game(
    first: inspect.Parameter, signature: inspect.Signature, options: Mapping[str, Any]
) -> bool:
    """Whether a factory's first parameter takes the game by position, whatever it is called."""
    if first.kind > first.VAR_POSITIONAL:
        return False
    if "game" in signature.parameters:
        return first.name == "game"
    return first.default is first.empty and first.name not in options


def _is_module(thing: Any) -> bool:
    """`isinstance` would need torch, which checkpoints of our own networks do without."""
    return hasattr(thing, "named_parameters") and not inspect.isclass(thing)


def check_size(parameters: int) -> None:
    """Refuse a network past the limit, before any memory goes to it."""
    if parameters > MAX_PARAMETERS:
        raise ValueError(f"the network has {parameters:,} parameters, past the limit of {MAX_PARAMETERS:,}")
