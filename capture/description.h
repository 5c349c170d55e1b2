/* A table as the event trigger has described it in the log. No I/O. */
#pragma once

#include "postgres/database.h"
#include "proto/value.h"

typedef struct Description Description;

/* From the last column of trailhub.schema_changes. Fails with ERROR_CORRUPT. */
Description *description_parse(const Value *value, GError **error);
void description_free(Description *description);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Description, description_free)

/* The members that watch.sql names. One that is missing is 0, NULL or empty. */
int64_t description_number(const Description *description, const char *key);
const char *description_text(const Description *description, const char *key);
/* Whether the transaction of that ID is its own, or had committed when it was made. */
bool description_has_seen(const Description *description, uint64_t transaction);
bool description_lists(const Description *description, const char *key, int64_t number);
/* As if the query had been asked. It lasts as long as the description. */
const PGresult *description_rows(Description *description, const char *key);
