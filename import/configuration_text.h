/* Writes the imported configuration. */
#pragma once

#include "import/resolve/entries.h"

char *configuration_text(Importer *importer, const GPtrArray *sources, const GPtrArray *sites, const SpokeVars *vars);
