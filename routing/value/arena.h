/* Owns the many small parts of a tree. They can be shared, or abandoned after an error, and are freed together. */
#pragma once

#include <glib.h>

typedef struct Arena Arena;

Arena *arena_new(void);
void arena_free(Arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, arena_free)

/* These take ownership of the argument, and return it. */
void *arena_adopt(Arena *arena, void *part, GDestroyNotify destroy);
char *arena_text(Arena *arena, char *text);
/* Copies are stored next to each other, so that a look-up among many stays in the CPU cache. */
const char *arena_copy(Arena *arena, const char *text, size_t length);

/* Zeroed, and with room for at least one element. */
void *arena_allocate(Arena *arena, size_t count, size_t element_bytes);
#define ARENA_ARRAY(arena, Type, count) ((Type *)arena_allocate(arena, count, sizeof(Type)))
