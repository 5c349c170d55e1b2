#include "spoke/inserter.h"

#include "postgres/copy.h"

#include <inttypes.h>

/* COPY has no way to name no columns, and would take all of the target's. */
static bool uses_copy(const Inserter *inserter)
{
    return inserter->target->written->len > 0;
}

bool inserter_start(Inserter *inserter, Ledger *ledger, const Target *target, InsertMode mode, GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);

    inserter_clear(inserter);
    *inserter = (Inserter){ledger, target, g_string_new(NULL), 0};
    g_string_printf(sql, "COPY %s (", target->name);
    for (guint i = 0; i < target->written->len; i++) {
        g_string_append_printf(sql, "%s%s", i > 0 ? ", " : "", target->columns[index_at(target->written, i)].name);
    }
    g_string_append_printf(sql, ") FROM STDIN (ENCODING %s%s)", target->encoding,
                           mode == INTO_NEW_TABLE ? ", FREEZE" : "");
    return !uses_copy(inserter) || ledger_execute(ledger, sql->str, NULL, error);
}

bool inserter_add(Inserter *inserter, const Value *row, GError **error)
{
    const GArray *written = inserter->target->written;

    inserter->rows++;
    if (!uses_copy(inserter)) {
        return true;
    }
    copy_format_row(inserter->lines, row, (const uint32_t *)(void *)written->data, written->len);
    return copy_send(inserter->ledger->database, inserter->lines, error);
}

bool inserter_end(Inserter *inserter, GError **error)
{
    if (uses_copy(inserter)) {
        return copy_end(inserter->ledger->database, inserter->lines, inserter->rows, error);
    }
    g_autofree char *sql = g_strdup_printf("INSERT INTO %s SELECT FROM generate_series(1, %" PRIu64 ")",
                                           inserter->target->name, inserter->rows);
    return ledger_execute(inserter->ledger, sql, NULL, error);
}

void inserter_clear(Inserter *inserter)
{
    if (inserter->lines != NULL) {
        g_string_free(inserter->lines, TRUE);
    }
    *inserter = (Inserter){0};
}
