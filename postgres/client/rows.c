#include "postgres/client/rows.h"

enum {
    MOST_COLUMNS = 32
};

PGresult *rows_new(void)
{
    PGresAttDesc columns[MOST_COLUMNS] = {0};
    PGresult *rows = PQmakeEmptyPGresult(NULL, PGRES_TUPLES_OK);

    if (!PQsetResultAttrs(rows, MOST_COLUMNS, columns)) {
        g_error("out of memory");
    }
    return rows;
}

void rows_set_value(PGresult *rows, int row, int column, const char *text)
{
    if (column < MOST_COLUMNS && !PQsetvalue(rows, row, column, (char *)text, text != NULL ? (int)strlen(text) : -1)) {
        g_error("out of memory");
    }
}

/* In that text a NULL is empty. Within quotes, each quote and backslash is doubled. */
void rows_add_record(PGresult *rows, const char *record)
{
    g_autoptr(GString) value = g_string_new(NULL);
    const int row = PQntuples(rows);
    int column = 0;

    rows_set_value(rows, row, 0, NULL);
    for (const char *at = record; *at == '(' || *at == ',';) {
        const bool is_quoted = *++at == '"';

        g_string_truncate(value, 0);
        for (at += is_quoted; *at != '\0' && (is_quoted || (*at != ',' && *at != ')')); at++) {
            const bool is_special = is_quoted && (*at == '"' || *at == '\\');
            at += is_special;
            if (is_special && *at != at[-1]) {
                break;
            }
            g_string_append_c(value, *at);
        }
        rows_set_value(rows, row, column++, is_quoted || value->len > 0 ? value->str : NULL);
    }
}
