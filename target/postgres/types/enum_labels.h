/* Keeps the enums of a live table in step with the source's, without a load. */
#pragma once

#include "target/postgres/diff/schema_diff.h"

/* Adds the steps that create an enum, or add or rename its labels. Sets `*needs_load` if those are not enough. */
MUST_CHECK bool enum_labels_update(Target *target, const SchemaDiff *diff, bool *needs_load, GError **error);
