/* What `verify` prints. No I/O. */
#pragma once

#include "cli/common/json.h"

#include <stdint.h>

/* Sorts `comparisons`, an array of Pb__Comparison. `began` is in seconds since 1970. */
json_t *verify_as_json(GPtrArray *comparisons, int64_t began);
char *verify_as_text(const json_t *report, bool was_repair);
