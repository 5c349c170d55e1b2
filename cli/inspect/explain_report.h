/* What `explain` prints. No I/O. */
#pragma once

#include "capture/explain/explain.h"
#include "cli/common/json.h"

json_t *explain_json(const Explanation *explanation, const char *source);
/* If there are many spokes, it shows the first few that get the row, and the first few that do not. */
void explain_append_text(GString *text, const json_t *root);
