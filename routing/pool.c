#include "routing/pool.h"

enum {
    CHUNK_BYTES = 1024
};

typedef struct {
    void *part;
    GDestroyNotify destroy;
} Owned;

struct Pool {
    GArray *owned;
    GStringChunk *copies;
};

Pool *pool_new(void)
{
    Pool *pool = g_new(Pool, 1);

    pool->owned = g_array_new(FALSE, FALSE, sizeof(Owned));
    pool->copies = g_string_chunk_new(CHUNK_BYTES);
    return pool;
}

void pool_free(Pool *pool)
{
    for (guint i = 0; i < pool->owned->len; i++) {
        const Owned owned = g_array_index(pool->owned, Owned, i);
        owned.destroy(owned.part);
    }
    g_array_unref(pool->owned);
    g_string_chunk_free(pool->copies);
    g_free(pool);
}

void *pool_adopt(Pool *pool, void *part, GDestroyNotify destroy)
{
    const Owned owned = {part, destroy};

    g_array_append_val(pool->owned, owned);
    return part;
}

char *pool_text(Pool *pool, char *text)
{
    return pool_adopt(pool, text, g_free);
}

const char *pool_copy(Pool *pool, const char *text, size_t length)
{
    return g_string_chunk_insert_len(pool->copies, text, (gssize)length);
}

void *pool_allocate(Pool *pool, size_t count, size_t element_bytes)
{
    return pool_adopt(pool, g_malloc0_n(MAX(count, 1), element_bytes), g_free);
}
