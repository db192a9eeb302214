"""Everything that a run needs to carry on, in one file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from cabriola.agents.tensor_files import read_tensors, write_tensors
from cabriola.training.selfplay import SelfPlayPPO

VERSION = 1
_KIND = "resume-state"


def save_resume_state(path: Path, model: SelfPlayPPO, notes: Mapping[str, Any]) -> None:
    """`notes` are the run's own counters, as JSON values."""
    moments = model.policy.optimizer.state_dict()["state"]
    groups: dict[str, Mapping[str, Any]] = {
        "network": model.network.state_dict(),
        "optimizer": {
            f"{index}.{name}": value for index, state in moments.items() for name, value in state.items()
        },
        "pool": model.lineup.pool.state_dict(),
        "lineup": {"seats": model.lineup.seats},
        "batch": model.batch.snapshot(),
    }
    tensors = {
        f"{group}/{name}": torch.as_tensor(value)
        for group, named in groups.items()
        for name, value in named.items()
    }
    counters = {"steps": model.num_timesteps, "iteration": model.iteration, "updates": model._n_updates}
    write_tensors(path, _KIND, VERSION, tensors, {**counters, "notes": notes})


def load_resume_state(path: Path, model: SelfPlayPPO) -> dict[str, Any]:
    """Put the model back as it was saved, and return the notes."""
    tensors, facts = read_tensors(path, _KIND, VERSION)

    def group(prefix: str) -> dict[str, Tensor]:
        return {
            name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)
        }

    model.network.load_state_dict(group("network/"))
    optimizer = model.policy.optimizer
    moments = {
        int(index): group(f"optimizer/{index}.")
        for index in {name.split(".")[0] for name in group("optimizer/")}
    }
    optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
    model.lineup.pool.load_state_dict(group("pool/"))
    model.lineup.seats[:] = tensors["lineup/seats"].numpy()
    model.batch.restore({name: value.numpy() for name, value in group("batch/").items()})
    model.num_timesteps, model.iteration, model._n_updates = (
        facts["steps"],
        facts["iteration"],
        facts["updates"],
    )
    return facts["notes"]
