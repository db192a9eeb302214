"""Training configs: their keys, and reading them from files as people write them."""

from cabriola.training.config.model import POOL, SECTIONS, SELF, TrainConfig  # noqa: F401
