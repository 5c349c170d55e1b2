/* Reads the statements of an Extract's or a Replicat's parameter file. */
#pragma once

#include "import/parse/process.h"

/* Adds a PrmProcess for each EXTRACT or REPLICAT among the tokens. */
MUST_CHECK bool parameters_read(Importer *importer, const PrmToken *tokens, const PrmGlobals *globals,
                                GPtrArray *processes, GError **error);

/* The name by which a trail is known: without its directory, and in lower case. */
const char *trail_short_name(Arena *arena, const char *path);
