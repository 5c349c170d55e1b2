/* The keys that `verify` shows of the rows that differ. No I/O. */
#pragma once

#include "target/sql/client/sql_value.h"

/* Prints the first `count` of those columns as PostgreSQL prints a row, and cuts a long text short. */
char *sample_key_text(const SqlValue *row, const GArray *columns, guint count);
/* Takes over `key`. Keeps the `most` keys that come first, by length and then by bytes, in that order. */
void sample_keys_add(GPtrArray *keys, char *key, guint most);
