/* Prepared statements by their text. It frees those that were used least recently, so that their number and the total
 * length of their texts stay within limits. Not thread-safe. */
#pragma once

#include <glib.h>

typedef struct StatementCache StatementCache;

StatementCache *statement_cache_new(size_t max_count, GDestroyNotify free_statement);
void statement_cache_free(StatementCache *cache);

/* NULL if it is not there. A statement stays valid until the cache is next changed. */
void *statement_cache_find(StatementCache *cache, const char *sql);
/* Takes over `statement`, whose text must not be there yet. */
void statement_cache_add(StatementCache *cache, const char *sql, void *statement);
void statement_cache_remove(StatementCache *cache, const char *sql);
void statement_cache_clear(StatementCache *cache);
