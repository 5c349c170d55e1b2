#include "import/translate/letter_case.h"

#include "import/translate/translator.h"

#include <string.h>

enum {
    SPELLINGS_MAX = 256
};

static bool add_spellings(Arena *arena, GPtrArray *spellings, const Formula *string)
{
    const guint first = spellings->len;

    if (string->kind != FORMULA_STRING || !g_str_is_ascii(string->text) ||
        strpbrk(string->text, G_CSET_a_2_z) != NULL) {
        return false;
    }
    g_ptr_array_add(spellings, (void *)string);
    for (size_t at = 0; string->text[at] != '\0' && spellings->len <= SPELLINGS_MAX; at++) {
        const guint end = g_ascii_isupper(string->text[at]) ? spellings->len : first;

        for (guint i = first; i < end; i++) {
            char *text = arena_text(arena, g_strdup(((const Formula *)spellings->pdata[i])->text));

            text[at] = g_ascii_tolower(text[at]);
            g_ptr_array_add(spellings, (void *)formula_leaf(arena, FORMULA_STRING, text));
        }
    }
    return spellings->len <= SPELLINGS_MAX;
}

const Formula *letter_case_list(Arena *arena, const Formula *subject, const Formula *const *strings, guint count)
{
    const Formula *upper = formula_is(subject, UNPADDED) ? subject->operands[0] : subject;
    g_autoptr(GPtrArray) operands = g_ptr_array_new();

    if (!formula_is(upper, "@STRUP")) {
        return NULL;
    }
    for (guint i = 0; i < count; i++) {
        if (!add_spellings(arena, operands, strings[i])) {
            return NULL;
        }
    }
    g_ptr_array_insert(operands, 0,
                       (void *)(upper == subject ? upper->operands[0] : CALL_OF(arena, UNPADDED, upper->operands[0])));
    return formula_call(arena, "@VALONEOF", (const Formula **)operands->pdata, operands->len);
}
