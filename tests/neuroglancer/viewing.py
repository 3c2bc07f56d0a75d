"""Neuroglancer's client in a page of Chromium: what it draws, and what the mouse does there."""

import io
import re

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from support.process import wait_until

FAULTS = """() => viewer.layerManager.managedLayers.flatMap(({name, layer}) => [
    ...layer.dataSources.map((source) => source.loadState?.error),
    layer.annotationDisplayState.shaderError.value,
    layer.displayState?.shaderError.value,
    ...layer.annotationDisplayState.shaderControls.parseErrors.value.map((error) => error.message),
].filter(Boolean).map((fault) => `${name}: ${fault}`))"""


class View:
    def __init__(self, page, server):
        self.page, self.faults, self.asked = page, [], []
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("dialog", lambda dialog: self.faults.append(dialog.message))
        page.on("response", self.note)
        page.goto(server.address)
        self.settle()

    def note(self, response):
        _, is_ours, path = response.url.partition("/neuroglancer/")
        if is_ours:
            self.asked.append(path)
            self.faults += [] if response.ok else [response.url]

    def settle(self):
        is_ready = "window.viewer?.layerManager.managedLayers.length > 0 && viewer.isReady()"
        self.page.wait_for_function(is_ready)
        self.page.evaluate("viewer.display.draw()")
        assert self.faults + self.page.evaluate(FAULTS) == []

    @property
    def state(self):
        return self.page.evaluate("viewer.state.toJSON()")

    def segments(self, name):
        [layer] = [layer for layer in self.state["layers"] if layer["name"] == name]
        return {int(id) for id in layer.get("segments", []) if id.isdigit()}

    @property
    def panel(self):
        return self.page.locator(".neuroglancer-rendered-data-panel").bounding_box()

    def project(self, xyz):
        """Where on the page the camera puts points."""
        state, panel = self.state, self.panel
        camera = Rotation.from_quat(state["projectionOrientation"])
        seen = camera.inv().apply(np.subtract(xyz, state["position"][:3]))[..., :2]
        middle = panel["x"] + panel["width"] / 2, panel["y"] + panel["height"] / 2
        return seen * panel["height"] / state["projectionScale"] + middle

    def frames(self, xyz):
        panel = self.panel
        at = self.project(xyz) - (panel["x"], panel["y"])
        return np.all((at > 0) & (at < (panel["width"], panel["height"])))

    def pixels(self):
        self.settle()
        return np.asarray(Image.open(io.BytesIO(self.page.screenshot())).convert("RGB"), int)

    def shows(self, *wanted, pale=True):
        """Whether each place has its colour within a pixel, or that colour made paler."""
        pixels = self.pixels()
        found = []
        for xyz, colour in wanted:
            x, y = self.project(xyz).astype(int)
            ink = 255 - np.frombuffer(bytes.fromhex(colour[1:]), "u1").astype(int)
            near = 255 - pixels[y - 1 : y + 2, x - 1 : x + 2].reshape(-1, 1, 3)
            paler = np.linspace(0.25 if pale else 1, 1, 100)[:, None] * ink
            found.append(bool(np.abs(near - paler).max(axis=2).min() < 4))
        return found

    def double_click(self, xyz, then_picked):
        self.page.mouse.move(*self.project(xyz))
        self.page.wait_for_function("viewer.mouseState.active")
        self.page.mouse.dblclick(*self.project(xyz))
        wait_until(lambda: self.segments("cells") == then_picked)

    @property
    def notes(self):
        """At the foot of the window."""
        return self.page.locator("#neuroglancer-status-container")

    @property
    def colour_bars(self):
        return self.page.locator("#colour-bars")

    def checkboxes(self):
        return self.page.locator(
            ".neuroglancer-layer-control-container", has_text=re.compile("show_")
        )

    def open_layer(self, name):
        self.page.locator(".neuroglancer-layer-item", has_text=name).click(button="right")
