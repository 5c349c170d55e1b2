/* What the parts of the translation share. After the first problem they return placeholders, so that none of them has
 * to check the others' results. */
#pragma once

#include "import/translate/simplify.h"
#include "import/translate/sql.h"

/* A string that is compared without its trailing spaces. Only the translation makes such a call. */
#define UNPADDED "UNPADDED"

typedef struct {
    Arena *arena;
    bool is_rule;
    size_t bytes; /* of all pieces so far */
    const char *caveat;
    GError *problem;
} Translator;

Sql translator_sql(Translator *translator, SqlLevel level, const char *format, ...) G_GNUC_PRINTF(3, 4);
Sql translator_refuse(Translator *translator, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool formula_is_condition(const Formula *formula);
/* True where GoldenGate's value is not 0. */
Sql translate_condition(Translator *translator, const Formula *formula);
Sql translate_value(Translator *translator, const Formula *formula);
/* The text of the value, for a place that needs `level`. */
const char *translate_operand(Translator *translator, const Formula *formula, SqlLevel level);
/* The same, as the type text. */
const char *translate_text(Translator *translator, const Formula *formula, SqlLevel level);
Sql translate_date(Translator *translator, const Formula *call);
