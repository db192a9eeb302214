"""Time Cabriola beside its peers. docs/results.md gives the method.

python benchmarks/run.py                      every section
python benchmarks/run.py batch aec            some of them
python benchmarks/run.py state --effort 0.1   a rough look
python benchmarks/run.py --publish            run nothing, and copy the stored results to benchmarks/data/
"""

import argparse
import importlib
import time
from pathlib import Path

import results
import speed_plot
import tables
from timing import in_new_process, on_cores

ROOT = Path(__file__).resolve().parents[1]
# The module that holds each section's function, and the cores that it gets.
SECTIONS = {
    "batch": ("engine", 1),
    "threads": ("engine", 2),
    "aec": ("engine", 1),
    "state": ("engine", 1),
    "scaling": ("engine", 1),
    "search": ("search", 1),
    "networks": ("networks", 1),
    "workers": ("workers", 2),
    "learning": ("learning", 2),
}


def measure(section: str, effort: float) -> tables.Tables:
    return getattr(importlib.import_module(SECTIONS[section][0]), section)(effort)


def run(sections: list[str], effort: float, folder: Path) -> None:
    print(results.describe_machine())
    for section in sections:
        print(f"\nRunning {section} ...", flush=True)
        start = time.perf_counter()
        with on_cores(SECTIONS[section][1]):
            measured = in_new_process(measure, section, effort)
        results.save(folder, section, effort, measured)
        for name, rows in measured.items():
            print(f"\n{name}\n{tables.markdown(rows)}")
        print(f"\n{section} took {time.perf_counter() - start:.0f} s.", flush=True)
    print(f"The results are in {folder}.")


def publish(folder: Path) -> None:
    machine, measured = results.merge(folder, list(SECTIONS))
    speed_plot.draw(ROOT / "docs" / "images" / "speed.png", measured)
    for name, content in {"machine": machine, **measured}.items():
        tables.write(name, content)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--effort", type=float, default=1.0, help="scales durations and repeats (default 1)")
    parser.add_argument("--results", type=Path, help="where results are stored (default build/benchmarks)")
    parser.add_argument("--publish", action="store_true", help="store the docs' figures, and draw the plot")
    arguments = parser.parse_args()
    if strangers := [section for section in arguments.sections if section not in SECTIONS]:
        parser.error(f"there is no section {strangers[0]!r}; choose from {', '.join(SECTIONS)}")
    if not 0 < arguments.effort <= 100:
        parser.error("--effort must be above 0, and at most 100")
    if arguments.publish and arguments.sections:
        parser.error("--publish runs nothing: run the sections first")
    # A rough look never replaces a full run's results.
    folder = arguments.results or ROOT / "build" / "benchmarks" / ("rough" if arguments.effort < 1 else "")
    user_errors = (ValueError, OSError) if arguments.publish else OSError
    try:
        if arguments.publish:
            publish(folder)
        else:
            run(arguments.sections or list(SECTIONS), arguments.effort, folder)
    except ModuleNotFoundError as error:
        parser.exit(2, f'{error}. The benchmarks need: pip install --editable ".[bench]"\n')
    except user_errors as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
