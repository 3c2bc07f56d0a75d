"""What a run's folder must hold, worked out from what `bsb.read_results` gives."""

import csv
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import pyarrow.parquet as parquet
import pytest

from support.process import bsbfs


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def numbers(row, *keys):
    return [float(row[key] or "nan") for key in keys]


def close(values):
    return pytest.approx(values, rel=1e-9, abs=1e-7, nan_ok=True)


def get(network, results, folder, *options):
    """Copies results/ into the folder, which must not exist."""
    bsbfs("get", "-o", ",".join([f"results={results}", *options]), network, "results", folder)
    return folder


def gaps_of(windows):
    pieces = pairwise(sorted({end for window in windows for end in window}))
    return [(a, b) for a, b in pieces if not any(start <= a < stop for start, stop in windows)]


def recorded_ms(windows):
    return np.ptp(windows) - sum(b - a for a, b in gaps_of(windows))


def intervals_of(times, windows):
    gaps = gaps_of(windows)
    return [b - a for a, b in pairwise(times) if not any(a < sum(gap) / 2 < b for gap in gaps)]


def cells_of(run):
    """By type and id: the times, each as often as any one train has it, the rate, the position
    and the intervals."""
    times, windows, positions = defaultdict(Counter), defaultdict(list), {}
    for train in run.trains:
        times[train["cell"]] |= Counter(round(time, 7) for time in train["times"])
        windows[train["cell"]].append(train["window"])
        positions[train["cell"]] = train["position"]
    types = defaultdict(dict)
    for cell in sorted(times):
        own = sorted(times[cell].elements())
        types[cell[0]][cell[1]] = (
            own,
            len(own) * 1000 / recorded_ms(windows[cell]),
            positions[cell],
            intervals_of(own, windows[cell]),
        )
    return types


def spread(values):
    return [np.mean(values), np.std(values)] if len(values) else [np.nan, np.nan]


def check_spikes(folder, type, cells):
    wanted = sorted((time, id) for id, (times, *_) in cells.items() for time in times)
    table = parquet.read_table(folder / "spikes" / f"{type}.parquet").to_pydict()
    assert list(table) == ["id", "time_ms"]
    found = list(zip(table["time_ms"], table["id"], strict=True))
    assert found == sorted(found)
    assert sorted((round(time, 7), id) for time, id in found) == wanted
    printed = rows(folder / "spikes" / f"{type}.csv")
    assert [(float(row["time_ms"]), int(row["id"])) for row in printed] == found


def check_cells(folder, type, cells, is_joined):
    found = rows(folder / "cells" / f"{type}.csv")
    assert [int(row["id"]) for row in found] == list(cells)
    for row, (times, rate, position, intervals) in zip(found, cells.values(), strict=True):
        mean, deviation = spread(intervals)
        wanted = [len(times), rate, mean, deviation / mean if mean else np.nan]
        assert numbers(row, "spikes", "rate_hz", "isi_ms_mean", "isi_cv") == close(wanted)
        assert ("x" in row, "labels" in row) == (is_joined, is_joined)
        assert not is_joined or numbers(row, *"xyz") == position


def figures_of(cells):
    intervals = [np.mean(own) for *_, own in cells if own]
    spikes = sum(len(times) for times, *_ in cells)
    return [len(cells), spikes, *spread([rate for _, rate, *_ in cells]), *spread(intervals)]


def check_signals(folder, run):
    """BSB's reader gives a channel once for each checkpoint. The longest is the whole of it."""
    longest = {}
    for one in sorted(run.signals, key=lambda one: len(one["values"])):
        longest[one["device"], one["name"], one["cell"]] = one
    for (device, name, cell), one in longest.items():
        own = folder / "signals" / device
        channels = [(row["type"], int(row["id"])) for row in rows(own / "channels.csv")]
        assert channels == sorted({key[2] for key in longest if key[0] == device})
        assert np.load(own / f"{name}.npy")[:, channels.index(cell)].tolist() == one["values"]
        assert np.load(own / "time_ms.npy").tolist() == close(one["times"])
    assert {path.name for path in (folder / "signals").iterdir()} == {key[0] for key in longest}


def check_run(folder, run, is_joined=True):
    types = cells_of(run)
    assert {path.stem for path in (folder / "cells").iterdir()} == set(types)
    wanted = {}
    for type, cells in types.items():
        check_spikes(folder, type, cells)
        check_cells(folder, type, cells, is_joined)
        wanted[type, ""] = figures_of(cells.values())
        for label, ids in run.labels[type].items() if is_joined else ():
            if labelled := [cells[id] for id in ids if id in cells]:
                wanted[type, label] = figures_of(labelled)
    found = rows(folder / "rates.csv")
    assert [(row["type"], row["label"]) for row in found] == sorted(wanted)
    for row in found:
        assert numbers(row, *list(row)[2:]) == close(wanted[row["type"], row["label"]])
    check_signals(folder, run)
    assert (folder / "spikes.h5").exists() == (is_joined and bool(types))
