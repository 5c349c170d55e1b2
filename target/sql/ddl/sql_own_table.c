#include "target/sql/ddl/sql_own_table.h"

#include "base/log.h"
#include "target/sql/ddl/sql_ddl_session.h"
#include "target/sql/ddl/sql_indexes.h"
#include "target/sql/ddl/sql_own_names.h"
#include "target/sql/ddl/sql_pending_ddl.h"
#include "target/sql/ddl/sql_plain_indexes.h"
#include "target/sql/table/sql_table.h"

/* The indexes of the key's columns, in the order of the source's index if that is known. */
static GArray *order_key(const Pb__Table *table, const Pb__TableDefinition *definition, const Pb__SqlLayout *layout)
{
    for (size_t i = 0; definition != NULL && i < definition->n_indexes; i++) {
        g_autoptr(GArray) columns = sql_plain_index_columns(table, definition->indexes[i]);
        bool is_key = columns != NULL && columns->len == table->n_key;

        for (guint k = 0; is_key && k < columns->len; k++) {
            is_key = layout->columns[index_at(columns, k)]->is_key;
            for (guint before = 0; before < k; before++) {
                is_key &= index_at(columns, before) != index_at(columns, k);
            }
        }
        if (is_key) {
            return g_steal_pointer(&columns);
        }
    }
    return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(uint32_t)), table->key, (guint)table->n_key);
}

/* The source checks its rows. Here NOT NULL would only refuse them while a dropped column waits for the commit. */
char *sql_own_table_body(const Dialect *dialect, const Pb__Table *table, const Pb__TableDefinition *definition,
                         const Pb__SqlLayout *layout)
{
    GString *sql = g_string_new("(");
    g_autoptr(GArray) key = layout->has_firm_key ? order_key(table, definition, layout) : NULL;

    for (size_t i = 0; i < layout->n_columns; i++) {
        const Pb__SqlLayoutColumn *column = layout->columns[i];
        g_autofree char *name = sql_quote(dialect, column->name);

        g_string_append_printf(sql, "%s%s %s%s", i > 0 ? ", " : "", name, column->target_type,
                               key != NULL && column->is_key ? " NOT NULL" : "");
    }
    for (guint i = 0; key != NULL && i < key->len; i++) {
        g_autofree char *name = sql_quote(dialect, layout->columns[index_at(key, i)]->name);

        g_string_append_printf(sql, "%s%s%s", i == 0 ? ", PRIMARY KEY (" : ", ", name, i + 1 == key->len ? ")" : "");
    }
    g_string_append_printf(sql, ")%s", dialect->ddl->table_options != NULL ? dialect->ddl->table_options : "");
    return g_string_free(sql, FALSE);
}

static void log_omissions(const SqlTarget *target, const Pb__Table *table, const Pb__TableDefinition *definition)
{
    for (size_t i = 0; i < definition->n_indexes; i++) {
        g_autoptr(GArray) columns = sql_plain_index_columns(table, definition->indexes[i]);

        if (columns == NULL) {
            log_info(target->base.who, "does without the index %s of %s: only plain indexes are created on %s",
                     definition->indexes[i]->name, table->label, target->dialect->product);
        }
    }
    if (definition->row_security != NULL && definition->row_security->is_enabled) {
        log_info(target->base.who, "does without the row security of %s: it is not copied to %s", table->label,
                 target->dialect->product);
    }
}

bool sql_own_table_create(SqlTarget *target, const Pb__Table *table, const Pb__TableDefinition *definition,
                          Pb__SqlLayout *layout, bool replaces, GError **error)
{
    const Dialect *dialect = target->dialect;
    const bool is_direct = replaces ? !dialect->ddl->commits_by_itself && !target->base.options->halts_on_ddl
                                    : sql_ddl_may_use_final_name(target);
    g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *body = sql_own_table_body(dialect, table, definition, layout);
    g_autoptr(SqlTableInfo) leftover = NULL;

    layout->is_own = true;
    for (size_t i = 0; i < layout->n_columns; i++) {
        layout->columns[i]->is_own = true;
    }
    /* The name depends on the definition, so a table from an earlier attempt can be used. */
    if (!is_direct) {
        message_take_text(&layout->current_name, sql_own_name(target, OWN_NAME_NEW, "%s %s", table->label, body));
    }
    if (!sql_table_check_creatable(target, table, error) ||
        (!is_direct && !sql_catalog_read_table(target->connection, layout->current_name, &leftover, error))) {
        return false;
    }
    g_autofree char *name = sql_quote(dialect, SQL_CURRENT_NAME(layout));
    if (replaces && is_direct) {
        g_ptr_array_add(statements, g_strdup_printf("DROP TABLE %s", name));
    }
    if (leftover == NULL) {
        g_ptr_array_add(statements, g_strdup_printf("CREATE TABLE %s %s", name, body));
    }
    if (!sql_ddl_run_early(target, table->label, NULL, statements, WRITTEN_ROWS_COMMIT, error)) {
        return false;
    }
    if (replaces && !is_direct) {
        sql_pending_ddl_drop(target, table->label, layout->name, NULL, DROP_BY_SPOKE);
    }
    log_omissions(target, table, definition);
    return true;
}

char *sql_own_table_find_addition(const SqlTarget *target, const Pb__SqlLayout *layout, const SqlTableInfo *info)
{
    const SqlIndexInfo *index = sql_indexes_find_sites(target, info, NULL);

    for (guint i = 0; i < info->columns->len; i++) {
        const char *name = ((const SqlColumnInfo *)info->columns->pdata[i])->name;

        if (!sql_layout_uses_name(target->dialect, layout, name) &&
            !sql_own_name_is_of_kind(target, OWN_NAME_NEW, name) &&
            !sql_pending_ddl_drops(target, SQL_CURRENT_NAME(layout), name)) {
            return g_strconcat("column ", name, NULL);
        }
    }
    if (index != NULL) {
        return g_strconcat("index ", index->name, NULL);
    }
    return info->triggers->len > 0 ? g_strconcat("trigger ", info->triggers->pdata[0], NULL) : NULL;
}

bool sql_own_table_find_loss(SqlTarget *target, const Pb__SqlLayout *layout, const SqlTableInfo *info, char **loss,
                             GError **error)
{
    const DdlDialect *ddl = target->dialect->ddl;
    int64_t count = 0;

    *loss = sql_own_table_find_addition(target, layout, info);
    if (*loss != NULL || ddl->count_attachments == NULL) {
        return true;
    }
    const bool ok = sql_query_integer(target->connection, SQL_STATEMENT(ddl->count_attachments, sql_text(info->name)),
                                      &count, error);
    *loss = count > 0 ? g_strdup(ddl->attachment) : NULL;
    return ok;
}
