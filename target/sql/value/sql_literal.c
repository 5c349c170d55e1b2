#include "target/sql/value/sql_literal.h"

#include "target/sql/value/column_codec.h"
#include "target/sql/value/sql_codec.h"
#include "target/sql/value/sql_types.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static char *real_literal(const TypeDialect *types, double number)
{
    g_autofree char *text = g_strdup_printf("%.*e", DBL_DIG - 1, number);

    if (!isfinite(number)) {
        return NULL;
    }
    if (types->rounds_real_literals) {
        /* In this range, both the digits and the power of ten that scales them are exact. */
        const bool is_moderate = number == 0 || (fabs(number) >= 1e-7 && fabs(number) < 1e15);
        const bool is_safe = is_moderate && strtod(text, NULL) == number && (double)strtold(text, NULL) == number;
        return is_safe ? g_steal_pointer(&text) : NULL;
    }
    const int digits = strtod(text, NULL) == number ? DBL_DIG : DBL_DECIMAL_DIG;
    return g_strdup_printf("%.*e%s", digits - 1, number, types->real_suffix);
}

static char *hex_literal(const char *sql, const SqlValue *value)
{
    g_autoptr(GString) hex = g_string_new(NULL);

    codec_append_hex(hex, value);
    return type_dialect_fill(sql, "{hex}", hex->str);
}

/* What a backslash means depends on the session. MySQL keeps a quote in a DEFAULT expression as \', and then a session
 * with NO_BACKSLASH_ESCAPES cannot open the table. */
static bool is_plain_ascii(const SqlValue *value)
{
    for (uint32_t i = 0; i < value->length; i++) {
        if (!g_ascii_isprint(value->bytes[i]) || value->bytes[i] == '\\' || value->bytes[i] == '\'') {
            return false;
        }
    }
    return true;
}

static char *text_literal(const ColumnCodec *codec, const SqlValue *value)
{
    if (codec->storage == STORES_DECIMAL) {
        return sql_value_copy_text(value);
    }
    if (codec->types->escaped_literal != NULL && !is_plain_ascii(value)) {
        return hex_literal(codec->types->escaped_literal, value);
    }
    g_autofree char *text = sql_value_copy_text(value);
    g_autofree char *doubled = type_dialect_fill(text, "'", "''");
    g_autofree char *quoted = g_strconcat("'", doubled, "'", NULL);
    return type_dialect_fill(codec->base.parameter, "?", quoted);
}

static char *spell_value(const ColumnCodec *codec, const SqlValue *value)
{
    const TypeDialect *types = codec->types;

    switch (value->kind) {
    case SQL_VALUE_NULL:
        return g_strdup("NULL");
    case SQL_VALUE_INTEGER:
        return g_strdup_printf("%" G_GINT64_FORMAT, value->integer);
    case SQL_VALUE_REAL:
        return real_literal(types, value->real);
    default:
        break;
    }
    if (value->length > types->max_literal_bytes) {
        return NULL;
    }
    g_autofree char *literal =
        value->kind == SQL_VALUE_BYTES ? hex_literal(types->bytes_literal, value) : text_literal(codec, value);
    return types->encloses_long_defaults && codec->rule->is_long ? g_strconcat("(", literal, ")", NULL)
                                                                 : g_steal_pointer(&literal);
}

char *sql_types_literal(const Dialect *dialect, const Pb__Table *table, uint32_t index, const Value *value,
                        bool stores_empty_as_null)
{
    g_auto(GStrv) types = sql_types_choose(dialect, table);
    g_autofree char *name = NULL;
    const SqlColumnInfo column = sql_types_describe(types[index], &name);
    const SqlCodecRequest request = {dialect, table, index, &column, "", stores_empty_as_null};
    g_autoptr(SqlCodec) codec = sql_codec_new(&request, NULL);
    g_autoptr(GStringChunk) scratch = g_string_chunk_new(64);
    const char *sqlstate = NULL;
    SqlValue encoded;

    if (codec == NULL || !sql_codec_encode(codec, value, &encoded, scratch, &sqlstate, NULL)) {
        return NULL;
    }
    return spell_value((const ColumnCodec *)codec, &encoded);
}
