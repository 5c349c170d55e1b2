#include "target/postgres/scan_table.h"

#include "base/scratch_file.h"
#include "postgres/client/copy.h"
#include "target/postgres/table/local_rows.h"

enum {
    PLACE_COLUMNS = 2
};

/* Each row ends with its place if `place_columns` is not 0. */
static bool read_rows(Target *target, const PgRelation *relation, size_t place_columns, RowVisitor visit, void *context,
                      GError **error)
{
    const size_t count = relation->base.table->n_columns;
    g_autoptr(GString) sql = g_string_new("COPY (SELECT ");

    for (size_t i = 0; i < count; i++) {
        const PgColumn *column = &relation->columns[i];
        g_string_append_printf(sql, "%s%s", i > 0 ? ", " : "", column->is_skipped ? "NULL" : column->name);
    }
    if (place_columns > 0) {
        g_string_append(sql, count > 0 ? ", tableoid, ctid" : "tableoid, ctid");
    }
    g_string_append_printf(sql, " FROM %s%s) TO STDOUT (ENCODING %s)", relation->only, relation->name,
                           relation->encoding);
    return pg_begin(target, error) && pg_wait(target, error) != NULL &&
           local_rows_check_children(target, relation, error) &&
           copy_read(pg_database(target), sql->str, count + place_columns, visit, context, error);
}

bool scan_table(Target *target, const TargetTable *target_table, RowVisitor visit, void *context, GError **error)
{
    return read_rows(target, pg_relation(target_table), 0, visit, context, error);
}

/* A connection cannot copy in both directions at once, so the places wait in a file. */
typedef struct {
    Database *database;
    RowSelection *selection;
    uint32_t columns[PLACE_COLUMNS];
    ScratchFile *file;
    GString *lines;
    uint64_t rows;
} PlaceList;

static bool add_place(void *context, const Value *row, GError **error G_GNUC_UNUSED)
{
    PlaceList *list = context;

    if (list->selection->takes(list->selection, row)) {
        copy_format_row(list->lines, row, list->columns, PLACE_COLUMNS);
        scratch_file_append(list->file, list->lines->str, list->lines->len);
        g_string_truncate(list->lines, 0);
        list->rows++;
    }
    return true;
}

static bool send_places(void *context, Cursor piece, GError **error)
{
    PlaceList *list = context;

    g_string_append_len(list->lines, (const char *)piece.at, (gssize)cursor_left(&piece));
    return copy_send(list->database, list->lines, error);
}

bool scan_table_select(Target *target, const PgRelation *relation, RowSelection *selection, const char *places,
                       GError **error)
{
    const uint32_t count = (uint32_t)relation->base.table->n_columns;
    g_autoptr(ScratchFile) file = scratch_file_new(selection->directory);
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autofree char *copy = g_strdup_printf("TRUNCATE %s; COPY %s FROM STDIN", places, places);
    g_autofree char *analyze = g_strconcat("ANALYZE ", places, NULL);
    PlaceList list = {pg_database(target), selection, {count, count + 1}, file, lines, 0};

    selection->restart(selection);
    return read_rows(target, relation, PLACE_COLUMNS, add_place, &list, error) && scratch_file_flush(file, error) &&
           pg_execute(target, copy, NULL, error) &&
           scratch_file_read(file, 0, scratch_file_size(file), send_places, &list, error) &&
           copy_end(list.database, lines, list.rows, error) && pg_execute(target, analyze, NULL, error);
}
