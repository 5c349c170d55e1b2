/* Creates on the target what it lacks, in the ledger's transaction, and records each object there. */
#pragma once

#include "proto/definition.pb-c.h"
#include "spoke/ledger.h"

/* The table, and its schema if need be, without keys and indexes. */
MUST_CHECK bool creator_make_table(Ledger *ledger, const Pb__Table *table, const Pb__TableDefinition *definition,
                                   GError **error);
/* Its keys and indexes, which are faster to build once the rows are in. One that needs a function or an
 * operator class which the target lacks is logged and left out. */
MUST_CHECK bool creator_make_indexes(Ledger *ledger, const Pb__Table *table, const Pb__TableDefinition *definition,
                                     GError **error);
