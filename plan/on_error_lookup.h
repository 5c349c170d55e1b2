/* The configuration's `on_error`: what a spoke does with a change that its target refuses. No I/O. */
#pragma once

#include "config/config.h"
#include "proto/protocol.pb-c.h"

/* `own` is of Pb__Policy, for the tables that have no policy for an error. */
Pb__Policies *policies_new(const GPtrArray *own);
void policies_add_table(Pb__Policies *policies, const char *source, const ConfigTable *table);
Pb__Policies *policies_from_config(const Config *config, const ConfigSpoke *spoke);

/* `table` is a spoke's view. The table's policies take precedence over the spoke's, and a full SQLSTATE over a class.
 * The policy `default` applies only to errors in the data. */
Pb__ErrorAction policies_action(const Pb__Policies *policies, const char *source, const Pb__Table *table,
                                const char *sqlstate);
/* False only if every error in that table stops the spoke. */
bool policies_exist_for(const Pb__Policies *policies, const char *source, const Pb__Table *table);
