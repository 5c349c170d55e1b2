/* Reads, creates and extends the tables of a feed's copy. See FeedDriver. */
#pragma once

#include "target/postgres/session/pg_target.h"

Pb__Table *feed_table_read(Target *target, const char *schema, const char *name, GError **error);
GPtrArray *feed_table_find_missing(Target *target, const GPtrArray *names, GError **error);
MUST_CHECK bool feed_table_create(Target *target, const Pb__Table *table, GError **error);
MUST_CHECK bool feed_table_add_column(Target *target, const Pb__Table *table, const Pb__Column *column, GError **error);
