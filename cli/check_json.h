/* A checkup as the JSON that docs/reference/check.md describes, from which the text is made too. No I/O. */
#pragma once

#include "cli/checkup.h"
#include "cli/json.h"

json_t *check_as_json(const Checkup *checkup);
/* Only its `errors` or its `warnings`. */
json_t *check_errors_as_json(const Checkup *checkup);
json_t *check_warnings_as_json(const Checkup *checkup);
