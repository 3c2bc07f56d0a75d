"""Runs ours and the other ways side by side, and checks that their results are equal."""

import argparse
import os
import re
import statistics
import sys
import tempfile
from pathlib import Path

import compile_cases
import engine_cases
import mount_cases
import question_cases
import results_cases
import serving_cases
import sonata_cases
import validation_cases
import view_cases
import whole_cases
from harness import Bench, Case, Contender, Sample

MODULES = (
    compile_cases,
    engine_cases,
    mount_cases,
    question_cases,
    validation_cases,
    sonata_cases,
    whole_cases,
    serving_cases,
    view_cases,
    results_cases,
)
HEADINGS = """| Work | Ours, seconds | The other way | Seconds | Times faster |
|---|--:|---|--:|--:|"""


def measure(contenders: list[Contender], repeats: int, budget: float) -> list[list[Sample]]:
    """The contenders take turns, so that a noisy moment does not fall on one alone."""
    samples: list[list[Sample]] = [[] for _ in contenders]
    for _ in range(repeats):
        for contender, taken in zip(contenders, samples, strict=True):
            if sum(sample.seconds for sample in taken) < budget:
                taken.append(contender.run())
    return samples


def figure(value: float) -> str:
    """With two significant digits."""
    return f"{float(f'{value:.2g}'):g}"


def report(case: Case, options: argparse.Namespace, notes: list[str]) -> bool:
    """Prints a row for each of the others, and says whether all results are equal."""
    contenders = [Contender("ours", case.ours), *case.others]
    samples = measure(contenders, options.repeats, options.budget)
    ours, *medians = (statistics.median(sample.seconds for sample in taken) for taken in samples)
    lead = f"{case.title} | {figure(ours)}"
    for other, median in zip(case.others, medians, strict=True):
        print(f"| {lead} | {other.name} | {figure(median)} | {figure(median / ours)} |", flush=True)
        lead = "|"
    notes += [taken[-1].note for taken in samples if taken[-1].note]
    digests = {
        (contender.name, sample.digest)
        for contender, taken in zip(contenders, samples, strict=True)
        for sample in taken
        if sample.digest is not None
    }
    equal = len({digest for _, digest in digests}) <= 1
    if not equal:
        print(f"{case.title}: the results differ: {sorted(digests)}", file=sys.stderr)
    return equal


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--scale", type=float, default=1, help="multiplies the sizes")
    add("--repeats", type=int, default=3, help="runs of each contender")
    add("--budget", type=float, default=10, help="seconds after which one is not run again")
    add("--only", default="", help="a regular expression for the work")
    add("--folder", type=Path, help="where the files go, if not in the build folder")
    add("--build", type=Path, default="build", help="the build folder")
    add("--venvs", type=Path, default=".venv", help="the folder of BSB's environments")
    add("--mpirun", default="mpirun", help="the program that starts ranks")
    options = parser.parse_args()
    if min(options.scale, options.repeats, options.budget) <= 0:
        parser.error("the scale, the repeats and the budget must be positive")
    return options


def main() -> int:
    options = parse_options()
    notes: list[str] = []
    with tempfile.TemporaryDirectory(
        prefix="bench-", dir=options.folder or options.build
    ) as folder:
        paths = (Path(path).absolute() for path in (options.build, options.venvs, folder))
        bench = Bench(next(paths), next(paths), next(paths), options.mpirun, options.scale)
        cases = [case for module in MODULES for case in module.cases(bench)]
        chosen = [case for case in cases if re.search(options.only, case.title)]
        if not chosen:
            sys.exit(f"no case matches {options.only!r}")
        print(f"Scale {options.scale:g}, on {os.cpu_count()} processors.\n\n{HEADINGS}")
        equal = [report(case, options, notes) for case in chosen]
    for note in notes:
        print(f"\n{note}")
    return 0 if all(equal) else 1


if __name__ == "__main__":
    sys.exit(main())
