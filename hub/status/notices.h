/* The notices of `status` and the dashboard: what is wrong or worth knowing, and how to fix it. No I/O. */
#pragma once

#include "proto/protocol.pb-c.h"

#include <jansson.h>

/* An array of objects. The most severe come first, and those of one role and kind are together. */
json_t *notices_as_json(const Pb__Status *status);
