/* Parts of definitions, written as short strings. Everything is in the schema s, and belongs to the definition. */
#pragma once

#include "proto/definition.pb-c.h"
#include "tests/unit/proto/notation.h"

static inline Pb__Need *add_need(Pb__TableDefinition *definition, Pb__Need__Kind kind, const char *name)
{
    Pb__Need *need = MESSAGE_NEW(need);

    need->kind = kind;
    need->schema = g_strdup("s");
    need->qualifier = g_strdup("s");
    need->name = g_strdup(name);
    need->label = g_strconcat("s.", name, NULL);
    MESSAGE_APPEND(definition, needs, need);
    return need;
}

/* `labels` is like "a b c". */
static inline Pb__Need *add_enum(Pb__TableDefinition *definition, const char *labels)
{
    Pb__Need *need = add_need(definition, PB__NEED__KIND__ENUM, "e\"");
    g_auto(GStrv) each = g_strsplit(labels, " ", -1);

    for (size_t i = 0; each[i] != NULL; i++) {
        MESSAGE_APPEND(need, labels, g_strdup(each[i]));
    }
    return need;
}

/* `text` is like "a integer". */
static inline Pb__ColumnDefinition *column_of(const char *text)
{
    Pb__ColumnDefinition *column = MESSAGE_NEW(column_definition);

    column->name = g_strndup(text, strcspn(text, " "));
    column->type = g_strdup(strchr(text, ' ') + 1);
    column->base_type = g_strdup(column->type);
    return column;
}

/* `attributes` is like "a integer,b text". */
static inline Pb__Need *add_composite(Pb__TableDefinition *definition, const char *attributes)
{
    Pb__Need *need = add_need(definition, PB__NEED__KIND__COMPOSITE, "c");
    g_auto(GStrv) each = g_strsplit(attributes, ",", -1);

    for (size_t i = 0; each[i] != NULL; i++) {
        MESSAGE_APPEND(need, columns, column_of(each[i]));
    }
    return need;
}

/* Frees `sql`. */
#define assert_sql(sql, expected)           \
    do {                                    \
        g_autofree char *built_sql = (sql); \
        assert_text(built_sql, (expected)); \
    } while (0)
