#include "target/sql/table/sql_table_match.h"

#include "plan/table.h"
#include "target/sql/catalog/sql_names.h"
#include "target/sql/table/sql_table_hints.h"
#include "target/table_errors.h"

static void free_table(void *pointer)
{
    SqlTable *table = pointer;

    /* The source's table may be gone by now, so `written` tells which columns there are. */
    for (guint i = 0; i < table->written->len; i++) {
        const SqlColumn *column = &table->columns[index_at(table->written, i)];
        sql_codec_free(column->codec);
        g_free(column->name);
    }
    g_free(table->columns);
    g_free(table->name);
    g_array_unref(table->written);
    sql_table_info_free(table->info);
    g_hash_table_unref(table->mismatch_columns);
    g_ptr_array_unref(table->mismatches);
    target_table_clear(&table->base);
    g_free(table);
}

const Pb__SqlLayoutColumn *sql_layout_column_of(const Pb__SqlLayout *layout, const Pb__Table *table,
                                                const Pb__Column *column)
{
    for (size_t i = 0; layout != NULL && layout->source_oid == table->oid && i < layout->n_columns; i++) {
        if (column->attnum != 0 && layout->columns[i]->attnum == column->attnum) {
            return layout->columns[i];
        }
    }
    return NULL;
}

int64_t sql_table_source_column(const SqlTable *table, const char *name)
{
    for (size_t i = 0; i < table->base.table->n_columns; i++) {
        if (table->columns[i].info != NULL && strcmp(table->columns[i].info->name, name) == 0) {
            return (int64_t)i;
        }
    }
    return -1;
}

/* The site may have renamed a column by hand, as `ddl: stop` asks it to. Then the layout is out of date. */
static const SqlColumnInfo *find_column(const Dialect *dialect, const SqlTable *table, const Pb__SqlLayout *layout,
                                        const Pb__Column *source)
{
    const Pb__SqlLayoutColumn *known = sql_layout_column_of(layout, table->base.table, source);
    const SqlColumnInfo *found =
        known == NULL ? NULL : sql_table_info_column(dialect, table->info, SQL_CURRENT_NAME(known));
    g_autofree char *name = found == NULL ? sql_column_name(dialect, source->name) : NULL;

    return found != NULL ? found : sql_table_info_column(dialect, table->info, name);
}

/* Frees `hint`, and returns false. */
static bool take_hint(GError **error, char *hint)
{
    error_hint(error, "%s", hint);
    g_free(hint);
    return false;
}

/* Fails unless the column exists, and keeps what is written to it. */
static bool check_writable(const Dialect *dialect, const SqlTable *table, uint32_t index, GError **error)
{
    const Pb__Table *source = table->base.table;
    const SqlColumnInfo *column = table->columns[index].info;

    if (column == NULL) {
        g_autofree char *name = sql_column_name(dialect, source->columns[index]->name);
        table_error_no_column(error, source->label, name);
        return take_hint(error, sql_hint_add_column(dialect, table, index, name));
    }
    if (column->is_generated) {
        error_set(error, ERROR_PROBLEM, "the column %s of %s is generated on the target, so it cannot be written",
                  column->name, source->label);
        return take_hint(error, sql_hint_add_column(dialect, table, index, column->name));
    }
    if (column->changes_by_itself) {
        error_set(error, ERROR_PROBLEM, "the target sets the column %s of %s by itself", column->name, source->label);
        return take_hint(error, sql_hint_fix_column(dialect, table, column, COLUMN_FIX_PLAIN));
    }
    return true;
}

static bool match_column(const SqlTarget *target, SqlTable *table, uint32_t index, GError **error)
{
    const Dialect *dialect = target->dialect;
    const Pb__Table *source = table->base.table;
    SqlColumn *column = &table->columns[index];

    if (!check_writable(dialect, table, index, error)) {
        return false;
    }
    g_autofree char *name = sql_quote(dialect, column->info->name);
    column->codec = sql_codec_new(
        &(SqlCodecRequest){dialect, source, index, column->info, name, target->base.options->stores_empty_as_null},
        error);
    if (column->codec == NULL) {
        return take_hint(error, sql_hint_fix_column(dialect, table, column->info, COLUMN_FIX_TYPE));
    }
    column->name = g_steal_pointer(&name);
    g_array_append_val(table->written, index);
    if (column->codec->merges_values && (!table_has_firm_key(source) || table_has_in_key(source, index))) {
        error_set(error, ERROR_PROBLEM,
                  "the column %s of %s identifies a row, but the target treats different values in it as equal: it is "
                  "%s%s%s",
                  column->info->name, source->label, column->info->declared,
                  column->info->collation[0] != '\0' ? " with the collation " : "", column->info->collation);
        return take_hint(error, sql_hint_fix_column(dialect, table, column->info, COLUMN_FIX_TYPE));
    }
    return true;
}

static void match_columns(const SqlTarget *target, SqlTable *table, const Pb__SqlLayout *layout)
{
    const Pb__Table *source = table->base.table;

    for (uint32_t i = 0; i < source->n_columns; i++) {
        GError *mismatch = NULL;

        if (table_is_unsent_column(source, source->columns[i]->name)) {
            continue;
        }
        table->columns[i].info = find_column(target->dialect, table, layout, source->columns[i]);
        if (!match_column(target, table, i, &mismatch)) {
            g_ptr_array_add(table->mismatches, mismatch);
            g_hash_table_insert(table->mismatch_columns, mismatch, source->columns[i]);
        }
    }
}

/* An ordinary column of that name would stay empty, or keep old values. */
static bool check_unsent(const Dialect *dialect, const SqlTable *table, GError **error)
{
    const Pb__Table *source = table->base.table;

    for (size_t i = 0; i < source->n_unsent; i++) {
        g_autofree char *name = sql_column_name(dialect, source->unsent[i]);
        const SqlColumnInfo *column = sql_table_info_column(dialect, table->info, name);

        if (column != NULL && !column->is_generated) {
            g_autofree char *quoted = sql_quote(dialect, column->name);
            table_error_not_generated(error, source->label, source->unsent[i]);
            return error_hint(error, "make it a generated column, or run on the target: ALTER TABLE %s DROP COLUMN %s",
                              table->name, quoted);
        }
    }
    return true;
}

/* Returns the source's indexes of the index's first columns, as long as they are different columns of the key. */
static GArray *leading_key_columns(const SqlTable *table, const SqlIndexInfo *index)
{
    GArray *leading = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (guint i = 0; i < index->columns->len; i++) {
        const int64_t found = sql_table_source_column(table, index->columns->pdata[i]);
        const uint32_t column = (uint32_t)found;
        guint first = 0;

        if (found < 0 || !table_has_in_key(table->base.table, column) ||
            (g_ptr_array_find_with_equal_func(index->columns, index->columns->pdata[i], g_str_equal, &first) &&
             first < i)) {
            break;
        }
        g_array_append_val(leading, column);
    }
    return leading;
}

static bool match_index(const Dialect *dialect, SqlTable *table, const SqlIndexInfo *index, GError **error)
{
    const Pb__Table *source = table->base.table;
    g_autoptr(GArray) leading = leading_key_columns(table, index);
    const bool is_unique_in_key = index->is_unique && leading->len == index->columns->len;

    if (is_unique_in_key && index->is_inexact) {
        error_set(error, ERROR_PROBLEM,
                  "the unique index %s of %s on the target treats different keys as equal, because it compares only a "
                  "prefix or has its own collation",
                  index->name, source->label);
        return take_hint(error, sql_hint_drop_index(dialect, table, index));
    }
    if (index->is_partial || leading->len == 0) {
        return true;
    }
    /* Batches are sorted like the identity, which should therefore follow the primary key. */
    if (index->can_search && leading->len == source->n_key && (!table->base.has_key_index || index->is_primary)) {
        memcpy(table->base.identity->data, leading->data, leading->len * sizeof(uint32_t));
    }
    table->base.has_key_index |= index->can_search && (leading->len == source->n_key || is_unique_in_key);
    table->has_unique_key |= is_unique_in_key && table_has_firm_key(source);
    return true;
}

const char *sql_free_row_id(const Dialect *dialect, const GPtrArray *columns)
{
    for (const char *const *name = dialect->catalog->row_id_names; name != NULL && *name != NULL; name++) {
        bool is_hidden = false;

        for (guint i = 0; i < columns->len; i++) {
            is_hidden = is_hidden || sql_names_equal(dialect, columns->pdata[i], *name);
        }
        if (!is_hidden) {
            return *name;
        }
    }
    return NULL;
}

static bool find_row_id(const Dialect *dialect, SqlTable *table, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (guint i = 0; i < table->info->columns->len; i++) {
        g_ptr_array_add(names, ((SqlColumnInfo *)table->info->columns->pdata[i])->name);
    }
    table->row_id = table->info->has_row_ids ? sql_free_row_id(dialect, names) : NULL;
    if (table->row_id != NULL || table->has_unique_key || dialect->catalog->row_id_names == NULL) {
        return true;
    }
    error_set(error, ERROR_PROBLEM,
              "%s on the target has no usable row IDs, and no unique key that the source has too, so equal rows could "
              "not be told apart",
              table->base.table->label);
    return take_hint(error, sql_hint_create_again(dialect, table));
}

static bool check_obstacle(const SqlTable *table, GError **error)
{
    const SqlTableInfo *info = table->info;

    if (info->obstacle == NULL) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "%s on the target %s", table->base.table->label, info->obstacle);
    return info->remedy != NULL ? error_hint(error, "on the target: %s", info->remedy)
                                : error_hint(error, "drop or rename %s there", table->name);
}

static void add_mismatch(const SqlTable *table, GError **mismatch)
{
    g_ptr_array_add(table->mismatches, g_steal_pointer(mismatch));
}

static void match_parts(const SqlTarget *target, SqlTable *table, const Pb__SqlLayout *layout)
{
    const Dialect *dialect = target->dialect;
    GError *mismatch = NULL;

    match_columns(target, table, layout);
    if (!check_unsent(dialect, table, &mismatch)) {
        add_mismatch(table, &mismatch);
    }
    for (guint i = 0; i < table->info->indexes->len; i++) {
        if (!match_index(dialect, table, table->info->indexes->pdata[i], &mismatch)) {
            add_mismatch(table, &mismatch);
        }
    }
    if (!find_row_id(dialect, table, &mismatch)) {
        add_mismatch(table, &mismatch);
    }
}

SqlTable *sql_table_match(const SqlTarget *target, const Pb__Table *table, const Pb__SqlLayout *layout,
                          SqlTableInfo *info)
{
    SqlTable *matched = g_new(SqlTable, 1);
    GError *mismatch = NULL;

    *matched = (SqlTable){.name = sql_quote(target->dialect, info->name),
                          .columns = g_new0(SqlColumn, table->n_columns),
                          .written = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                          .info = info,
                          .mismatches = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free),
                          .mismatch_columns = g_hash_table_new(NULL, NULL)};
    target_table_init(&matched->base, table, free_table);
    if (!check_obstacle(matched, &mismatch)) {
        add_mismatch(matched, &mismatch);
    }
    if (info->columns->len > 0) {
        match_parts(target, matched, layout);
    }
    for (size_t i = 0; i < table->n_unsent; i++) {
        g_ptr_array_add(matched->base.uncompared, table->unsent[i]);
    }
    matched->base.keeps_order = info->triggers->len > 0;
    matched->base.may_have_lost_values = g_hash_table_size(matched->mismatch_columns) > 0;
    for (size_t i = 0; i < table->n_columns; i++) {
        matched->base.scans[i] = SCAN_SKIPPED;
    }
    for (guint i = 0; i < matched->written->len; i++) {
        const uint32_t index = index_at(matched->written, i);
        matched->base.scans[index] = matched->columns[index].codec->is_reversible ? SCAN_EXACT : SCAN_TRIMMED;
    }
    return matched;
}
