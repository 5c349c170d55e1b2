/* Hints that several errors share. Their commands can be pasted into a shell. */
#pragma once

#include "plan/table.h"
#include <string.h>

#define OWN_DATABASE_HINT "point the spoke's dsn at a database of its own"
#define UNFIT_VALUE_HINT \
    "change the value on the source, or the column's type on the target, or leave the column out with `exclude`"

static inline char *resync_command(const char *spoke, const Pb__Table *table)
{
    const char *label = table_source(table).label;
    /* A label without SQL's quotes has only letters, digits, underscores and a dot. */
    g_autofree char *word = strchr(label, '"') != NULL ? g_shell_quote(label) : g_strdup(label);

    return g_strdup_printf("trailhub resync %s %s", spoke, word);
}
