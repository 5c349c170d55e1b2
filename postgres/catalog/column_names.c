#include "postgres/catalog/column_names.h"

#include "base/suggest.h"

bool column_names_contain(char *const *names, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(names[i], name) == 0) {
            return true;
        }
    }
    return false;
}

bool column_names_check(const Pb__Table *table, const char *name, GError **error)
{
    g_autofree char **names = g_new(char *, table->n_columns + 1);

    for (size_t i = 0; i < table->n_columns; i++) {
        names[i] = table->columns[i]->name;
    }
    if (column_names_contain(names, table->n_columns, name) ||
        column_names_contain(table->unsent, table->n_unsent, name)) {
        return true;
    }
    const char *nearest = suggest_nearest(name, (const char *const *)names, table->n_columns);
    error_set(error, ERROR_CONFIG, "there is no column %s", name);
    if (nearest != NULL && g_ascii_strcasecmp(nearest, name) == 0) {
        return error_hint(error, "SQL folds names to lower case; write '\"%s\"'", nearest);
    }
    return nearest != NULL && error_hint(error, "did you mean %s?", nearest);
}
