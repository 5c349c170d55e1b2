#include "routing/value/arena.h"

enum {
    CHUNK_BYTES = 1024
};

typedef struct {
    void *part;
    GDestroyNotify destroy;
} ArenaPart;

struct Arena {
    GArray *owned;
    GStringChunk *copies;
};

Arena *arena_new(void)
{
    Arena *arena = g_new(Arena, 1);

    arena->owned = g_array_new(FALSE, FALSE, sizeof(ArenaPart));
    arena->copies = g_string_chunk_new(CHUNK_BYTES);
    return arena;
}

void arena_free(Arena *arena)
{
    for (guint i = 0; i < arena->owned->len; i++) {
        const ArenaPart owned = g_array_index(arena->owned, ArenaPart, i);
        owned.destroy(owned.part);
    }
    g_array_unref(arena->owned);
    g_string_chunk_free(arena->copies);
    g_free(arena);
}

void *arena_adopt(Arena *arena, void *part, GDestroyNotify destroy)
{
    const ArenaPart owned = {part, destroy};

    g_array_append_val(arena->owned, owned);
    return part;
}

char *arena_text(Arena *arena, char *text)
{
    return arena_adopt(arena, text, g_free);
}

const char *arena_copy(Arena *arena, const char *text, size_t length)
{
    return g_string_chunk_insert_len(arena->copies, text, (gssize)length);
}

void *arena_allocate(Arena *arena, size_t count, size_t element_bytes)
{
    return arena_adopt(arena, g_malloc0_n(MAX(count, 1), element_bytes), g_free);
}
