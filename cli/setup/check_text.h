/* The JSON of a checkup, for people. No I/O. */
#pragma once

#include "cli/common/json.h"

char *check_as_text(const json_t *report);
