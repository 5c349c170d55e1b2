#include "target/sql/ddl/sql_indexes.h"

#include "target/sql/ddl/sql_own_names.h"

#include <inttypes.h>

enum {
    MAX_INDEX_COLUMNS = 16,
    FIXED_TYPE_BYTES = 32, /* no number or time takes more */
    CHARACTER_BYTES = 4,
    MAX_PREFIX_LENGTH = 191,
};

/* An index of a layout, as far as the target can have it. */
typedef struct {
    const SqlColumnInfo *columns[MAX_INDEX_COLUMNS];
    guint count;
    int64_t bytes;
    bool has_prefixes;
    bool is_unique;
} WantedIndex;

static int64_t column_bytes(const SqlColumnInfo *column)
{
    return MAX(MAX(column->max_bytes, column->max_characters * CHARACTER_BYTES), FIXED_TYPE_BYTES);
}

/* Leaves out the columns that it has no room for. It is not unique then. */
static WantedIndex fit_index(const Dialect *dialect, const Pb__SqlLayout *layout, const Pb__SqlLayoutIndex *index,
                             const SqlTableInfo *table)
{
    const DdlDialect *ddl = dialect->ddl;
    const int64_t max_bytes = dialect->types->max_key_bytes;
    WantedIndex wanted = {0};

    for (size_t i = 0; i < index->n_attnums && wanted.count < MAX_INDEX_COLUMNS; i++) {
        const Pb__SqlLayoutColumn *laid_out = sql_layout_column(layout, index->attnums[i]);
        const SqlColumnInfo *column =
            laid_out != NULL ? sql_table_info_column(dialect, table, SQL_CURRENT_NAME(laid_out)) : NULL;
        bool is_left_out =
            column == NULL || (ddl->unindexable_types != NULL && g_strv_contains(ddl->unindexable_types, column->type));

        for (guint k = 0; k < wanted.count; k++) {
            is_left_out |= wanted.columns[k] == column;
        }
        if (is_left_out) {
            continue;
        }
        const bool is_too_long = max_bytes > 0 && wanted.bytes + column_bytes(column) > max_bytes;
        if (!is_too_long || ddl->indexes_prefixes || wanted.count == 0) {
            wanted.columns[wanted.count++] = column;
            wanted.bytes += column_bytes(column);
            wanted.has_prefixes |= is_too_long && ddl->indexes_prefixes;
        }
    }
    wanted.is_unique = index->is_unique && wanted.count == index->n_attnums && !wanted.has_prefixes;
    return wanted;
}

/* Some databases refuse two indexes on the same columns, so those are merged. */
static GArray *list_wanted(const SqlTarget *target, const Pb__SqlLayout *layout, const SqlTableInfo *table)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(WantedIndex));

    for (size_t i = 0; layout->is_own && i < layout->n_indexes; i++) {
        const WantedIndex wanted = fit_index(target->dialect, layout, layout->indexes[i], table);
        bool is_new = wanted.count > 0;

        for (guint k = 0; is_new && k < list->len; k++) {
            WantedIndex *other = &g_array_index(list, WantedIndex, k);

            is_new = memcmp(other->columns, wanted.columns, sizeof wanted.columns) != 0;
            other->is_unique |= !is_new && wanted.is_unique;
        }
        if (is_new) {
            g_array_append_val(list, wanted);
        }
    }
    return list;
}

static bool is_ours(const SqlTarget *target, const SqlIndexInfo *index)
{
    return sql_own_name_is_of_kind(target, OWN_NAME_INDEX, index->name);
}

static bool serves(const SqlTarget *target, const SqlIndexInfo *index, const WantedIndex *wanted)
{
    bool does = index->columns->len == wanted->count && !index->is_partial &&
                (!is_ours(target, index) || index->is_unique == wanted->is_unique);

    for (guint i = 0; does && i < wanted->count; i++) {
        does = sql_names_equal(target->dialect, index->columns->pdata[i], wanted->columns[i]->name);
    }
    return does;
}

static char *drop_sql(const Dialect *dialect, const SqlTableInfo *table, const SqlIndexInfo *index)
{
    g_autofree char *name = sql_quote(dialect, index->name);
    g_autofree char *table_name = sql_quote(dialect, table->name);

    return dialect->ddl->indexes_belong_to_tables ? g_strdup_printf("DROP INDEX %s ON %s", name, table_name)
                                                  : g_strdup_printf("DROP INDEX %s", name);
}

void sql_indexes_drop_obsolete(const SqlTarget *target, const Pb__SqlLayout *layout, const SqlTableInfo *table,
                               ObsoleteIndexes which, GPtrArray *statements)
{
    g_autoptr(GArray) wanted = list_wanted(target, layout, table);

    for (guint i = 0; i < table->indexes->len; i++) {
        const SqlIndexInfo *index = table->indexes->pdata[i];
        bool stays = !is_ours(target, index) || (which == OBSOLETE_UNIQUE && !index->is_unique);

        for (guint k = 0; !stays && k < wanted->len; k++) {
            stays = serves(target, index, &g_array_index(wanted, WantedIndex, k));
        }
        if (!stays) {
            g_ptr_array_add(statements, drop_sql(target->dialect, table, index));
        }
    }
}

static char *create_sql(const SqlTarget *target, const SqlTableInfo *table, const WantedIndex *wanted)
{
    const Dialect *dialect = target->dialect;
    const int64_t share = dialect->types->max_key_bytes / MAX(wanted->count, 1);
    g_autofree char *table_name = sql_quote(dialect, table->name);
    g_autoptr(GString) list = g_string_new(NULL);

    for (guint i = 0; i < wanted->count; i++) {
        g_autofree char *column = sql_quote(dialect, wanted->columns[i]->name);

        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", column);
        if (wanted->has_prefixes && column_bytes(wanted->columns[i]) > share) {
            g_string_append_printf(list, "(%" PRId64 ")", MIN(share / CHARACTER_BYTES, MAX_PREFIX_LENGTH));
        }
    }
    /* An index keeps its name when its table or column gets another. The position tells it from a later one. */
    const Position *position = &target->base.position;
    g_autofree char *name = sql_own_name(target, OWN_NAME_INDEX, "%" PRIu64 " %" PRIu64 " %s %s",
                                         (uint64_t)position->epoch, position->sequence, table_name, list->str);
    g_autofree char *quoted = sql_quote(dialect, name);
    return g_strdup_printf("CREATE %sINDEX %s ON %s (%s)", wanted->is_unique ? "UNIQUE " : "", quoted, table_name,
                           list->str);
}

void sql_indexes_create_missing(const SqlTarget *target, const Pb__SqlLayout *layout, const SqlTableInfo *table,
                                GPtrArray *statements)
{
    g_autoptr(GArray) list = list_wanted(target, layout, table);

    for (guint i = 0; i < list->len; i++) {
        const WantedIndex *wanted = &g_array_index(list, WantedIndex, i);
        bool exists = false;

        for (guint k = 0; !exists && k < table->indexes->len; k++) {
            exists = serves(target, table->indexes->pdata[k], wanted);
        }
        if (!exists) {
            g_ptr_array_add(statements, create_sql(target, table, wanted));
        }
    }
}

static bool has_column(const SqlTarget *target, const SqlIndexInfo *index, const char *column)
{
    bool has = false;

    for (guint i = 0; !has && i < index->columns->len; i++) {
        has = sql_names_equal(target->dialect, index->columns->pdata[i], column);
    }
    return has;
}

void sql_indexes_drop_on_column(const SqlTarget *target, const SqlTableInfo *table, const char *column,
                                GPtrArray *statements)
{
    for (guint i = 0; i < table->indexes->len; i++) {
        const SqlIndexInfo *index = table->indexes->pdata[i];

        if (is_ours(target, index) && has_column(target, index, column)) {
            g_ptr_array_add(statements, drop_sql(target->dialect, table, index));
        }
    }
}

const SqlIndexInfo *sql_indexes_find_sites(const SqlTarget *target, const SqlTableInfo *table, const char *column)
{
    for (guint i = 0; i < table->indexes->len; i++) {
        const SqlIndexInfo *index = table->indexes->pdata[i];

        if (!is_ours(target, index) && (column != NULL ? has_column(target, index, column) : !index->is_primary)) {
            return index;
        }
    }
    return NULL;
}
