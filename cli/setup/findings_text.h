/* The JSON arrays of a checkup's findings, for people. What several spokes or keyless tables have in common is said
 * once. No I/O. */
#pragma once

#include "cli/common/json.h"

void findings_append_errors(GString *text, const json_t *errors);
/* Of those about spokes, only the first few of each kind. */
void findings_append_warnings(GString *text, const json_t *warnings);
