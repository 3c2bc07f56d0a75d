"""The file store, which also holds the active configuration."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from ._convert import Arena, c_flags, c_text, names_of
from ._library import ffi, lib, optional_text_of, text_of
from .engine import Engine, patient


class FileInfo(NamedTuple):
    size: int
    mtime: int
    encoding: str | None
    meta: dict[str, Any]


class Files:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def ids(self) -> list[str]:
        return names_of(self._engine._result(lib.bsb_file_list, "bsb_names"))

    def __contains__(self, id: str) -> bool:
        return bool(self._engine._value(lib.bsb_file_has, "bool", c_text(id)))

    def describe(self, id: str) -> FileInfo:
        info = self._engine._result(lib.bsb_file_describe, "bsb_file_info", c_text(id))
        meta = json.loads(text_of(info.meta))
        return FileInfo(info.size, info.mtime, optional_text_of(info.encoding), meta)

    @patient
    def read(self, id: str) -> bytearray:
        with self._engine.snapshot():
            content = bytearray(self.describe(id).size)
            buffer = ffi.from_buffer(content)
            self._engine._call(lib.bsb_file_read, c_text(id), 0, len(content), buffer)
            ffi.release(buffer)
        return content

    def store(
        self,
        content: bytes | bytearray | memoryview,
        id: str | None = None,
        *,
        meta: Mapping[str, Any] | None = None,
        encoding: str | None = None,
        overwrite: bool = False,
    ) -> str:
        """Gives the id. `encoding` is the codec with which BSB will decode the content."""
        arena = Arena()
        buffer = ffi.from_buffer(content)
        attributes = arena.text(json.dumps(dict(meta or {}))), arena.text(encoding or "")
        stored = self._engine._result(
            lib.bsb_file_store,
            "char",
            arena.text(id),
            ffi.new("bsb_content *", (len(buffer), buffer)),
            ffi.new("bsb_file_attributes *", attributes),
            c_flags(overwrite=overwrite),
        )
        return text_of(stored)

    def rename(self, id: str, new_id: str, *, overwrite: bool = False) -> None:
        flags = c_flags(overwrite=overwrite)
        self._engine._call(lib.bsb_file_rename, c_text(id), c_text(new_id), flags)

    def remove(self, id: str) -> None:
        self._engine._call(lib.bsb_file_remove, c_text(id), 0)

    def config_id(self) -> str:
        """The id of the active configuration."""
        return text_of(self._engine._result(lib.bsb_config_id, "char"))

    def store_config(
        self, text: str, meta: Mapping[str, Any] | None = None, *, alone: bool = False
    ) -> str:
        """Replaces the active configuration with this JSON, and gives its new id."""
        arguments = c_text(text), c_text(json.dumps(dict(meta or {}))), c_flags(alone=alone)
        return text_of(self._engine._result(lib.bsb_config_store, "char", *arguments))
