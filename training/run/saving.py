"""Saving a run, and carrying on from its latest save.

A save writes the logs, then the resume state, then the checkpoints that hold the same weights. Wherever a
kill falls, the logs can be cut back to the state, and no checkpoint is ahead of it.
"""

from cabriola.agents.networks.checkpoint import write_checkpoint
from cabriola.agents.networks.locations import BEST, FINAL, RESUME_STATE, periodic_checkpoint
from cabriola.training.run.folder import RunFolder, steps_in
from cabriola.training.run.logs import CsvLog
from cabriola.training.run.resume import RunStats, read_resume_state, save_resume_state
from cabriola.training.selfplay.trainer import Trainer

_FRESH_START = "To go on from one of its checkpoints, give that as init_from to a run in a new folder"


class Saver:
    """Keeps a trainer, and the run's `stats`, in a folder."""

    def __init__(self, folder: RunFolder, trainer: Trainer) -> None:
        self._folder, self._trainer = folder, trainer
        self.stats = RunStats(has_learned=False)
        self.stored_config = folder.config.stored(pinned=True)

    def restore(self) -> None:
        """Go back to the latest save, if there is one."""
        folder, path = self._folder, self._folder.path / RESUME_STATE
        if not path.exists():
            if folder.has_checkpoints():
                raise ValueError(f"{path} is missing, so the run cannot carry on. {_FRESH_START}")
            return
        try:
            state = read_resume_state(path, folder.run_id, self._trainer.agent_network.game.encoding_version)
        except ValueError as error:
            raise ValueError(f"{error}. {_FRESH_START}") from None
        self.stats, config = state.restore(self._trainer), folder.config
        if config.budget.amount < min(self._trainer.spent, folder.planned):
            asked, done = (
                (f"total_steps is {config.total_steps:,}", f"{state.steps:,} steps")
                if config.minutes is None
                else (f"minutes is {config.minutes:g}", f"{self.stats.seconds / 60:.3g} minutes")
            )
            raise ValueError(f"{asked}, but the run in {folder.path} has done {done}")

    def prepare_folder(self) -> None:
        """Describe the run, and write the checkpoints of its latest save that a kill has kept back."""
        folder, steps, names = self._folder, self._trainer.learner.num_timesteps, set(self.stats.checkpoints)
        if not self._trainer.is_finished:
            folder.retire_final()
            if FINAL in names:
                names.add(periodic_checkpoint(steps))
        folder.describe()
        self._write_checkpoints([name for name in names - {FINAL} if steps_in(folder.path / name) != steps])

    def save(self, table: CsvLog, checkpoints: list[str]) -> None:
        """Write the table, the resume state and these checkpoints."""
        table.flush()
        self.stats.checkpoints = checkpoints
        save_resume_state(self._folder.path / RESUME_STATE, self._trainer, self.stats, self._folder.run_id)
        self._write_checkpoints(checkpoints)

    def _write_checkpoints(self, names: list[str]) -> None:
        """The final one goes last, because it marks the run as finished."""
        network, steps = self._trainer.agent_network, self._trainer.learner.num_timesteps
        for name in (periodic_checkpoint(steps), BEST, FINAL):
            if name in names:
                write_checkpoint(self._folder.path / name, network, self.stored_config, steps)
