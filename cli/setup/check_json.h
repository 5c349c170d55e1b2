/* A checkup as the JSON that docs/reference/check.md describes, from which the text is made too. No I/O. */
#pragma once

#include "cli/common/json.h"
#include "cli/setup/check_run.h"

json_t *check_as_json(const CheckResult *result);
/* Only its `errors` or its `warnings`. */
json_t *check_errors_as_json(const CheckResult *result);
json_t *check_warnings_as_json(const CheckResult *result);
