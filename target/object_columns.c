#include "target/object_columns.h"

#include <glib.h>

#define TYPE_PATTERN(kinds) "(^| )reg(" kinds ")(\\[\\])?(,|$)"
#define ANY_TYPE TYPE_PATTERN("[a-z]+")

static bool type_matches(const char *type, const char *pattern)
{
    return g_str_has_prefix(type, "reg") && g_regex_match_simple(pattern, type, 0, 0);
}

static bool column_matches(const Pb__Column *column, const char *pattern)
{
    return type_matches(column->base_type, pattern) ||
           (column->layout[0] != '\0' && g_regex_match_simple(pattern, column->layout, 0, 0));
}

static bool table_matches(const Pb__Table *table, const char *pattern)
{
    for (size_t i = 0; i < table->n_columns; i++) {
        if (column_matches(table->columns[i], pattern)) {
            return true;
        }
    }
    return false;
}

bool type_names_objects(const char *type)
{
    return type_matches(type, ANY_TYPE);
}

bool column_names_objects(const Pb__Column *column)
{
    return column_matches(column, ANY_TYPE);
}

bool table_names_objects(const Pb__Table *table)
{
    return table_matches(table, ANY_TYPE);
}

bool table_names_loaded_objects(const Pb__Table *table)
{
    return table_matches(table, TYPE_PATTERN("class|type|namespace"));
}
