"""The section that times the shipped `ppo`: in a move, in a batch, and in the search."""

from typing import Any

import torch
from tables import Tables
from timing import CASES, Work, case, race

from cabriola.agents import load_agent
from cabriola.envs import BatchEnv, load_game

_POSITIONS = 256
_SIMULATIONS = 64


def networks(effort: float) -> Tables:
    """Each `ppo`, compiled and in torch, on positions from its own play."""
    torch.set_num_threads(1)
    rows = []
    for name, players in CASES:
        rates = race(_contenders(name, players), effort, turns=9)
        rows.append(
            case(name, players)
            | {"One move, µs": 1e6 / rates["move"], "In torch, µs": 1e6 / rates["move in torch"]}
            | {"In a batch, µs": 1e6 / rates["batch"], "`search`, simulations a second": rates["search"]}
        )
    return {"moves": rows}


def _contenders(name: str, players: int) -> dict[str, Work]:
    game = load_game(name, players=players)
    agent, in_torch, search = (load_agent(spec, game) for spec in ("ppo", "ppo", "search"))
    in_torch.network.eval()  # Once it has been asked for, the torch module plays.
    batch = BatchEnv(game, _POSITIONS, copy=False)
    batch.reset()
    for _ in range(30):
        batch.step(agent.act_batch(batch))
    states = [state for state in map(batch.state, range(16)) if len(state.legal_actions()) > 1][:4]

    def counted(count: int, work: Any) -> Work:
        return lambda: (work(), count)[1]

    return {
        "move": counted(len(states), lambda: list(map(agent.act, states))),
        "move in torch": counted(len(states), lambda: list(map(in_torch.act, states))),
        "batch": counted(_POSITIONS, lambda: agent.act_batch(batch)),
        "search": counted(_SIMULATIONS * len(states), lambda: list(map(search.act, states))),
    }
