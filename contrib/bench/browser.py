"""The viewer in a headless Chromium. For a picture of it: browser.py NETWORK PICTURE [TYPE/ID]"""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright

SOFTWARE_GRAPHICS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
IS_READY = "window.viewer?.layerManager.managedLayers.length > 0 && viewer.isReady()"
# It draws a frame that is due. Reading a pixel then waits for all that was drawn.
FINISH = """() => {
    const gl = viewer.display.gl;
    viewer.display.scheduleRedraw.flush();
    gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
}"""


@contextmanager
def open_page(width: int = 1280, height: int = 800) -> Iterator[Page]:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=SOFTWARE_GRAPHICS
        ) as browser,
    ):
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(90_000)
        yield page


def wait_until_drawn(page: Page) -> None:
    page.wait_for_function(IS_READY)
    page.evaluate(FINISH)


def take_picture(network: str, picture: str, *cell: str) -> None:
    command = ["bsbfs", "view", "--no-browser", network, *(f"--cell={name}" for name in cell)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            with open_page(1120, 720) as page:
                page.goto(server.stdout.readline())
                wait_until_drawn(page)
                page.screenshot(path=picture)
        finally:
            server.terminate()


if __name__ == "__main__":
    take_picture(*sys.argv[1:])
