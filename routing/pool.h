/* Owns the many small parts of a tree, so that they can be shared, abandoned on an error, and freed together. */
#pragma once

#include <glib.h>

typedef struct Pool Pool;

Pool *pool_new(void);
void pool_free(Pool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pool, pool_free)

/* Takes over `part` and returns it. */
void *pool_adopt(Pool *pool, void *part, GDestroyNotify destroy);
/* Takes over `text` and returns it. */
char *pool_text(Pool *pool, char *text);
/* Copies lie side by side, so that a lookup among many stays in the cache. */
const char *pool_copy(Pool *pool, const char *text, size_t length);

/* Zeroed, and with room for at least one element. */
void *pool_allocate(Pool *pool, size_t count, size_t element_bytes);
#define POOL_ARRAY(pool, Type, count) ((Type *)pool_allocate(pool, count, sizeof(Type)))
