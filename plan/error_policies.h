/* What a spoke does with a change that its target refuses. No I/O. */
#pragma once

#include "config/config.h"
#include "proto/protocol.pb-c.h"

Pb__Policies *policies_from_config(const Config *config, const ConfigSpoke *spoke);

/* `table` is as a spoke gets it. Its own policies go before the spoke's, and a longer code before a shorter. The
 * default holds only for errors in the data. */
Pb__ErrorAction policies_action(const Pb__Policies *policies, const char *source, const Pb__Table *table,
                                const char *sqlstate);
/* False only if every error in that table stops the spoke. */
bool policies_concern(const Pb__Policies *policies, const char *source, const Pb__Table *table);
