"""BSB's FileStore."""

import json
from collections.abc import Mapping
from typing import Any

from bsb import Configuration, MissingActiveConfigError
from bsb.storage import interfaces

from .. import ExistsError, FileInfo, NotFoundError
from ..engine import patient
from . import settings
from ._translate import raising
from .engine import KEEPS_PROVENANCE, Engine, on_main

# What storing adds to the metadata of a configuration.
_BOOKKEEPING = ("active_config", "mtime", "content_sha256", "producer")


def _with_engine(tree: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    storage = tree.get("storage", {})
    return {**tree, "storage": {**storage, "engine": new}} if storage.get("engine") == old else tree


def _with_hash(meta: Mapping[str, Any]) -> dict[str, Any]:
    """The library fills in the hash wherever the key is."""
    return {**meta, "content_sha256": ""} if KEEPS_PROVENANCE else dict(meta)


def _comparable(meta: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in meta.items() if key not in _BOOKKEEPING}


class FileStore(interfaces.FileStore):
    _engine: Engine

    @patient
    def all(self) -> dict[str, dict[str, Any]]:
        network = self._engine.network
        with network.snapshot():
            return {id: network.files.describe(id).meta for id in network.files.ids()}

    def has(self, id: str) -> bool:
        return id in self._engine.network.files

    def _describe(self, id: str) -> FileInfo:
        with raising(FileNotFoundError, NotFoundError):
            return self._engine.network.files.describe(id)

    def get_mtime(self, id: str) -> int:
        return self._describe(id).mtime

    def get_encoding(self, id: str) -> str | None:
        return self._describe(id).encoding

    def get_meta(self, id: str) -> dict[str, Any]:
        return self._describe(id).meta

    @patient
    def load(self, id: str) -> tuple[str | bytes, dict[str, Any]]:
        """The content and the metadata, as the stock engine gives them and BSB expects them."""
        with self._engine.network.snapshot():
            info = self._describe(id)
            content = self._engine.network.files.read(id)
        return content.decode(info.encoding) if info.encoding else bytes(content), info.meta

    def store(
        self,
        content: str | bytes,
        id: Any = None,
        meta: Any = None,
        encoding: str | None = None,
        overwrite: bool = False,
    ) -> str:
        # The stock engine takes these two in the other order than the interface.
        if isinstance(id, Mapping) or isinstance(meta, str):
            id, meta = meta, id
        if isinstance(content, str):
            encoding = encoding or "utf-8"
            content = content.encode(encoding)
        with raising(FileExistsError, ExistsError):
            return self._engine.writable.files.store(
                content, id, meta=_with_hash(meta or {}), encoding=encoding, overwrite=overwrite
            )

    def remove(self, id: str) -> None:
        with raising(FileNotFoundError, NotFoundError):
            self._engine.writable.files.remove(id)

    @patient
    def _active(self) -> tuple[str, dict[str, Any], dict[str, Any]]:
        with self._engine.network.snapshot(), raising(MissingActiveConfigError, NotFoundError):
            id = self._engine.network.files.config_id()
            text, meta = self.load(id)
        return id, json.loads(text), meta

    def load_active_config(self) -> Configuration:
        _, tree, meta = self._active()
        # The stock engine, which the stored configuration names, may not be installed.
        config = Configuration(**_with_engine(tree, settings.STOCK, settings.NAME), _store=self)
        config._meta = meta
        return config

    def store_active_config(self, config: Configuration) -> str:
        """Collective. Names the stock engine, so that the network opens without this plugin.

        BSB calls this whenever it opens a network, which need not change the file.
        """

        def store() -> str:
            text = json.dumps(_with_engine(config.__tree__(), settings.NAME, settings.STOCK))
            meta = _comparable(config._meta)
            self._engine.require_provenance()
            try:
                id, old_tree, old_meta = self._active()
                if json.dumps(old_tree) == text and _comparable(old_meta) == meta:
                    return id
            except (MissingActiveConfigError, ValueError):
                pass  # There is none, or it is not JSON and can only be replaced.
            return self._engine.writable.files.store_config(text, _with_hash(meta), alone=True)

        return on_main(self._engine.comm, store)
