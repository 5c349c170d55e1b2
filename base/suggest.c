#include "base/suggest.h"

#include <glib.h>

enum {
    CHARACTERS_PER_EDIT = 3,
    MAX_EDITS = 3,
};

typedef struct {
    gunichar *characters;
    size_t length;
} DecodedWord;

static DecodedWord word_fold(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *folded = g_utf8_casefold(valid, -1);
    glong length = 0;
    gunichar *characters = g_utf8_to_ucs4_fast(folded, -1, &length);

    return (DecodedWord){characters, (size_t)length};
}

/* The optimal string alignment distance, which needs only the last three rows of its table. */
static size_t edit_distance(DecodedWord left, DecodedWord right)
{
    const size_t width = right.length + 1;
    g_autofree size_t *rows = g_new0(size_t, 3 * width);

    for (size_t j = 0; j < width; j++) {
        rows[j] = j;
    }
    for (size_t i = 1; i <= left.length; i++) {
        size_t *row = &rows[i % 3 * width];
        const size_t *above = &rows[(i + 2) % 3 * width];
        const size_t *two_above = &rows[(i + 1) % 3 * width];

        row[0] = i;
        for (size_t j = 1; j < width; j++) {
            const size_t replaced = above[j - 1] + (left.characters[i - 1] != right.characters[j - 1]);
            const size_t added_or_dropped = MIN(above[j], row[j - 1]) + 1;

            row[j] = MIN(replaced, added_or_dropped);
            if (i > 1 && j > 1 && left.characters[i - 1] == right.characters[j - 2] &&
                left.characters[i - 2] == right.characters[j - 1]) {
                row[j] = MIN(row[j], two_above[j - 2] + 1);
            }
        }
    }
    return rows[left.length % 3 * width + right.length];
}

const char *suggest_nearest(const char *word, const char *const *candidates, size_t count)
{
    const DecodedWord typed = word_fold(word);
    const char *nearest = NULL;
    size_t least = MAX_EDITS + 1;

    for (size_t i = 0; i < count; i++) {
        const DecodedWord candidate = word_fold(candidates[i]);
        const size_t longer = MAX(typed.length, candidate.length);
        const size_t shorter = MIN(typed.length, candidate.length);
        const size_t distance = longer - shorter < least ? edit_distance(typed, candidate) : least;

        if (distance < least && distance <= (longer + 1) / CHARACTERS_PER_EDIT) {
            nearest = candidates[i];
            least = distance;
        }
        g_free(candidate.characters);
    }
    g_free(typed.characters);
    return nearest;
}
