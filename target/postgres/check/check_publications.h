/* A site's publication of all its tables has the ledger's too, and a subscriber stops at a table that it lacks. */
#pragma once

#include "base/findings.h"
#include "postgres/client/database.h"

/* For `check`: if the target has such a publication, adds a warning with the statements that its subscribers need. */
MUST_CHECK bool check_publications(Database *relation, const char *place, GPtrArray *findings, GError **error);
