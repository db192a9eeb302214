"""Every private part of Stable-Baselines3 that this package uses. Each fails loudly if it has changed."""

from typing import Any

import stable_baselines3
from stable_baselines3.common.policies import BaseModel

from cabriola.envs.jit import Array


class SavesItsArguments:
    """For a policy with a constructor of its own, so that `policy.save` and `load` build it again."""

    def constructor_arguments(self) -> dict[str, Any]:
        """The keywords that build this policy."""
        raise NotImplementedError

    def save(self, path: str) -> None:
        """Write the policy alone, without its algorithm, to `path`."""
        _private(BaseModel, "_get_constructor_parameters")
        super().save(path)  # type: ignore[misc]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return self.constructor_arguments()


def latest_observations(model: Any) -> tuple[Array | None, Array | None]:
    """The observations that `model` last trained on, and if it had a `VecNormalize`, some from before that.

    Both are saved with the model. `set_env`, and `load` with an `env`, clear the first.
    """
    return _private(model, "_last_obs"), _private(model, "_last_original_obs")


def _private(owner: Any, name: str) -> Any:
    if not hasattr(owner, name):
        raise RuntimeError(
            f"Cabriola relies on {name}, which Stable-Baselines3 {stable_baselines3.__version__} lacks: "
            "upgrade Cabriola, or install an earlier Stable-Baselines3"
        )
    return getattr(owner, name)
