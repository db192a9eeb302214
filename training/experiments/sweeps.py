"""`sweep`: one training run for each combination of some config values, and each of several seeds."""

import dataclasses
import hashlib
import itertools
import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cabriola.agents.fairness import seeing_hidden_cards
from cabriola.agents.networks.locations import MANIFEST
from cabriola.agents.shipped import PPO
from cabriola.envs.checks import MAX_SEED, brief, require_extra, whole_number
from cabriola.storage.text import folder_name
from cabriola.training.config import TrainConfig
from cabriola.training.config.defaults import with_defaults_of, with_sizes_of
from cabriola.training.config.files import plain
from cabriola.training.config.loading import ConfigSource, dotted_overrides, load_config, naming_the_source
from cabriola.training.config.model import VERSION
from cabriola.training.evaluation.labels import check_label, shown_names
from cabriola.training.experiments.sweep_jobs import remote_job, shared_disk_job, write_remote_run
from cabriola.training.experiments.sweep_results import SweepResult, label
from cabriola.training.experiments.variants import Variant, summarise_variant, with_differences
from cabriola.training.jobs.runner import job_runner
from cabriola.training.jobs.work_folder import WorkFolder
from cabriola.training.reports.progress import progress_bar
from cabriola.training.run.api import TRAINING_MODULES
from cabriola.training.run.curves import read_log
from cabriola.training.run.folder import RunFolder, begun_version

MAX_RUNS = 1000


def sweep(
    config: ConfigSource,
    grid: Mapping[str, Sequence[Any]] | None = None,
    seeds: int = 5,
    *,
    labels: Sequence[str] = (),
    overrides: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
) -> SweepResult:
    """Train every variant in `grid`, which maps dotted keys to values, `seeds` times with rising seeds.

    `labels` name the variants in order, where the grid's last key changes fastest. An empty one skips one.
    Each run has one thread, unless `overrides` or `grid` say otherwise. `out` gets a folder for each run,
    the table and the curves. With `resume`, finished runs are kept, and the grid and `seeds` may have grown.
    `config` and `overrides` are as for `train`. The runs go to `workers` processes, by default as many as
    fill the cores, or to the Ray cluster at the address `ray`. `progress` shows a bar on stderr.
    """
    seeds = whole_number("seeds", seeds, 1, MAX_RUNS)
    points = _points(grid, seeds)
    variant_labels = _checked_labels(labels, points)
    shared = dotted_overrides(overrides)
    require_extra("train", *TRAINING_MODULES)
    changes = [{"threads": 1, **shared, **point} for point in points]
    variants, name = _checked_variants(config, changes, points)
    folder = WorkFolder(Path("runs", f"sweep-{name}") if out is None else out, "sweep", resume)
    folder.check()
    if (version := begun_version(folder.path.glob(f"*/*/{MANIFEST}"))) != variants[0].version:
        variants, _ = _checked_variants(config, changes, points, version)
    runs = [
        _runs_of(variant, folder.path / _variant_folder(point), seeds, folder)
        for point, variant in zip(points, variants, strict=True)
    ]
    run_folders = {each.path: each for own in runs for each in own}
    threads = max(variant.threads * variant.workers for variant in variants)
    devices = {variant.device for variant in variants}
    saw_hidden_cards = sorted(set().union(*map(_opponents_seeing_hidden_cards, variants)))

    with job_runner(workers, ray, threads, devices) as run, folder.claim({}):
        make_job = shared_disk_job if ray is None else remote_job
        jobs = {path: make_job(each) for path, each in run_folders.items() if _has_work_left(each)}
        diverged = set()
        with progress_bar("runs", len(run_folders), progress) as show:
            show(len(run_folders) - len(jobs))
            for done, (path, outcome) in enumerate(run(jobs), len(run_folders) - len(jobs) + 1):
                write_remote_run(outcome.files, run_folders[path])
                if outcome.diverged:
                    diverged.add(path)
                show(done)
        summaries: list[Variant] = []
        for point, variant, own, its_label in zip(points, variants, runs, variant_labels, strict=True):
            game, games = variant.load_game(), variant.evaluation.games
            logs = {
                each.config.seed: (each.path, None if each.path in diverged else read_log(each.path))
                for each in own
            }
            summary = dataclasses.replace(summarise_variant(point, game, games, logs), label=its_label)
            summaries.append(with_differences(summary, summaries[0], game, games) if summaries else summary)
        result = SweepResult(
            name, shared, summaries, shipped={PPO: folder.generation}, saw_hidden_cards=saw_hidden_cards
        )
        folder.write_files(result.files())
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


def _checked_labels(labels: Any, points: list[dict[str, Any]]) -> list[str | None]:
    if isinstance(labels, str) or not isinstance(labels, Sequence):
        raise ValueError(f"labels must be a list of texts, not {brief(labels)}")
    if len(labels) > len(points):
        raise ValueError(f"there are {len(labels):,} labels for {len(points):,} variants")
    given = [None if text == "" else text for text in labels] + [None] * (len(points) - len(labels))
    for text in given:
        check_label(text)
    shown_names(given, map(label, points), "variants")
    return given


def _checked_variants(
    config: ConfigSource, changes: list[dict[str, Any]], points: list[dict[str, Any]], version: int = VERSION
) -> tuple[list[TrainConfig], str]:
    """A mistake in the last variant should not wait for the others to train."""
    variants, names = zip(*(load_config(config, each, version) for each in changes), strict=True)
    seen: dict[str, dict[str, Any]] = {}
    for point, variant in zip(points, variants, strict=True):
        first = seen.setdefault(json.dumps(variant.stored(), sort_keys=True), point)
        if first is not point:
            raise ValueError(f"two variants have the same config: {label(first)} and {label(point)}")
        if not variant.evaluation.opponents:
            raise ValueError("evaluation.opponents is empty, so the sweep would have nothing to compare")
    from cabriola.training.run.preflight import check_before_training

    for variant, own_changes in zip(variants, changes, strict=True):
        with naming_the_source(config, own_changes):
            check_before_training(variant)
    return list(variants), names[0]


def _opponents_seeing_hidden_cards(variant: TrainConfig) -> list[str]:
    """Only an agent of the user's own can, so the others are not loaded."""
    game, refs = variant.load_game(), (variant.agents[spec] for spec in variant.evaluation.opponents or ())
    own = [ref for ref in refs if not ref.is_built_in]
    return seeing_hidden_cards(game, map(str, own), [ref.load(game) for ref in own])


def _variant_folder(point: dict[str, Any]) -> str:
    """The digest keeps apart values that a folder's name cannot."""
    digest = hashlib.sha256(json.dumps(point, sort_keys=True).encode()).hexdigest()[:8]
    return f"{folder_name(label(dict(sorted(point.items()))))}-{digest}"


def _runs_of(variant: TrainConfig, path: Path, seeds: int, sweep: WorkFolder) -> list[RunFolder]:
    """A run that joins a resumed sweep gets the defaults that the sweep began with, so that all compare."""
    whole_number("the last run's seed", variant.seed + seeds - 1, 0, MAX_SEED)
    own = sorted(path.glob(f"*/{MANIFEST}"))
    manifests = own or sorted(sweep.path.glob(f"*/*/{MANIFEST}"))
    if manifests and (begun := RunFolder(manifests[0].parent, variant, resume=True).stored_config()):
        variant = with_defaults_of(begun, with_sizes_of(begun, variant) if own else variant)
    return [
        RunFolder(path / f"seed_{seed}", variant.model_copy(update={"seed": seed}), True, sweep.generation)
        for seed in range(variant.seed, variant.seed + seeds)
    ]


def _has_work_left(run: RunFolder) -> bool:
    run.check()
    return not run.is_finished()
