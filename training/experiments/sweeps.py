"""`sweep`: one training run for each combination of some config values, and each of several seeds."""

import functools
import hashlib
import itertools
import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cabriola.agents.networks.locations import FINAL
from cabriola.agents.shipped import PPO
from cabriola.envs.checks import brief, require_extra, whole_number
from cabriola.storage.folders import as_path
from cabriola.storage.text import folder_name
from cabriola.training.config import TrainConfig
from cabriola.training.config.files import plain
from cabriola.training.config.loading import ConfigSource, dotted_overrides, load_config, naming_the_source
from cabriola.training.config.paths import portable
from cabriola.training.experiments.sweep_jobs import remote_job, shared_disk_job, write_remote_run
from cabriola.training.experiments.sweep_results import SweepResult, label, summarise_variant
from cabriola.training.jobs.output_folder import claim_output, generation_in, write_reports
from cabriola.training.jobs.runner import job_runner
from cabriola.training.reports.progress import progress_bar
from cabriola.training.run.api import TRAINING_MODULES
from cabriola.training.run.curves import read_log
from cabriola.training.run.folder import RunFolder

MAX_RUNS = 1000


def sweep(
    config: ConfigSource,
    grid: Mapping[str, Sequence[Any]] | None = None,
    seeds: int = 5,
    *,
    overrides: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
) -> SweepResult:
    """Train every variant in `grid`, which maps dotted keys to values, from the config's seed and the next.

    Each run has one thread, unless `overrides` or `grid` say otherwise. `out` gets a folder for each run,
    the table and the curves. With `resume`, finished runs are kept, and the grid and `seeds` may have grown.
    `config` and `overrides` are as for `train`. The runs go to `workers` processes, by default as many as
    fill the cores, or to the Ray cluster at the address `ray`. `progress` shows a bar on stderr.
    """
    seeds = whole_number("seeds", seeds, 1, MAX_RUNS)
    points = _points(grid, seeds)
    shared = dotted_overrides(overrides)
    require_extra("train", *TRAINING_MODULES)
    changes = [{"threads": 1, **shared, **point} for point in points]
    variants, name = _checked_variants(config, changes, points)
    folder = as_path(Path("runs", f"sweep-{name}") if out is None else out)
    runs = [
        {
            folder / _variant_folder(point) / f"seed_{seed}": load_config(
                variant.model_dump(), {"seed": seed}
            )[0]
            for seed in range(variant.seed, variant.seed + seeds)
        }
        for point, variant in zip(points, variants, strict=True)
    ]
    configs = {path: each for own in runs for path, each in own.items()}
    threads = max(variant.threads * variant.workers for variant in variants)
    devices = {variant.device for variant in variants}
    generation = generation_in(folder, "sweep", resume)

    with (
        job_runner(workers, ray, threads, devices) as run,
        claim_output(folder, "sweep", {PPO: generation}, resume),
    ):
        make_job = shared_disk_job if ray is None else remote_job
        jobs = {
            path: make_job(each, path, generation)
            for path, each in configs.items()
            if _has_work_left(each, path)
        }
        diverged = set()
        with progress_bar("runs", len(configs), progress) as show:
            show(len(configs) - len(jobs))
            for done, (path, outcome) in enumerate(run(jobs), len(configs) - len(jobs) + 1):
                write_remote_run(outcome.files, configs[path], path)
                if outcome.diverged:
                    diverged.add(path)
                show(done)
        summaries = [
            summarise_variant(
                point,
                variant.load_game(),
                variant.evaluation.games,
                {
                    each.seed: (path, None if path in diverged else read_log(path))
                    for path, each in own.items()
                },
            )
            for point, variant, own in zip(points, variants, runs, strict=True)
        ]
        result = SweepResult(name, shared, summaries, {PPO: generation})
        write_reports(folder, result.reports())
    return result


def _points(grid: Any, seeds: int) -> list[dict[str, Any]]:
    if not isinstance(grid, Mapping | None):
        raise ValueError(f"the grid must map config keys to lists of values, not be {brief(grid)}")
    axes = plain(grid or {})
    for key, values in axes.items():
        if key == "seed":
            raise ValueError("seed cannot be in the grid; --seeds gives their number")
        if not isinstance(values, list) or not values:
            raise ValueError(f"the grid needs a list of values for {brief(key)}, not {brief(values)}")
    if (count := seeds * math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise ValueError(f"the sweep has {brief(count)} runs, past the limit of {MAX_RUNS:,}")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _checked_variants(
    config: ConfigSource, changes: list[dict[str, Any]], points: list[dict[str, Any]]
) -> tuple[list[TrainConfig], str]:
    """A mistake in the last variant should not wait for the others to train."""
    variants, names = zip(*map(functools.partial(load_config, config), changes), strict=True)
    seen: dict[str, dict[str, Any]] = {}
    for point, variant in zip(points, variants, strict=True):
        first = seen.setdefault(json.dumps(portable(variant), sort_keys=True), point)
        if first is not point:
            raise ValueError(f"two variants have the same config: {label(first)} and {label(point)}")
        if not variant.evaluation.opponents:
            raise ValueError("evaluation.opponents is empty, so the sweep would have nothing to compare")
    from cabriola.training.run.preflight import check_before_training

    for variant, own_changes in zip(variants, changes, strict=True):
        with naming_the_source(config, own_changes):
            check_before_training(variant)
    return list(variants), names[0]


def _variant_folder(point: dict[str, Any]) -> str:
    """The digest keeps apart values that a folder's name cannot."""
    digest = hashlib.sha256(json.dumps(point, sort_keys=True).encode()).hexdigest()[:8]
    return f"{folder_name(label(dict(sorted(point.items()))))}-{digest}"


def _has_work_left(config: TrainConfig, path: Path) -> bool:
    folder = RunFolder(path, config, resume=True)
    folder.check()
    finished = (path / FINAL).exists() and read_log(path).steps >= config.total_steps
    return not finished or config.total_steps < folder.planned_steps
