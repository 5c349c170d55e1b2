/* Replaces INCLUDE, OBEY and the calls of macros with what they stand for. */
#pragma once

#include "import/text/files.h"
#include "import/text/tokens.h"

enum {
    EXPAND_MAX_DEPTH = 32,      /* of files and macros inside each other */
    EXPAND_MAX_TOKENS = 4 << 20 /* for one file, with all that it includes and calls */
};

/* The tokens of `text`, which is the file `path`. Those from a macro have the place of its call. Adds the canonical
 * path of each included file to the set `included`. */
GArray *tokens_expand(Arena *arena, const PrmFiles *files, const char *path, const char *text, GHashTable *included,
                      GError **error);
