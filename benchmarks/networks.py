"""The section that times the shipped networks: against the CPU's limit, in a move, and in the search."""

from typing import Any

import numpy as np
import torch
from tables import Tables
from timing import CASES, Work, case, race

from cabriola.agents import load_agent
from cabriola.agents.networks.architectures import Architecture
from cabriola.agents.networks.dense_kernels import TILE
from cabriola.agents.networks.registry import call_factory
from cabriola.envs import BatchEnv, load_game
from cabriola.envs.jit import Array, entry_kernel
from cabriola.envs.jit.lanes import load, store
from cabriola.envs.jit.vector_math import multiply_add
from cabriola.envs.moves import Moves

_POSITIONS = 256
_SIMULATIONS = 64
_ROUNDS = 1_000_000


@entry_kernel("benchmark")
def _multiply_add_in_registers(values: Array, rounds: int) -> None:
    """Five independent chains of two vectors each, and no loads: all that the multipliers can do."""
    w, x = load(values[0], TILE), values[0, 0]
    a, b, c, d, e = (
        load(values[1], TILE),
        load(values[2], TILE),
        load(values[3], TILE),
        load(values[4], TILE),
        w,
    )
    for _ in range(rounds):
        a, b, c = multiply_add(a, x, w), multiply_add(b, x, w), multiply_add(c, x, w)
        d, e = multiply_add(d, x, w), multiply_add(e, x, w)
    store(a + b + c + d + e, values[5], 0)


def networks(effort: float) -> Tables:
    """Each `ppo-v0`, compiled and in torch."""
    torch.set_num_threads(1)
    found: Tables = {"passes": [], "moves": []}
    for name, players in CASES:
        rates = race(_contenders(name, players), effort, turns=9)
        found["passes"].append(
            case(name, players)
            | {"Limit, 10⁹ a second": rates["limit"] / 1e9}
            | {f"{kind}, % of it": 100 * rates[kind] / rates["limit"] for kind in _PASSES}
        )
        found["moves"].append(
            case(name, players)
            | {"One move, µs": 1e6 / rates["move"], "In torch, µs": 1e6 / rates["move in torch"]}
            | {"In a batch, µs": 1e6 / rates["batch"], "`search`, simulations a second": rates["search"]}
        )
    return found


_PASSES = ("Compiled", "In torch", "Forward and backward in torch")


def _contenders(name: str, players: int) -> dict[str, Work]:
    game = load_game(name, players=players)
    agent, in_torch, batch = (
        load_agent("ppo-v0", game),
        load_agent("ppo-v0", game),
        BatchEnv(game, _POSITIONS, copy=False),
    )
    step, network, search = batch.reset(), in_torch.network, load_agent("search:checkpoint=ppo-v0", game)
    for _ in range(30):
        step = batch.step(agent.act_batch(batch))
    states = [state for state in map(batch.state, range(16)) if len(state.legal_actions()) > 1][:4]
    moves = agent.model.list_moves(step.observation, step.action_mask)
    inputs, values = network.inputs(moves), np.full((6, TILE), 0.5, np.float32)
    forward, backward = _multiply_adds(call_factory(game, agent.model.spec), moves)

    def counted(count: int, work: Any) -> Work:
        return lambda: (work(), count)[1]

    def train() -> None:
        sum(output.sum() for output in network(*inputs)).backward()

    passes = (
        counted(forward, lambda: agent.model.infer(moves)),
        counted(forward, lambda: network.infer(moves)),
        counted(forward + backward, train),
    )
    return dict(zip(_PASSES, passes, strict=True)) | {
        "limit": counted(5 * TILE * _ROUNDS, lambda: _multiply_add_in_registers(values, _ROUNDS)),
        "move": counted(len(states), lambda: list(map(agent.act, states))),
        "move in torch": counted(len(states), lambda: list(map(in_torch.act, states))),
        "batch": counted(_POSITIONS, lambda: agent.act_batch(batch)),
        "search": counted(_SIMULATIONS * len(states), lambda: list(map(search.act, states))),
    }


def _multiply_adds(architecture: Architecture, moves: Moves) -> tuple[int, int]:
    """Those of a forward pass, and of a backward one, which needs no gradient for the features."""
    forward = backward = 0
    for stack in architecture.stacks:
        rows = len(moves.action if stack[0].name == "move" else moves.position)
        sizes = [rows * layer.inputs * layer.outputs for layer in stack]
        forward += sum(sizes)
        backward += 2 * sum(sizes) - sizes[0] * (stack[0].name in ("move", "position.0"))
    return forward, backward
