"""The manual's page, with a stand-in for its simulation. `make test-nest` runs the real one."""

import re

import numpy as np
import recordings
from recordings import signal, train

from support import manual, mounts
from support.judge import mostly_bsb


def without_figures(text):
    """In what the page shows as output, any number may stand for another."""

    def blur(block):
        lines = block[0].splitlines(keepends=True)
        return "".join(
            line if line.startswith("$ ") else re.sub(r"(?<![\w.])\d[\d,.]*", "...", line)
            for line in lines
        )

    return re.sub(r"(?ms)^```(console|text)\n.*?^```", blur, text)


@mostly_bsb
def test_the_page_on_results_gives_what_it_shows(bsb8, tmp_path):
    mounts.require_fuse()
    manual.shell("cortex cortex.hdf5", tmp_path)
    counts = {"L23_pyramidal": 960, "L5_pyramidal": 448, "basket": 448}
    cells = [(type, id) for type, count in counts.items() for id in range(count)]
    spikes = recordings.random_spikes(cells, 10_000, window=(0, 500))
    voltage = signal("voltage", "V_m", cells[:2], np.full((10, 2), -70.0))
    run = [[train("spikes", cells, spikes), voltage]]
    paths = tmp_path / "cortex.hdf5", tmp_path / "runs/a.nio"
    bsb8(recordings.write_run, *paths, run, "touch", duration=500.0)
    text, count = re.subn(r"(?s)\$ cortex .*?-o runs\n\.\.\.\n", "", manual.page("docs/results.md"))
    assert count == 1
    try:
        manual.follow(without_figures(text), tmp_path)
    finally:
        mounts.unmount(tmp_path / "mnt")
    assert "448 cells" in (tmp_path / "raster.svg").read_text()
