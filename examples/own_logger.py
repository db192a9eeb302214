"""Send a run's metrics to a tracker of your own, such as Weights & Biases or MLflow.

python examples/own_logger.py runs/logged
"""

import numbers
import sys

from stable_baselines3.common.logger import KVWriter

from cabriola.training import train


class Tracker(KVWriter):
    """Calls `log(metrics, step=step)`, so `wandb.log` and `mlflow.log_metrics` both fit."""

    def __init__(self, log):
        self.log = log

    def write(self, key_values, key_excluded, step=0):
        self.log({key: float(v) for key, v in key_values.items() if isinstance(v, numbers.Real)}, step=step)


def show(metrics, step):
    print(f"{step:>9,} steps: entropy {-metrics['train/entropy_loss']:.2f}")


if __name__ == "__main__":
    train("goat_n_goat-quick", sys.argv[1], overrides={"total_steps": 100_000}, log_outputs=[Tracker(show)])
