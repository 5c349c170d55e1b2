/* The part of `explain` that says which spokes have the row now. */
#pragma once

#include "capture/explain/explain.h"
#include "cli/common/command.h"
#include "cli/common/json.h"

/* Asks the spokes through the hub, and adds their answers to the report, which must have its `spokes`. It never fails:
 * the report then says why nothing is known. */
void presence_add(json_t *report, const Invocation *invocation, const Explanation *explanation, const char *source);
void presence_append_text(GString *text, const json_t *report);
