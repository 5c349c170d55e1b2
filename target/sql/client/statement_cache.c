#include "target/sql/client/statement_cache.h"

enum {
    /* A prepared statement takes about a hundred times the memory of its text, if that is mostly parameters. */
    MAX_TEXT_BYTES = 1 << 19
};

typedef struct {
    GList link;
    char *sql;
    void *statement;
} CachedStatement;

struct StatementCache {
    GHashTable *by_text;
    GQueue by_use; /* the most recent first */
    size_t text_bytes;
    size_t max_count;
    GDestroyNotify free_statement;
};

StatementCache *statement_cache_new(size_t max_count, GDestroyNotify free_statement)
{
    StatementCache *cache = g_new(StatementCache, 1);

    *cache = (StatementCache){
        .by_text = g_hash_table_new(g_str_hash, g_str_equal), .max_count = max_count, .free_statement = free_statement};
    return cache;
}

void statement_cache_free(StatementCache *cache)
{
    statement_cache_clear(cache);
    g_hash_table_unref(cache->by_text);
    g_free(cache);
}

static void remove_entry(StatementCache *cache, CachedStatement *entry)
{
    g_hash_table_remove(cache->by_text, entry->sql);
    g_queue_unlink(&cache->by_use, &entry->link);
    cache->text_bytes -= strlen(entry->sql);
    cache->free_statement(entry->statement);
    g_free(entry->sql);
    g_free(entry);
}

void *statement_cache_find(StatementCache *cache, const char *sql)
{
    CachedStatement *entry = g_hash_table_lookup(cache->by_text, sql);

    if (entry == NULL) {
        return NULL;
    }
    g_queue_unlink(&cache->by_use, &entry->link);
    g_queue_push_head_link(&cache->by_use, &entry->link);
    return entry->statement;
}

void statement_cache_add(StatementCache *cache, const char *sql, void *statement)
{
    CachedStatement *entry = g_new(CachedStatement, 1);

    *entry = (CachedStatement){{.data = entry}, g_strdup(sql), statement};
    cache->text_bytes += strlen(sql);
    while (cache->by_use.length > 0 &&
           (cache->by_use.length >= cache->max_count || cache->text_bytes > MAX_TEXT_BYTES)) {
        remove_entry(cache, g_queue_peek_tail(&cache->by_use));
    }
    g_hash_table_insert(cache->by_text, entry->sql, entry);
    g_queue_push_head_link(&cache->by_use, &entry->link);
}

void statement_cache_remove(StatementCache *cache, const char *sql)
{
    CachedStatement *entry = g_hash_table_lookup(cache->by_text, sql);

    if (entry != NULL) {
        remove_entry(cache, entry);
    }
}

void statement_cache_clear(StatementCache *cache)
{
    while (cache->by_use.length > 0) {
        remove_entry(cache, g_queue_peek_tail(&cache->by_use));
    }
}
