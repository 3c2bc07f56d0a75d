"""Requests to `bsbfs serve`. A process has one server for each network and its settings."""

import errno
import os
import secrets
import socket
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse
from urllib.parse import quote, urlsplit

from ._program import Child

# Beyond these, the server that was used longest ago ends, once it has given its answers.
MAX_SERVERS = 8

ERRNOS: dict[int, int] = {
    HTTPStatus.NOT_FOUND: errno.ENOENT,
    HTTPStatus.FORBIDDEN: errno.EACCES,
    HTTPStatus.PRECONDITION_FAILED: errno.ESTALE,
    HTTPStatus.SERVICE_UNAVAILABLE: errno.ETIMEDOUT,
}


class CutShortError(OSError):
    """The server gave no whole answer."""


class Server:
    def __init__(self, network: str, settings: tuple[str, ...]) -> None:
        self.network = network
        # The path of a socket must be short, which that of the folder need not be.
        folder, name = tempfile.gettempdir(), f"bsbfs-{secrets.token_hex(8)}"
        self.child = Child("serve", network, "--socket", name, *settings, cwd=folder)
        # A descriptor serves in place of the name, which then cannot be left behind.
        self._socket = os.open(os.path.join(folder, name), os.O_PATH)
        self.child.resources.callback(os.close, self._socket)
        os.unlink(os.path.join(folder, name))

    @contextmanager
    def ask(self, method: str, path: str, headers: Mapping[str, str]) -> Iterator[HTTPResponse]:
        """On a connection of its own, so that threads share nothing."""
        target = urlsplit(self.child.address).path + quote(os.fsencode(path))
        with closing(HTTPConnection("localhost")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(None)
            try:
                connection.sock.connect(f"/proc/self/fd/{self._socket}")
                connection.request(
                    method, target, headers={"Accept": "application/json", **headers}
                )
                with connection.getresponse() as response:
                    self._check(response, method, path, headers)
                    yield response
            except (ConnectionError, HTTPException) as error:
                cause = "" if self.child.is_running() else f": {self.child.last_words()}"
                message = f"{self.network}: {path}: the answer was cut short{cause}"
                raise CutShortError(errno.EIO, message) from error

    def _check(
        self, response: HTTPResponse, method: str, path: str, headers: Mapping[str, str]
    ) -> None:
        if response.status < HTTPStatus.BAD_REQUEST:
            return
        if method == "HEAD":  # whose answer has no room for the cause
            with self.ask("GET", path, headers):
                pass
        cause = os.fsdecode(response.read()).strip() or f"{path}: {response.reason}"
        raise OSError(ERRNOS.get(response.status, errno.EIO), f"{self.network}: {cause}")


_servers: dict[tuple[str, tuple[str, ...]], Server] = {}
_lock = threading.Lock()


def server_of(network: str, settings: tuple[str, ...]) -> Server:
    with _lock:
        server = _servers.pop((network, settings), None)
        if not (server and server.child.is_running()):
            server = Server(network, settings)
        _servers[network, settings] = server
        if len(_servers) > MAX_SERVERS:
            del _servers[next(iter(_servers))]
        return server


def _renew_lock() -> None:
    """Another thread may have held it at the fork."""
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_renew_lock)
