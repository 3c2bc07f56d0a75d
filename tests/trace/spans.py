"""Reads a trace with OpenTelemetry's own definitions."""

import base64
import json
from dataclasses import dataclass, field

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    start: int
    end: int
    attributes: dict
    error: str | None
    children: list = field(default_factory=list)

    def below(self, name):
        """All descendants with this name."""
        found = [child for child in self.children if child.name == name]
        return found + [span for child in self.children for span in child.below(name)]


def with_base64_ids(item):
    """OTLP's JSON differs from protobuf's in that ids are hexadecimal."""
    for key in item.keys() & {"traceId", "spanId", "parentSpanId"}:
        item[key] = base64.b64encode(bytes.fromhex(item[key])).decode()
    return item


def read_trace(path):
    """Every span, in the order in which they ended. An unknown field is an error."""
    spans = []
    for line in path.read_text(encoding="utf-8").splitlines():
        message = json.loads(line, object_hook=with_base64_ids)
        [resource] = ParseDict(message, ExportTraceServiceRequest()).resource_spans
        assert resource.resource.attributes[0].key == "service.name"
        [scope] = resource.scope_spans
        assert scope.scope.name == "libbsbstore"
        spans += map(convert, scope.spans)
    by_id = {span.id: span for span in spans}
    assert len(by_id) == len(spans)
    for span in spans:
        if parent := by_id.get(span.parent):
            assert parent.trace == span.trace
            parent.children.append(span)
    return spans


def convert(span):
    assert len(span.trace_id) == 16 and len(span.span_id) == 8
    assert 0 < span.start_time_unix_nano <= span.end_time_unix_nano
    attributes = {
        item.key: getattr(item.value, item.value.WhichOneof("value")) for item in span.attributes
    }
    assert len(attributes) == len(span.attributes)
    return Span(
        span.name,
        span.trace_id.hex(),
        span.span_id.hex(),
        span.parent_span_id.hex(),
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        attributes,
        span.status.message if span.status.code == span.status.STATUS_CODE_ERROR else None,
    )


def named(spans, name):
    return [span for span in spans if span.name == name]
