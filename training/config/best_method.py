"""The defaults of version 2: the best method that we know for a game, fitted to what a config states.

A run resumes from its short config because these are the same every time. Better ones need a new version.
"""

import contextlib
from collections.abc import Mapping
from typing import Any

from cabriola.agents.networks.architectures import Architecture
from cabriola.agents.networks.registry import call_factory, is_built_in, scores_moves
from cabriola.envs import Game
from cabriola.training.config.learners import user_learner
from cabriola.training.config.model import SECTIONS, TrainConfig, expand_short_form

# Where cards are hidden, a policy must stay mixed to be hard to exploit.
GENERAL = {"ppo.n_epochs": 1, "ppo.ent_coef": 0.2, "ppo.final_ent_coef": 0.1}
# SOAP repays its cost where moves share most of their features, but not on a wide observation.
_FOR_MOVE_FEATURES = {"ppo.optimizer": "soap", "ppo.learning_rate": 1e-2, "ppo.final_learning_rate": 1e-4}
_CAUTIOUS_RATES = {"ppo.learning_rate": 3e-3, "ppo.final_learning_rate": 1e-4}
FOR_OBSERVATIONS = {"network.hidden": [64, 64], "ppo.optimizer": "adam", **_CAUTIOUS_RATES}

FOLLOW_THE_BUDGET = frozenset({"ppo.num_envs", "ppo.batch_size", "ppo.advantage_filter"})
"""A run that is given a new budget keeps the values that it began with."""

_USUAL_MINUTES = 5
"""About what a game's own `total_steps` take."""
_MOST_THREADS = 8
"""The threads take turns at the Python between the kernels, so many would only wait for each other."""


def default_network(game: Game) -> str:
    """The network's name where neither the config nor the game gives one."""
    return "mlp" if game.move_features is None else "move_scorer"


def tuned_defaults(game: Game) -> dict[str, Any]:
    """By dotted key, the defaults for a config that states only `game`."""
    steps = FOR_OBSERVATIONS if game.move_features is None else _FOR_MOVE_FEATURES
    own = dotted({key: expand_short_form(key, value) for key, value in game.training_defaults().items()})
    if own.setdefault("network.name", default_network(game)) != default_network(game):
        steps = {key: value for key, value in steps.items() if not key.startswith("network.")}
    return GENERAL | steps | own


def best_defaults(config: TrainConfig, stated: Mapping[str, Any], game: Game) -> dict[str, Any]:
    """By dotted key, values for the keys that are not among the `stated` ones of `config`."""
    import joblib

    tuned = tuned_defaults(game)
    defaults = {key: value for key, value in tuned.items() if not key.startswith("network.")}
    defaults["threads"] = max(min(joblib.cpu_count() // config.workers, _MOST_THREADS), 1)
    if usual_steps := tuned.get("total_steps"):
        steps = stated.get("total_steps") or usual_steps
        share = steps / usual_steps if config.minutes is None else config.minutes / _USUAL_MINUTES
        defaults |= _for_a_short_run(tuned, share)
    if config.minutes is not None:
        defaults.pop("total_steps", None)
    if stated.get("reward", tuned.get("reward")) != "lead":
        defaults.pop("safe_lead", None)
    if not all(config.agents[spec].is_built_in for spec in config.opponents if spec in config.agents):
        defaults.pop("variants", None)  # An agent of the user's may know only the rules that it was made for.

    if config.init_from is None:
        network = _network(tuned, stated, game)
        defaults |= dotted({"network": network})
    else:
        network = _network_of_start(config, game)
    for key in _unfit_keys(config, network, game):
        defaults.pop(key, None)
    if network.get("features") != tuned.get("network.features"):
        defaults.pop("ppo.gae_lambda", None)  # A low one leans on values, which other features give worse.
    ours = _architecture(network, game)
    if network.get("name") != tuned["network.name"] and not (
        scores_moves(network) or (ours and ours.feature_set)
    ):
        defaults["ppo.optimizer"] = "adam"
    if not ours or stated.get("ppo.optimizer", defaults["ppo.optimizer"]) != tuned["ppo.optimizer"]:
        defaults |= _CAUTIOUS_RATES

    for start, end in (
        ("ppo.learning_rate", "ppo.final_learning_rate"),
        ("ppo.ent_coef", "ppo.final_ent_coef"),
    ):
        if start in stated and defaults[end] and defaults[start]:  # The schedule keeps its proportions.
            defaults[end] = float(f"{defaults[end] * stated[start] / defaults[start]:.6g}")
    return {key: value for key, value in defaults.items() if key not in stated}


def dotted(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values, with a key such as `ppo.gamma` for each entry of a section."""
    inner = {f"{name}.{key}": value for name in SECTIONS for key, value in values.get(name, {}).items()}
    return {key: value for key, value in values.items() if key not in SECTIONS} | inner


def _for_a_short_run(tuned: Mapping[str, Any], share: float) -> dict[str, Any]:
    """With a small share of the usual budget, large rollouts and minibatches would give too few updates."""
    halvings = sum(share < limit for limit in (1 / 5, 1 / 20, 1 / 80))
    sizes = {key: max(tuned[key] >> halvings, 2) for key in tuned.keys() & {"ppo.num_envs", "ppo.batch_size"}}
    return sizes | ({"ppo.advantage_filter": 0} if halvings > 1 else {})


def _network(tuned: Mapping[str, Any], stated: Mapping[str, Any], game: Game) -> dict[str, Any]:
    """The game's options for its own network mean nothing to another, nor its widths to other features."""
    ours, theirs = (
        {key.removeprefix("network."): value for key, value in each.items() if key.startswith("network.")}
        for each in (tuned, stated)
    )
    is_ours = all(theirs[key] == ours.get(key) for key in theirs.keys() & {"name", "features"})
    if is_ours and _architecture(ours | theirs, game):
        return ours | theirs
    return {"name": ours["name"]} | theirs


def _network_of_start(config: TrainConfig, game: Game) -> dict[str, Any]:
    with contextlib.suppress(ValueError, AttributeError):  # `for_new_run` reports what is no checkpoint.
        return config.agents[str(config.init_from)].load(game).model.spec  # type: ignore[attr-defined]
    return {}


def _unfit_keys(config: TrainConfig, network: Mapping[str, Any], game: Game) -> list[str]:
    """Those that stay off, since this network or learner cannot serve them."""
    ours, learner = _architecture(network, game), user_learner(config.learner.name)
    features = game.feature_sets.get(ours.feature_set or "") if ours else None
    has_own_update = learner is not None and sum("update" in vars(kind) for kind in learner.__mro__) > 1
    unfit = {
        "ppo.hidden_cards_coef": not (features and features.card_size),  # It has no belief to train.
        "ppo.advantage_filter": ours and ours.memory_size,  # A memory runs along all of a seat's decisions.
        "ppo.move_cutoff": has_own_update or scores_moves(network),  # The user's code may compare all moves.
    }
    return [key for key, is_unfit in unfit.items() if is_unfit]


def _architecture(network: Mapping[str, Any], game: Game) -> Architecture | None:
    """That of a built-in network whose options fit together. Preflight reports those that do not."""
    with contextlib.suppress(ValueError):
        return call_factory(game, network) if is_built_in(network) else None
    return None
