"""What Neuroglancer's client draws in a headless Chromium, and what the mouse does there."""

import fcntl
import re
import shutil

import numpy as np
import pytest
import scenes
from playwright.sync_api import expect

from support.process import BUILD, bsbfs, run, wait_until

AXON, DENDRITE, PICKED = "#e4002b", "#14213d", "#ffde00"
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#000000", "#56b4e9"]


@pytest.fixture(scope="module")
def sparse(bsb7, tmp_path_factory):
    path = tmp_path_factory.mktemp("sparse") / "<b>sparse.hdf5"
    return path, bsb7(scenes.write_sparse, path)


def test_a_double_click_shows_a_cell_and_one_on_its_synapse_the_partner(view, sparse):
    path, positions = sparse
    shown = view(path)
    plot = bsbfs("cat", path, "summary/plot.svg").stdout.decode()
    legend = re.findall(r'stroke="(#\w+)"[^>]*>\s*<text[^>]*>[^<]* \(2\)<', plot)
    assert legend == COLOURS
    somata = [(cells[1], colour) for cells, colour in zip(positions, COLOURS, strict=True)]
    assert shown.frames(np.vstack(positions)) and all(shown.shows(*somata))
    [example] = shown.segments("examples")
    tip = positions[0][example - 10**10] + (0, 0, 26)
    assert shown.shows((tip, COLOURS[0])) == [True]

    soma = positions[0][0]
    parts = [(soma + (0, 0, 26), DENDRITE), (soma - (0, 0, 22), AXON), (soma - (1.1, 0, 0), PICKED)]
    synapses = [(soma + (0.3, 0, 4 * point), COLOURS[point - 1]) for point in (1, 2, 3, 4)]
    assert not any(shown.shows(*parts, *synapses[1:]))
    shown.double_click(tip, {10**10})
    wait_until(lambda: all(shown.shows(*parts, *synapses)))

    shown.double_click(synapses[1][0], {10**10, 3 * 10**10 + 1})
    wait_until(lambda: shown.shows((positions[2][1] + (1.1, 0, 0), PICKED)) == [True])
    shown.open_layer("synapses")
    shown.checkboxes().nth(2).locator("input").uncheck()
    assert shown.shows(*synapses) == [True, True, False, True]
    shown.double_click(positions[2][1] + (1.1, 0, 0), {10**10})

    shown.page.keyboard.press("x")
    wait_until(lambda: not shown.segments("cells"))
    wait_until(lambda: shown.shows((tip, COLOURS[0])) == [True])
    shown.double_click(positions[5][0], {6 * 10**10})
    on_line = 0.75 * positions[5][0] + 0.25 * positions[0][1]
    wait_until(lambda: shown.shows((on_line, COLOURS[4])) == [True])
    shown.double_click(on_line, {6 * 10**10, 10**10 + 1})


def test_an_open_view_starts_again_when_the_network_is_changed_or_made_anew(view, sparse, tmp_path):
    original, positions = sparse
    path = tmp_path / "changing.hdf5"
    shutil.copy(original, path)
    shown = view(path, "-o", "timeout_ms=200")
    soma, rim = positions[5][0], (1.1, 0, 0)

    def click_in_vain():
        shown.page.mouse.move(*shown.project(soma))
        shown.page.wait_for_function("viewer.mouseState.active")
        shown.page.mouse.dblclick(*shown.project(soma))

    def click_while_busy():
        with open(path) as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            click_in_vain()
            wait_until(lambda: shown.page.wait_for_timeout(50) or shown.faults)

    def pick_once_started_again(segment):
        expect(shown.notes).to_contain_text("has started again", timeout=60_000)
        assert all("/at/" in str(fault) for fault in shown.faults)
        shown.faults.clear()
        shown.settle()
        assert not shown.segments("cells")
        shown.double_click(soma, {segment})
        wait_until(lambda: shown.shows((soma + rim, PICKED)) == [True])
        shown.page.keyboard.press("x")
        wait_until(lambda: not shown.segments("cells"))

    # The new type comes first, so the soma's old number is now that of another cell.
    bsbfs("put", path, "placement/+new/cells.csv", "-", input=b"x,y,z\n25,1,18\n")
    click_while_busy()  # or else the view could start again between the pointing and the click
    pick_once_started_again(7 * 10**10)

    path.unlink()
    soma = positions[4][0]
    click_in_vain()
    expect(shown.notes).to_contain_text("waits for the network", timeout=60_000)
    shutil.copy(original, path)
    pick_once_started_again(5 * 10**10)

    soma = positions[3][0]
    click_while_busy()
    wait_until(lambda: shown.segments("cells") == {4 * 10**10}, 60)


def test_types_are_hidden_and_cells_found_whatever_their_names(view, sparse):
    path, positions = sparse
    shown = view(path)
    assert shown.checkboxes().count() == len(scenes.NAMES)
    shown.checkboxes().nth(3).locator("input").uncheck()
    somata = [(cells[0], colour) for cells, colour in zip(positions, COLOURS, strict=True)]
    assert shown.shows(*somata) == [index != 3 for index in range(6)]

    shown.open_layer("cells")
    names = sorted(scenes.NAMES)
    listed = shown.page.locator(".neuroglancer-segment-list-entry-name:visible").filter(
        has_text="/"
    )
    for query, cells in [
        ('#zone_"a",_upper', [f"{names[1]}/1"]),
        ("#小脑", ["小脑/0", "小脑/1"]),
        ("a_uicontrol/1", ["a_uicontrol/1"]),
        ("10000000001", ["-/1"]),
    ]:
        shown.page.locator(".neuroglancer-segment-list-query").fill(query)
        expect(listed).to_contain_text(cells, timeout=30_000)
        expect(listed).to_have_count(len(cells), timeout=30_000)

    edge = ([25, 0, 0], "#737373")
    assert shown.shows(edge) == [False]
    shown.page.locator(".neuroglancer-layer-item", has_text="chunks").click()
    wait_until(lambda: shown.shows(edge) == [True])
    assert not shown.page.locator("img[src=x]").count()


def test_a_chunk_has_the_colour_of_its_count(view, sparse, tmp_path):
    path = shutil.copy(sparse[0], tmp_path)
    rows = "x,y,z\n" + "-40,5,5\n" * 20 + "-90,5,5\n" * 10
    bsbfs("put", path, "placement/crowd/cells.csv", "-", input=rows.encode())
    shown = view(path)
    shown.page.evaluate("viewer.perspectiveNavigationState.zoomBy(2)")
    expect(shown.colour_bars).to_have_text("", timeout=60_000)
    shown.page.locator(".neuroglancer-layer-item", has_text="chunks").click()
    expect(shown.colour_bars).to_have_text("0 20 cells in a chunk", timeout=60_000)
    centres = ([-25, 25, 25], "#3c0a64"), ([-75, 25, 25], "#e13228")
    wait_until(lambda: all(shown.shows(*centres, pale=False)), 60)


def test_a_view_starts_at_the_cell_that_is_named(view, awkward, answers):
    shown = view(awkward, "--cell", "pyramidal/773")
    assert shown.segments("cells") == {scenes.segment(answers["placement"], "pyramidal", 773)}
    assert shown.frames(np.vstack(answers["placed"]["pyramidal"][773]))
    assert shown.state["projectionScale"] < 150
    assert any(path.startswith("synapses/post/") for path in shown.asked)


def test_a_view_of_an_entity_shows_its_outputs_in_the_whole_network(view, awkward, answers):
    shown = view(awkward, "--cell", "afferent/0")
    assert shown.frames(answers["placement"]["pyramidal"]["position"])
    assert "synapses/pre/20000000000" in shown.asked
    assert [id // 10**10 for id in sorted(shown.segments("examples"))] == [3, 4]


@pytest.mark.parametrize("cell", ["pyramidal", "pyramidal/774", "none/0", "pyramidal/0/plot.svg"])
def test_a_cell_that_is_not_there_is_refused(sample, cell):
    done = bsbfs("view", "--no-browser", sample, "--cell", cell, status=1, timeout=20)
    assert f"there is no cell {cell}" in done.stderr


def test_a_network_without_cells_gives_a_view_that_loads(view, tmp_path):
    run(BUILD / "bench/workload", "place", tmp_path / "empty.hdf5", 0)
    shown = view(tmp_path / "empty.hdf5")
    shown.page.locator(".neuroglancer-layer-item", has_text="chunks").click()
    shown.settle()
    assert shown.checkboxes().count() == 0


def test_many_types_are_drawn_and_positions_that_are_none_left_out(view, bsb7, tmp_path):
    positions = bsb7(scenes.write_many, tmp_path / "many.hdf5")
    shown = view(tmp_path / "many.hdf5")
    assert shown.state["projectionScale"] < 150
    assert all(shown.shows((positions[1], COLOURS[1]), (positions[-1], "#999999")))


def test_a_large_network_starts_with_one_tile_and_gets_finer_when_zoomed(view, large):
    shown = view(large[0])
    assert shown.frames(large[1]["lattice"])
    assert [path for path in shown.asked if "level" in path] == ["somata/level0/0_0_0"]
    shown.page.evaluate("viewer.perspectiveNavigationState.zoomBy(1 / 12)")
    wait_until(lambda: shown.settle() or any("somata/level2/" in path for path in shown.asked), 60)
