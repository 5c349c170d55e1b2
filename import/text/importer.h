/* What all steps of one import share: the memory, and the notes for the operator.
 *
 * Parameter files hold passwords in places that cannot be foreseen. So a note or an error never quotes a file, except
 * for keywords that trailhub knows, and for the names of files, processes, tables, columns and functions. */
#pragma once

#include "base/error.h"
#include "routing/value/arena.h"

typedef struct {
    const char *file;
    unsigned line;
} PrmPlace;

typedef struct {
    Arena *arena;       /* owns all that the steps return */
    GPtrArray *notes;   /* in the order in which they were made */
    GHashTable *known;  /* the notes' texts */
    bool is_incomplete; /* a site would not get the rows and columns that GoldenGate gives it */
} Importer;

Importer *importer_new(void);
void importer_free(Importer *importer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Importer, importer_free)

/* A note that repeats an earlier one is ignored. */
void importer_note(Importer *importer, PrmPlace place, const char *format, ...) G_GNUC_PRINTF(3, 4);
void importer_drop(Importer *importer, PrmPlace place, const char *keyword, const char *reason);
/* A note that makes the import incomplete. `problem` may have hints. */
void importer_leave_out(Importer *importer, PrmPlace place, const char *what, const GError *problem);
/* All notes by file and line, each on its own line. Those of importer_leave_out() come last. */
char *importer_notes_text(Importer *importer);

/* Sets ERROR_CONFIG, with the place before the message. Returns false. */
bool place_error(GError **error, PrmPlace place, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* These results belong to the arena. */
const char *arena_format(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);
GPtrArray *arena_list(Arena *arena);
GHashTable *arena_table(Arena *arena); /* with texts as its keys */
const char *arena_join(Arena *arena, const GPtrArray *texts, const char *separator);

/* For lists of texts. A list that is NULL has none. */
bool texts_have(const GPtrArray *texts, const char *text);
void texts_add_once(GPtrArray *texts, const char *text);
/* Whether `word` is one of the `words`, which have spaces between them. Case is ignored. */
bool word_is_among(const char *word, const char *words);
