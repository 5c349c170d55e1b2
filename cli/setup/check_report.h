/* The report of `check`, whose JSON the reference manual describes. No I/O. */
#pragma once

#include "cli/common/json.h"
#include "cli/setup/check_run.h"

json_t *check_as_json(const CheckResult *result);
/* Only the array `warnings`, or only `errors`. */
json_t *check_findings_as_json(const CheckResult *result, bool wants_warnings);
void check_append_text(GString *text, const json_t *report);

/* Takes such an array. A finding that several spokes, or several tables without a key, have in common is printed
 * once. Of warnings about spokes, only the first few of each kind are printed. */
void findings_append(GString *text, const json_t *findings, bool are_warnings);
