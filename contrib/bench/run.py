"""Runs ours, the peers and the floor side by side, and checks that their results are equal."""

import argparse
import importlib
import os
import re
import statistics
import sys
import tempfile
from pathlib import Path

from harness import HERE, Bench, Case, Contender, Sample

HEADINGS = """| Who | Median s | Runs | Peak MB | Time over ours | Target |
|---|---|--:|--:|--:|--:|---|"""


def measure(contenders: list[Contender], repeats: int, budget: float) -> list[list[Sample]]:
    """The contenders take turns, so that a noisy moment does not fall on one alone."""
    samples: list[list[Sample]] = [[] for _ in contenders]
    for _ in range(repeats):
        for contender, taken in zip(contenders, samples, strict=True):
            if sum(sample.seconds for sample in taken) < budget:
                taken.append(contender.run())
    return samples


def report(case: Case, options: argparse.Namespace) -> bool:
    """Prints a row for each contender, and says whether their results are equal."""
    others = [other for other in case.others if not re.search(options.without, other.name)]
    contenders = [Contender("ours", case.ours), *others]
    contenders += [Contender("floor", case.floor)] if case.floor else []
    samples = measure(contenders, options.repeats, options.budget)
    medians = [statistics.median(sample.seconds for sample in taken) for taken in samples]
    for index, (contender, taken) in enumerate(zip(contenders, samples, strict=True)):
        ratio = medians[index] / medians[0]
        peak_kb = max(sample.peak_kb or 0 for sample in taken)
        target = contender.target
        verdict = f"{target:.3g}: {'met' if ratio >= target else 'missed'}" if target else ""
        if target and case.floor:
            above = (medians[index] - medians[-1]) / (medians[0] - medians[-1])
            verdict = f"{target:.3g} above the floor: {'met' if above >= target else 'missed'}"
            verdict += f", {above:.3g}"
        cells = [
            "" if index else case.title,
            contender.name,
            f"{medians[index]:.3g}",
            str(len(taken)),
            f"{peak_kb / 1000:.0f}" if peak_kb else "",
            f"{ratio:.3g}" if index else "",
            verdict,
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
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
    add("--repeats", type=int, default=5, help="runs of each contender")
    add(
        "--budget",
        "--patience",
        type=float,
        default=10,
        help="seconds after which one is not run again",
    )
    add("--only", default="", help="a regular expression for 'Table: case'")
    add("--without", default="^$", help="a regular expression for contenders to leave out")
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
    equal = []
    with tempfile.TemporaryDirectory(
        prefix="bench-", dir=options.folder or options.build
    ) as folder:
        paths = (Path(path).absolute() for path in (options.build, options.venvs, folder))
        bench = Bench(next(paths), next(paths), next(paths), options.mpirun, options.scale)
        print(f"Scale {options.scale:g}, on {os.cpu_count()} processors.")
        for path in sorted(HERE.glob("*_cases.py")):
            table = importlib.import_module(path.stem)
            cases = [
                case
                for case in table.cases(bench)
                if re.search(options.only, f"{table.TITLE}: {case.title}")
            ]
            if cases:
                print(f"\n| {table.TITLE} {HEADINGS}")
            equal += [report(case, options) for case in cases]
    if not equal:
        sys.exit(f"no case matches {options.only!r}")
    return 0 if all(equal) else 1


if __name__ == "__main__":
    sys.exit(main())
