"""Real servers, and a client that sends a path as it is given."""

import contextlib
import http.client
import os
import signal
import subprocess
from urllib.parse import urlsplit

from support.process import BSBFS


class Server:
    """`bsbfs serve` or `bsbfs view`. `root` is the address of the tree."""

    def __init__(self, *arguments, env=None, **popen):
        self.process = subprocess.Popen(
            [str(word) for word in (BSBFS, *arguments)],
            env={**os.environ, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **popen,
        )
        self.address = self.process.stdout.readline().rstrip("\n")
        assert self.address, self.process.communicate()[1]
        parts = urlsplit(self.address)
        self.port, self.token = parts.port, parts.path.split("/")[1]
        self.root = f"http://{parts.netloc}/{self.token}/"

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60))

    def ask(self, path, method="GET", body=None, **headers):
        """The response, with its bytes as `body`. A path that has no first slash gets the token."""
        with self.connect() as connection:
            response = self.begin(connection, path, method, body, **headers)
            response.body = response.read()
            return response

    def begin(self, connection, path, method="GET", body=None, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        whole = path if path.startswith("/") else f"/{self.token}/{path}"
        connection.request(method, whole, body, named)
        return connection.getresponse()

    def get(self, path, **headers):
        response = self.ask(path, **headers)
        assert response.status == 200, f"{path}: {response.status} {response.body}"
        return response.body

    def close(self):
        try:
            self.process.send_signal(signal.SIGTERM)
            _, said = self.process.communicate(timeout=30)
            assert (self.process.returncode, said) == (0, "")
        finally:
            self.process.kill()


class Servers(contextlib.ExitStack):
    def add(self, *arguments, **options):
        server = Server(*arguments, **options)
        self.callback(server.close)
        return server
