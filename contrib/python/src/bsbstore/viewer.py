"""The network in 3D, in a cell of a notebook."""

from collections.abc import Iterable
from html import escape
from urllib.parse import urlsplit

from ._program import Child, PathName, absolute, settings_of


class Viewer:
    """A running `bsbfs view`, whose page is at `url`. It ends with `close`, or with Python."""

    def __init__(self, child: Child, height: int) -> None:
        self._child = child
        self._height = height
        self.url = child.address
        self.port = urlsplit(self.url).port

    def close(self) -> None:
        self._child.close()
        _shown.discard(self)

    def __enter__(self) -> "Viewer":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Viewer at {self.url}>" if self._child.is_running() else "<Viewer, closed>"

    def _repr_html_(self) -> str | None:
        if not self._child.is_running():
            return None
        url = escape(self.url)
        return (
            f'<iframe src="{url}" title="The network in Neuroglancer" allow="fullscreen" '
            f'style="width: 100%; height: {self._height:d}px; border: 0"></iframe>'
            f'<a href="{url}" target="_blank" rel="noreferrer">Open in a tab</a>'
        )


# A notebook goes on showing a viewer to which no variable refers.
_shown: set[Viewer] = set()


def view(
    network: PathName,
    *,
    cell: str | None = None,
    run: str | None = None,
    port: int | None = None,
    height: int = 600,
    results: PathName | Iterable[PathName] = (),
    trust_results: bool = False,
    timeout_ms: int | None = None,
) -> Viewer:
    """Shows the network in Neuroglancer, as the result of a notebook's cell.

    It starts at `cell`, given as "TYPE/ID", and shows the activity of `run`, or of the latest in
    `results`. With `port`, it takes the place of an earlier viewer on that port, so that the cell
    can be run again. `height` is in pixels. The other arguments are bsbfs's options.
    """
    arguments = ["view", absolute(network), "--no-browser"]
    arguments += settings_of(results, trust_results, timeout_ms)
    arguments += [] if cell is None else ["--cell", cell]
    arguments += [] if run is None else ["--run", run]
    arguments += ["--port", str(port)] if port else []
    for earlier in list(_shown):
        if earlier.port == port:
            earlier.close()
    viewer = Viewer(Child(*arguments), height)
    _shown.add(viewer)
    return viewer
