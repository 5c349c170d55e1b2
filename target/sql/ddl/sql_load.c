#include "target/sql/ddl/sql_load.h"

#include "target/ddl_errors.h"
#include "target/sql/catalog/sql_names.h"
#include "target/sql/ddl/sql_columns.h"
#include "target/sql/ddl/sql_ddl_session.h"
#include "target/sql/ddl/sql_own_table.h"
#include "target/sql/ddl/sql_pending_ddl.h"
#include "target/sql/ddl/sql_plain_indexes.h"
#include "target/sql/state/sql_table_states.h"
#include "target/sql/write/sql_rows.h"

enum {
    SCRATCH_BYTES = 4096
};

typedef struct {
    RowSink sink;
    SqlTarget *target;
    SqlTable *table;
    SqlRows *rows;
    SqlValue *encoded;
    GStringChunk *scratch;
} SqlLoad;

static SqlTable *create_table(SqlTarget *target, const LoadRequest *request, Pb__SqlLayout *layout, bool replaces,
                              GError **error)
{
    return sql_own_table_create(target, request->table, request->definition, layout, replaces, error)
               ? sql_columns_use_layout(target, request->table, layout, error)
               : NULL;
}

static SqlTable *use_sites_table(SqlTarget *target, const Pb__Table *table, const Pb__SqlLayout *layout, GError **error)
{
    SqlTable *described = sql_columns_use_layout(target, table, layout, error);

    if (described != NULL && !target_check_replaceable(&target->base, &described->base, error)) {
        target_table_free(&g_steal_pointer(&described)->base);
    }
    return described;
}

static void explain_key_change(const SqlTarget *target, const Pb__Table *table, const SqlTableInfo *info,
                               const char *loss, GError **error)
{
    g_autofree char *name = sql_quote(target->dialect, info->name);

    error_set(error, ERROR_PROBLEM, "its key has changed, so it must be created again, and would lose the site's %s",
              loss);
    error_hint(error, "remove that from %s on the target, and add it again once the spoke has gone on", table->label);
    error_hint(error, "or " COPY_AGAIN_HINT, name);
}

/* Whether the target's column has the type that the spoke would give it, perhaps with more room. */
static bool has_wanted_type(const SqlTarget *target, const SqlColumnChange *change, uint32_t index,
                            const SqlColumnInfo *column)
{
    const char *wanted = change->layout->columns[index]->target_type;
    g_autofree char *bare = g_ascii_strdown(wanted, (gssize)strcspn(wanted, " ("));
    g_autofree char *name = sql_quote(target->dialect, column->name);
    g_autoptr(SqlCodec) codec = sql_codec_new(&(SqlCodecRequest){target->dialect, change->table, index, column, name,
                                                                 target->base.options->stores_empty_as_null},
                                              NULL);

    return strcmp(column->type, bare) == 0 && codec != NULL && !codec->is_narrower && !codec->merges_values;
}

/* With `ddl: stop`, the operator may change a column's type in place of running the spoke's statements. */
static void accept_changed_types(const SqlTarget *target, const SqlColumnChange *change, Pb__SqlLayout *previous)
{
    for (uint32_t i = 0; i < change->layout->n_columns; i++) {
        const Pb__SqlLayoutColumn *column = change->layout->columns[i];
        const Pb__SqlLayoutColumn *earlier = sql_layout_earlier_column(previous, change->layout, column);
        const SqlColumnInfo *found =
            earlier != NULL ? sql_table_info_column(target->dialect, change->info, SQL_CURRENT_NAME(earlier)) : NULL;

        if (found != NULL && has_wanted_type(target, change, i, found)) {
            message_take_text(&((Pb__SqlLayoutColumn *)earlier)->target_type, g_strdup(column->target_type));
        }
    }
}

/* A new table keeps the order of the columns. If the site has added to the old one, only columns are replaced. */
static SqlTable *reuse_table(SqlTarget *target, const LoadRequest *request, SqlColumnChange *change, GError **error)
{
    const Pb__SqlLayout *previous = change->previous;
    const bool changes_key = sql_layout_changes_key(previous, change->layout);
    const bool prefers_new = changes_key || (previous->is_own && request->table->n_unsent == 0 &&
                                             sql_layout_changes_types(previous, change->layout));
    g_autofree char *loss = NULL;
    bool needs_load = false;

    if (prefers_new && !sql_own_table_find_loss(target, previous, change->info, &loss, error)) {
        return NULL;
    }
    if (prefers_new && loss == NULL) {
        return create_table(target, request, change->layout, true, error);
    }
    if (changes_key) {
        explain_key_change(target, request->table, change->info, loss, error);
        return NULL;
    }
    return sql_columns_change(target, change, &needs_load, error);
}

/* Sets `*keeps_rows` if the old rows may stay. */
static SqlTable *prepare_table(SqlTarget *target, const LoadRequest *request, bool *keeps_rows, GError **error)
{
    const Pb__Table *table = request->table;
    const Pb__SqlLayout *stored = sql_table_states_layout(target, table->label);
    g_autoptr(Pb__SqlLayout) previous = stored != NULL ? message_copy(stored) : NULL;
    g_autoptr(Pb__SqlLayout) layout = sql_layout_new(target->dialect, table, request->definition);
    g_autoptr(SqlTableInfo) info = NULL;

    sql_plain_indexes_add(target->dialect, table, request->definition, layout);
    if (!sql_pending_ddl_check_released(target, layout->name, error) ||
        !sql_catalog_read_table(target->connection, layout->name, &info, error)) {
        return NULL;
    }
    if (info == NULL) {
        return create_table(target, request, layout, false, error);
    }
    if (previous == NULL) {
        return use_sites_table(target, table, layout, error);
    }
    /* Another source's OIDs and attnums mean nothing here. */
    if (request->stored != NULL && !request->stored->is_ours) {
        previous->source_oid = 0;
    }
    *keeps_rows = request->may_keep_rows && sql_layout_keeps_columns(previous, layout);
    SqlColumnChange change = {table, previous, layout, info, request->definition, true};
    if (target->base.options->halts_on_ddl) {
        accept_changed_types(target, &change, previous);
    }
    return reuse_table(target, request, &change, error);
}

/* Not TRUNCATE, which would commit by itself and show readers an empty table. */
static bool empty_table(RowSink *sink, GError **error)
{
    const SqlLoad *load = (SqlLoad *)sink;
    g_autofree char *sql = g_strconcat("DELETE FROM ", load->table->name, NULL);

    return sql_target_write(load->target, SQL_PLAIN(sql), NULL, error);
}

static bool add_row(RowSink *sink, const Value *row, GError **error)
{
    SqlLoad *load = (SqlLoad *)sink;

    g_string_chunk_clear(load->scratch);
    return sql_row_encode(load->target, load->table, row, load->encoded, load->scratch, error) &&
           sql_rows_add(load->rows, NULL, load->encoded, error);
}

static bool finish_table(RowSink *sink, GError **error)
{
    return sql_rows_flush(((SqlLoad *)sink)->rows, error);
}

/* No statement is under way between two rows, so the rollback does it all. */
static void abort_table(RowSink *sink G_GNUC_UNUSED)
{
}

static void load_free(RowSink *sink)
{
    SqlLoad *load = (SqlLoad *)sink;

    sql_rows_free(load->rows);
    target_table_free(&load->table->base);
    g_string_chunk_free(load->scratch);
    g_free(load->encoded);
    g_free(load);
}

RowSink *sql_load(Target *target, const LoadRequest *request, GError **error)
{
    SqlTarget *sql = sql_target(target);
    bool keeps_rows = false;
    SqlTable *table =
        sql_table_check_supported(sql, request->table, error) ? prepare_table(sql, request, &keeps_rows, error) : NULL;

    if (table == NULL) {
        return NULL;
    }
    SqlLoad *load = g_new(SqlLoad, 1);
    *load = (SqlLoad){.sink = {add_row, finish_table, abort_table, load_free, empty_table},
                      .target = sql,
                      .table = table,
                      .rows = sql_rows_new(sql, table, RECORD_INSERT),
                      .encoded = g_new0(SqlValue, request->table->n_columns),
                      .scratch = g_string_chunk_new(SCRATCH_BYTES)};
    if (!keeps_rows && !empty_table(&load->sink, error)) {
        load_free(&load->sink);
        return NULL;
    }
    return &load->sink;
}

bool sql_end_load(Target *target, bool is_complete G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    if (!sql_ddl_may_use_final_name(sql_target(target))) {
        sql_pending_ddl_drop_leftovers(sql_target(target));
    }
    return true;
}

bool sql_adopt(Target *target, const TargetTable *table, GError **error G_GNUC_UNUSED)
{
    SqlTarget *sql = sql_target(target);

    sql_table_states_set_layout(sql, table->table->label,
                                sql_layout_new(sql->dialect, table->table, table->table->change->definition));
    return true;
}
