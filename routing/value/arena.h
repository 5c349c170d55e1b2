/* Owns the many small parts of a tree, so that they can be shared, abandoned on an error, and freed together. */
#pragma once

#include <glib.h>

typedef struct Arena Arena;

Arena *arena_new(void);
void arena_free(Arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, arena_free)

/* Takes over `part` and returns it. */
void *arena_adopt(Arena *arena, void *part, GDestroyNotify destroy);
/* Takes over `text` and returns it. */
char *arena_text(Arena *arena, char *text);
/* Copies lie side by side, so that a lookup among many stays in the cache. */
const char *arena_copy(Arena *arena, const char *text, size_t length);

/* Zeroed, and with room for at least one element. */
void *arena_allocate(Arena *arena, size_t count, size_t element_bytes);
#define ARENA_ARRAY(arena, Type, count) ((Type *)arena_allocate(arena, count, sizeof(Type)))
