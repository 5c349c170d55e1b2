#include "target/postgres/scan_table.h"

#include "base/scratch_file.h"
#include "config/identifier.h"
#include "plan/type_oids.h"
#include "postgres/client/copy.h"
#include "target/postgres/table/local_rows.h"

enum {
    PLACE_COLUMNS = 2
};

/* `sql` ends with a select list of `count` columns. */
static bool copy_out(Target *target, const PgRelation *relation, GString *sql, size_t count, RowVisitor visit,
                     void *context, GError **error)
{
    g_string_append_printf(sql, " FROM %s%s) TO STDOUT (ENCODING %s)", relation->only, relation->name,
                           relation->encoding);
    return pg_begin(target, error) && pg_wait(target, error) != NULL &&
           local_rows_check_children(target, relation, error) &&
           copy_read(pg_database(target), sql->str, count, visit, context, error);
}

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
    return copy_out(target, relation, sql, count + place_columns, visit, context, error);
}

bool scan_table(Target *target, const TargetTable *target_table, RowVisitor visit, void *context, GError **error)
{
    return read_rows(target, pg_relation(target_table), 0, visit, context, error);
}

/* The target's column that has the values of the source's column `index`, under its own name or another. */
static const PgColumn *find_unchanged(const PgRelation *relation, uint32_t index)
{
    const Pb__Table *table = relation->base.table;

    if (!relation->columns[index].is_skipped) {
        return &relation->columns[index];
    }
    for (size_t i = 0; i < table->n_map; i++) {
        g_autofree char *name = identifier_parse(table->map[i]->expression);
        if (g_strcmp0(name, table->columns[index]->name) == 0) {
            return &relation->columns[table->n_columns + i];
        }
    }
    return NULL;
}

/* A wider type may print a value in another way. A text has it as the source printed it. */
static bool needs_cast(const PgColumn *held, const Pb__Column *source)
{
    return source->base_type_oid < FIRST_USER_OID && held->type_oid != OID_TEXT && held->type_oid != OID_VARCHAR &&
           strcmp(held->exact_type, source->base_type) != 0;
}

bool scan_table_columns(Target *target, const TargetTable *table, const GArray *columns, RowVisitor visit,
                        void *context, GError **error)
{
    const PgRelation *relation = pg_relation(table);
    g_autoptr(GString) sql = g_string_new("COPY (SELECT ");

    for (guint i = 0; i < columns->len; i++) {
        const Pb__Column *source = table->table->columns[index_at(columns, i)];
        const PgColumn *held = find_unchanged(relation, index_at(columns, i));

        if (held == NULL) {
            return target_refuse_unstored(source, error);
        }
        g_string_append_printf(sql, "%s%s", i > 0 ? ", " : "", held->name);
        if (needs_cast(held, source)) {
            g_string_append_printf(sql, "::%s", source->base_type);
        }
    }
    return copy_out(target, relation, sql, columns->len, visit, context, error);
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
