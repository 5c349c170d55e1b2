/* Finds the source's open transactions that have written. No slot, and so no snapshot, can be made until they end. */
#pragma once

#include "postgres/client/database.h"

/* Pass NULL in `*transactions` at first. Later calls then look only for the transactions that were found before. If
 * there are any, sets `*description` to a text about the oldest. */
MUST_CHECK bool open_writers_find(Database *database, char **transactions, char **description, GError **error);
