/* One entry of a trail, as `trail dump` shows it. No I/O. */
#pragma once

#include "cli/common/json.h"
#include "trail/dump_reader.h"

json_t *entry_json(const DumpEntry *entry);
/* The line before the entries of one transaction. */
void entry_append_heading(GString *text, const Position *position);
/* One line for the result of entry_json(). */
void entry_append_line(GString *text, const json_t *entry);
