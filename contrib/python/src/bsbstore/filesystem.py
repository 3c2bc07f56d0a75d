"""The tree as an fsspec file system: bsb://path/to/network.hdf5/PATH.

1. Every read names the version that was opened, and fails with ESTALE if the file has another.
2. Readers open one file many times. So a file system opens no other version than the one it knows:
   for as long as a file of it is open, or with `keep_versions` for good, also in its copies.
"""

import errno
import json
import os
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from fnmatch import fnmatchcase
from glob import has_magic
from http import HTTPStatus
from http.client import HTTPResponse
from pathlib import Path
from typing import Any, NoReturn
from weakref import WeakValueDictionary

from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from ._program import PathName, absolute, settings_of
from ._server import CutShortError, server_of

# A short read fetches this much more. It is little, as readers of Parquet and HDF5 jump about.
BLOCK_BYTES = 256 << 10
# Opening a file fetches its end: the footer of Parquet, or all of a short file that keeps changing.
TAIL_BYTES = 64 << 10


@dataclass(frozen=True)
class Version:
    etag: str


def _split(path: str) -> tuple[str, str]:
    """The network, which is the first part that is a file, and the path in its tree."""
    whole = Path(path)
    for part in [*reversed(whole.parents), whole]:
        if part.is_file():
            return str(part), path[len(str(part)) + 1 :]
        if not part.is_dir():
            raise FileNotFoundError(errno.ENOENT, "no such network file or folder", str(part))
    raise FileNotFoundError(errno.ENOENT, "no part of this path is a network file", path)


def _describe(path: str, response: HTTPResponse) -> dict[str, Any]:
    headers = response.headers
    if "ETag" not in headers:
        return {"name": path, "type": "directory", "size": 0}
    return {
        "name": path,
        "type": "file",
        "size": int(headers.get("Content-Range", headers["Content-Length"]).rpartition("/")[2]),
        "mtime": parsedate_to_datetime(headers["Last-Modified"]),
        "etag": headers["ETag"],
    }


def _raise_unless_absent(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error


class BsbFileSystem(AbstractFileSystem):
    """The trees of all networks, read-only. Each is served by a child `bsbfs serve`.

    `results`, `trust_results` and `timeout_ms` are bsbfs's options of those names. With
    `keep_versions`, a file that has changed since it was first seen fails until `invalidate_cache`.
    That is the default for a file system that is made from an address, as by pandas and Dask.
    """

    protocol = "bsb"
    root_marker = "/"
    cachable = False  # each has versions of its own

    def __init__(
        self,
        *,
        results: PathName | Iterable[PathName] = (),
        trust_results: bool = False,
        timeout_ms: int | None = None,
        keep_versions: bool = False,
    ) -> None:
        super().__init__()
        self._settings = settings_of(results, trust_results, timeout_ms)
        self._keeps_versions = keep_versions
        self._versions: MutableMapping[str, Version] = (
            {} if keep_versions else WeakValueDictionary()
        )

    @staticmethod
    def _get_kwargs_from_urls(path: str) -> dict[str, bool]:
        return {"keep_versions": True}

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        """Absolute, since a worker has another working folder."""
        if isinstance(path, list):
            return [cls._strip_protocol(each) for each in path]
        return absolute(os.fspath(path).removeprefix("bsb://"))

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"_settings": self._settings}
        kept = {"_versions": dict(self._versions)} if self._keeps_versions else {}
        return *super().__reduce__(), {**state, **kept}

    def invalidate_cache(self, path: str | None = None) -> None:
        """Forgets the versions of all files."""
        self._versions.clear()

    def _ask(
        self, method: str, path: str, suffix: str = "", **headers: str
    ) -> AbstractContextManager[HTTPResponse]:
        network, inner = _split(path)
        server = server_of(network, self._settings)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return server.ask(method, inner + suffix if inner else "", named)

    def _hold_to(self, path: str, etag: str) -> Version:
        known = self._versions.setdefault(path, Version(etag))
        if known.etag == etag:
            return known
        self._note_stale(path, known)
        raise OSError(errno.ESTALE, f"{path}: it has changed since it was opened")

    def _note_stale(self, path: str, version: Version) -> None:
        """Its reader has failed, and may now begin again."""
        if not self._keeps_versions and self._versions.get(path) == version:
            self._versions.pop(path, None)

    # ---- Names ----

    def info(self, path: str, **kwargs: Any) -> dict[str, Any]:
        path = self._strip_protocol(path)
        with self._ask("HEAD", path) as response:
            details = _describe(path, response)
        if self._keeps_versions and "etag" in details:
            self._hold_to(path, details["etag"])
        return details

    def size(self, path: str) -> int:
        """DuckDB asks this for a file that it has open."""
        details = self.info(path)
        if "etag" in details:
            self._hold_to(details["name"], details["etag"])
        return int(details["size"])

    def modified(self, path: str) -> datetime:
        time: datetime | None = self.info(path).get("mtime")
        network, _ = _split(self._strip_protocol(path))
        return time or datetime.fromtimestamp(os.path.getmtime(network)).astimezone()

    def _list(self, path: str) -> Any:
        with self._ask("GET", path, "/") as response:
            return json.loads(response.read())

    def ls(self, path: str, detail: bool = True, **kwargs: Any) -> list[Any]:
        """A size is None where it would take a pass over the rows. `info` gives every size."""
        path = self._strip_protocol(path)
        try:
            entries = [{**entry, "name": f"{path}/{entry['name']}"} for entry in self._list(path)]
        except FileNotFoundError:
            entries = [self.info(path)]
        return entries if detail else [entry["name"] for entry in entries]

    # fsspec's own would take a damaged or busy network for an absent name, and so leave out data.

    def _type_of(self, path: str) -> str | None:
        with suppress(FileNotFoundError):
            return str(self.info(path)["type"])
        return None

    def exists(self, path: str, **kwargs: Any) -> bool:
        return self._type_of(path) is not None

    def isfile(self, path: str) -> bool:
        return self._type_of(path) == "file"

    def isdir(self, path: str) -> bool:
        return self._type_of(path) == "directory"

    def walk(
        self,
        path: str,
        maxdepth: int | None = None,
        topdown: bool = True,
        on_error: str | Callable[[OSError], None] = _raise_unless_absent,
        **kwargs: Any,
    ) -> Iterator[Any]:
        yield from super().walk(path, maxdepth, topdown, on_error, **kwargs)

    def _children(self, path: str) -> list[str]:
        if os.path.isdir(path):
            return os.listdir(path)
        with suppress(FileNotFoundError):
            return [entry["name"] for entry in self._list(path)]
        return []

    def glob(self, path: str, maxdepth: int | None = None, **kwargs: Any) -> Any:
        """It lists only the folders that can match. The network's own path may be a pattern too."""
        parts = self._strip_protocol(path).split("/")[1:]
        paths = ["/"]
        while parts and "**" not in parts[0]:
            part = parts.pop(0)
            paths = [
                os.path.join(folder, name)
                for folder in paths
                for name in (self._children(folder) if has_magic(part) else [part])
                if fnmatchcase(name, part)
            ]
        found: dict[str, Any] = {}
        for start in sorted(paths):
            if parts:
                found |= super().glob("/".join([start, *parts]), maxdepth, detail=True)
            else:
                with suppress(FileNotFoundError):
                    found[start] = self.info(start)
        return found if kwargs.get("detail") else list(found)

    # ---- Bytes ----

    def _open(self, path: str, mode: str = "rb", **kwargs: Any) -> "BsbFile":
        if mode != "rb":
            self._refuse()
        return BsbFile(self, path, **kwargs)

    def _read(self, path: str, version: Version, start: int, end: int) -> bytes:
        wanted = {"Range": f"bytes={start}-{end - 1}", "If_Match": version.etag}
        try:
            with self._ask("GET", path, **wanted) as response:
                assert response.status == HTTPStatus.PARTIAL_CONTENT
                return response.read()
        except CutShortError:
            # In mid-answer the server cannot say why. Before a short one, it can.
            if end - start <= BLOCK_BYTES:
                raise
        starts = range(start, end, BLOCK_BYTES)
        return b"".join(self._read(path, version, at, min(at + BLOCK_BYTES, end)) for at in starts)

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise OSError(errno.EROFS, "bsb:// is read-only; write with `bsbfs put`, or on a mount")

    mkdir = makedirs = rmdir = rm = _rm = cp_file = _refuse


class BsbFile(AbstractBufferedFile):
    """One version of a file."""

    loc: int

    def __init__(
        self, fs: BsbFileSystem, path: str, block_size: int | None = None, **kwargs: Any
    ) -> None:
        with fs._ask("GET", path, Range=f"bytes=-{TAIL_BYTES}") as response:
            self.details, self._tail = _describe(path, response), response.read()
        if self.details["type"] != "file":
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path)
        self._version: Version | None = fs._hold_to(path, self.details["etag"])
        super().__init__(fs, path, block_size=block_size or BLOCK_BYTES, **kwargs)

    def _fetch_range(self, start: int, end: int) -> bytes:
        end, tail_start = min(end, self.size), self.size - len(self._tail)
        if start >= end:
            return b""
        if start >= tail_start:
            return self._tail[start - tail_start : end - tail_start]
        try:
            return bytes(self.fs._read(self.path, self._version, start, end))
        except OSError as error:
            if error.errno == errno.ESTALE:
                self.fs._note_stale(self.path, self._version)
            raise

    def read(self, length: int | None = -1) -> bytes:
        """A long read goes past the cache, which would copy it."""
        length = self.size if length is None or length < 0 else length
        if length < self.blocksize or self.closed:
            return bytes(super().read(length))
        data = self._fetch_range(self.loc, self.loc + length)
        self.loc += len(data)
        return data

    def close(self) -> None:
        self._version = None
        super().close()

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.fs, self.path, self.details["etag"], self.loc)


def _reopen(fs: BsbFileSystem, path: str, etag: str, offset: int) -> BsbFile:
    file = BsbFile(fs, path)
    fs._hold_to(path, etag)
    file.seek(offset)
    return file
