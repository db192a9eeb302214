"""The checks of a config that need torch. They run before a folder is touched or a rollout allocated."""

import inspect

import torch

from cabriola.agents.networks.modules import Network, build_network
from cabriola.envs import BatchEnv
from cabriola.training.config import POOL, SELF, TrainConfig
from cabriola.training.config.defaults import first_agent
from cabriola.training.config.errors import BadKeyError, naming_the_key
from cabriola.training.config.learners import user_learner
from cabriola.training.distributed.processes import machine_memory
from cabriola.training.records.starts import load_starts
from cabriola.training.selfplay.generators import borrowed_generators
from cabriola.training.selfplay.learner import Learner

MAX_MEMORY = 32 * 2**30

_SAMPLE_GAMES = 16


def check_before_training(config: TrainConfig) -> None:
    """Raise a `BadKeyError` for an agent or network that won't load, or a run that won't fit in memory."""
    with borrowed_generators(config):
        _check(config)


def _check(config: TrainConfig) -> None:
    games = config.load_games()
    game = games[0]
    named = {"opponents": config.opponents, "evaluation.opponents": config.evaluation.opponents or ()}
    for key, specs in named.items():
        with naming_the_key(key):
            for spec in specs:
                if key != "opponents" or spec not in (SELF, POOL):
                    for rules in games if key == "opponents" else [game]:
                        config.agents[spec].load(rules)
    if config.init_from is None:
        with naming_the_key("network"):
            needs = estimate_memory(config, network := build_network(game, config.network.model_dump()))
    else:
        with naming_the_key("init_from"):
            needs = estimate_memory(config, network := first_agent(config).network)
    if network.memory_size and config.ppo.advantage_filter:
        raise BadKeyError(
            "ppo.advantage_filter", "must be 0 for a network with memory, which needs every decision"
        )
    if config.starts is not None:
        with naming_the_key("starts"):
            if network.memory_size:
                raise ValueError("a network with memory must play each game from its deal")
            load_starts(config.starts).check_game(game)
    with naming_the_key("learner"):
        _check_learner(config)
    limit = min(MAX_MEMORY, machine_memory())
    if sum(needs.values()) > limit:
        whose = "the limit of" if limit == MAX_MEMORY else "this machine's"
        raise BadKeyError(
            max(needs, key=lambda key: needs[key]),
            f"training would need about {sum(needs.values()) / 2**30:,.0f} GiB of memory, "
            f"past {whose} {limit / 2**30:,.0f} GiB; choose less",
        )


def _check_learner(config: TrainConfig) -> None:
    name, learner = config.learner.name, user_learner(config.learner.name) or Learner
    if not issubclass(learner, Learner):
        raise ValueError(f"{name!r} is not a subclass of Learner")
    try:
        inspect.signature(learner.setup).bind(None, **config.learner.model_dump(exclude={"name"}))
    except TypeError as error:
        raise ValueError(f"the learner {name!r} does not take these options: {error}") from None


def estimate_memory(config: TrainConfig, network: Network) -> dict[str, float]:
    """Bytes, by the keys that decide them, scaled up from what a few early positions take."""
    batch = BatchEnv(network.game, _SAMPLE_GAMES, copy=False)
    step = batch.reset()
    for _ in range(8):
        step = batch.step(batch.random_actions())
    moves = network.list_moves(step.observation, step.action_mask)
    outputs: list[int] = []
    for module in network.eval().modules():
        if isinstance(module, torch.nn.Linear | torch.nn.Conv1d | torch.nn.Conv2d):
            module.register_forward_hook(lambda module, inputs, output: outputs.append(output.nbytes))
    network.infer(moves)

    ppo = config.ppo
    games = ppo.num_envs * (1 + len(config.variants))
    decisions = games * ppo.n_steps
    stored = sum(array.nbytes for array in moves) / _SAMPLE_GAMES + 4 * network.memory_size
    shown = sum(array.nbytes for array in step) / _SAMPLE_GAMES
    activations = sum(outputs) / _SAMPLE_GAMES
    weights = sum(tensor.nbytes for tensor in network.state_dict().values())
    snapshots = config.pool.size if config.opponents.get(POOL) else 0
    return {
        # A rollout is held twice while its store grows.
        "ppo.num_envs x ppo.n_steps": decisions * (2 * stored + 100) + games * (2 * shown + activations),
        "ppo.batch_size": min(ppo.batch_size, decisions) * (stored + 3 * activations),
        # Weights, gradients and Adam's two moments, and two more copies of it all during a save.
        "pool.size" if snapshots else "network": 3 * weights * (4 + snapshots),
    }
