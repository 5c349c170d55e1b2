/* The source's open transactions that have written. No slot, and so no snapshot, can be made until they end. */
#pragma once

#include "postgres/client/database.h"

/* `*transactions` is NULL at first, and afterwards narrows the search to those found before. Sets `*description`, for
 * people, unless there are none. */
MUST_CHECK bool open_writers_find(Database *database, char **transactions, char **description, GError **error);
