/* Formats a status from status_make() for Prometheus. The result has no error text. No I/O. */
#pragma once

#include "proto/protocol.pb-c.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

char *metrics_of(const Pb__Status *status);
