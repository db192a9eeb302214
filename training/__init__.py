"""Training and evaluation. Only `train` needs torch."""

from cabriola.training.api import train
from cabriola.training.evaluation.match import evaluate

__all__ = ["evaluate", "train"]
