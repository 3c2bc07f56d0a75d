"""Hands the library's spans to OpenTelemetry.

The library reports a span when it has ended, children first, but OpenTelemetry starts a parent
before its children. So the spans of each call are replayed from the top, under the current span.
A scope outlasts its calls: it gets a live span here, which stands in for the library's.
"""

from collections import defaultdict
from contextlib import AbstractContextManager
from typing import NamedTuple

from opentelemetry import trace

from ._library import CData, ffi, lib, optional_text_of, text_of

_SCOPE_PREFIX = "hdf5.scope_"
_tracer = trace.get_tracer("bsbstore", text_of(lib.bsb_version()))


def _value_of(attribute: CData) -> str | int | float:
    if attribute.type == lib.BSB_VALUE_TEXT:
        return text_of(attribute.text)
    if attribute.type == lib.BSB_VALUE_REAL:
        return float(attribute.real)
    return (bool if attribute.type == lib.BSB_VALUE_BOOLEAN else int)(attribute.integer)


class Finished(NamedTuple):
    name: str
    id: bytes
    parent: bytes
    start_ns: int
    end_ns: int
    error: str | None
    attributes: dict[str, str | int | float]

    @classmethod
    def of(cls, span: CData) -> "Finished":
        attributes = (span.attributes[i] for i in range(span.attribute_count))
        return cls(
            text_of(span.name),
            ffi.buffer(span.span_id)[:],
            ffi.buffer(span.parent_id)[:],
            span.start_ns,
            span.end_ns,
            optional_text_of(span.error),
            {text_of(each.key): _value_of(each) for each in attributes},
        )


def is_active() -> bool:
    provider = trace.get_tracer_provider()
    return not isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider)


def scope_span(writes: bool) -> AbstractContextManager[object]:
    return _tracer.start_as_current_span(_SCOPE_PREFIX + ("write" if writes else "read"))


def publish(spans: list[Finished]) -> None:
    ids = {span.id for span in spans}
    children: dict[bytes | None, list[Finished]] = defaultdict(list)
    for span in spans:
        children[span.parent if span.parent in ids else None].append(span)

    def replay(span: Finished, parent: trace.Span) -> None:
        is_scope = span.name.startswith(_SCOPE_PREFIX)
        context = trace.set_span_in_context(parent)
        live = (
            parent if is_scope else _tracer.start_span(span.name, context, start_time=span.start_ns)
        )
        live.set_attributes(span.attributes)
        if span.error is not None:
            live.set_status(trace.StatusCode.ERROR, span.error)
        for child in children[span.id]:
            replay(child, live)
        if not is_scope:
            live.end(span.end_ns)

    for span in children[None]:
        replay(span, trace.get_current_span())
