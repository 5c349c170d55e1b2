/* Suggests a table ("did you mean ...?") for an entry of the configuration that names nothing on the source. */
#pragma once

#include "base/findings.h"
#include "postgres/client/database.h"
#include "proto/plan.pb-c.h"

/* In the wrong database every name is missing, and each suggestion reads the catalog. */
enum {
    NEAREST_TABLE_MAX_SUGGESTIONS = 20
};

/* Adds a remedy to `finding`. */
MUST_CHECK bool nearest_table_suggest(Database *database, const Pb__TableSpec *entry, Finding *finding, GError **error);
