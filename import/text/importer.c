#include "import/text/importer.h"

#include "base/text.h"

#include <string.h>

typedef struct {
    PrmPlace place;
    bool is_left_out;
    const char *text;
} ImportNote;

Importer *importer_new(void)
{
    Arena *arena = arena_new();
    Importer *importer = ARENA_ARRAY(arena, Importer, 1);

    *importer = (Importer){arena, arena_list(arena), arena_table(arena), false};
    return importer;
}

void importer_free(Importer *importer)
{
    arena_free(importer->arena);
}

static void add_note(Importer *importer, PrmPlace place, bool is_left_out, const char *message)
{
    g_autofree char *file = text_printable(place.file, strlen(place.file));
    g_autofree char *text = g_strdup_printf("%s:%u: %s\n", file, place.line, message);

    if (!g_hash_table_contains(importer->known, text)) {
        ImportNote *note = ARENA_ARRAY(importer->arena, ImportNote, 1);

        *note = (ImportNote){place, is_left_out, arena_text(importer->arena, g_steal_pointer(&text))};
        g_hash_table_add(importer->known, (void *)note->text);
        g_ptr_array_add(importer->notes, note);
    }
}

void importer_note(Importer *importer, PrmPlace place, const char *format, ...)
{
    FORMAT_ARGUMENTS(message, text_format_printable);

    add_note(importer, place, false, message);
}

void importer_drop(Importer *importer, PrmPlace place, const char *keyword, const char *reason)
{
    importer_note(importer, place, "dropped %s: %s", keyword, reason);
}

void importer_leave_out(Importer *importer, PrmPlace place, const char *what, const GError *problem)
{
    g_autoptr(GError) whole = g_error_copy(problem);

    error_prefix(&whole, "left out %s: ", what);
    add_note(importer, place, true, whole->message);
    importer->is_incomplete = true;
}

static int compare_notes(const void *left, const void *right)
{
    const ImportNote *one = *(ImportNote *const *)left;
    const ImportNote *other = *(ImportNote *const *)right;
    const int by_file = strcmp(one->place.file, other->place.file);

    if (one->is_left_out != other->is_left_out) {
        return one->is_left_out - other->is_left_out;
    }
    return by_file != 0 ? by_file : (int)one->place.line - (int)other->place.line;
}

char *importer_notes_text(Importer *importer)
{
    GString *text = g_string_new(NULL);

    g_ptr_array_sort(importer->notes, compare_notes);
    for (guint i = 0; i < importer->notes->len; i++) {
        g_string_append(text, ((const ImportNote *)importer->notes->pdata[i])->text);
    }
    return g_string_free(text, FALSE);
}

bool place_error(GError **error, PrmPlace place, const char *format, ...)
{
    FORMAT_ARGUMENTS(message, g_strdup_vprintf);

    return error_set(error, ERROR_CONFIG, "%s:%u: %s", place.file, place.line, message);
}

const char *arena_format(Arena *arena, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, g_strdup_vprintf);

    return arena_copy(arena, text, strlen(text));
}

GPtrArray *arena_list(Arena *arena)
{
    return arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

GHashTable *arena_table(Arena *arena)
{
    return arena_adopt(arena, g_hash_table_new(g_str_hash, g_str_equal), (GDestroyNotify)g_hash_table_unref);
}

const char *arena_join(Arena *arena, const GPtrArray *texts, const char *separator)
{
    GString *joined = g_string_new(NULL);

    for (guint i = 0; texts != NULL && i < texts->len; i++) {
        g_string_append(g_string_append(joined, i > 0 ? separator : ""), texts->pdata[i]);
    }
    return arena_text(arena, g_string_free(joined, FALSE));
}

bool texts_have(const GPtrArray *texts, const char *text)
{
    return texts != NULL && g_ptr_array_find_with_equal_func((GPtrArray *)texts, text, g_str_equal, NULL);
}

void texts_add_once(GPtrArray *texts, const char *text)
{
    if (!texts_have(texts, text)) {
        g_ptr_array_add(texts, (void *)text);
    }
}

bool word_is_among(const char *word, const char *words)
{
    const size_t length = strlen(word);

    for (const char *at = words; *at != '\0'; at += strspn(at, " ")) {
        const size_t span = strcspn(at, " ");

        if (span == length && g_ascii_strncasecmp(at, word, length) == 0) {
            return true;
        }
        at += span;
    }
    return false;
}
