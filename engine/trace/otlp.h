/* OpenTelemetry's file format: one ExportTraceServiceRequest in JSON on each line. */
#pragma once

#include "bsbstore.h"

/* One write per line, so that threads and programs can share the file. A failure loses the span. */
void otlp_write(int fd, const bsb_span *span);
