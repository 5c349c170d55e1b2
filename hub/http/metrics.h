/* A status from status_make() in Prometheus's text format. It holds no error's text. No I/O. */
#pragma once

#include "proto/protocol.pb-c.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

char *metrics_of(const Pb__Status *status);
