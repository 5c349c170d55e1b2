#include "capture/ddl/column_change.h"

#include "capture/ddl/catalog_probe.h"
#include "capture/ddl/enum_labels.h"
#include "capture/ddl/recent_labels.sql.h"
#include "capture/ddl/table_change.h"
#include "plan/table.h"
#include "postgres/catalog/catalog.h"
#include "postgres/client/quote.h"
#include "postgres/definition/definition.h"
#include "proto/message.h"

/* A migration's next statement may hold the table's lock, or alter the table while it is read. */
enum {
    MOST_TRIES = 3
};
#define BEGIN_SQL "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL lock_timeout = 500"

/* The event that the trigger would write for the table now. It leaves out new leaves and a new name, which the poll
 * finds. */
static DdlEvent *read_event(Database *database, const Pb__Plan *plan, const Pb__Table *before, GError **error)
{
    g_autoptr(DdlEvent) event = ddl_event_new(before->oid);
    g_autoptr(PGresult) quoted = database_query(database, "SELECT quote_ident($1), quote_ident($2)",
                                                PARAMETERS(before->schema, before->name), error);

    if (quoted == NULL || !database_execute(database, BEGIN_SQL, NULL, error) ||
        !catalog_read_description(database, before, plan->publication, &event->description, error) ||
        !definition_read_description(database, before->oid, &event->description, error) ||
        !database_execute(database, "COMMIT", NULL, error)) {
        return NULL;
    }
    event->schema = g_strdup(before->schema);
    event->name = g_strdup(before->name);
    event->quoted_schema = result_copy(quoted, 0, 0);
    event->quoted_name = result_copy(quoted, 0, 1);
    return g_steal_pointer(&event);
}

static bool has_number(const uint32_t *numbers, size_t count, uint32_t number)
{
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] == number) {
            return true;
        }
    }
    return false;
}

static bool keeps_rows(const Pb__Table *table, const Pb__Table *before)
{
    const Pb__SourceState *state = before->on_source;
    bool keeps = table->change->needs_load == PB__LOAD_REASON__NO_LOAD && table->change->n_removed_bounds == 0 &&
                 table->whole_old_rows == before->whole_old_rows && table_has_same_key(table, before) &&
                 enum_labels_are_kept(table, before, LABELS_NEVER_RENAMED);

    /* A column that is no longer generated has values that the log has never shown. */
    for (size_t i = 0; keeps && i < table->n_columns; i++) {
        keeps = !table_change_takes_name(table->columns[i], before) &&
                !has_number(state->unsent_numbers, state->n_unsent_numbers, table->columns[i]->attnum);
    }
    return keeps;
}

/* The log has a label under the name that it had at the change. For a new column, no earlier plan shows whether that is
 * still its name. */
static bool check_new_labels(Database *database, const Pb__Plan *plan, const Pb__Table *before, const DdlEvent *event,
                             bool *may_be_renamed, GError **error)
{
    const Rows *labels = event->description.column_enums;
    g_autoptr(GString) enums = array_new();

    for (int row = 0; row < rows_count(labels); row++) {
        if (table_column(before, rows_integer(labels, row, ENUM_ATTNUM)) == NULL) {
            array_add(enums, rows_text(labels, row, ENUM_OID));
        }
    }
    if (array_is_empty(enums)) {
        return true;
    }
    g_autoptr(PGresult) result =
        database_query(database, RECENT_LABELS_SQL, PARAMETERS(enums->str, plan->publication), error);
    *may_be_renamed = result != NULL && result_bool(result, 0, 0);
    return result != NULL;
}

/* A new column with a value for its older rows keeps its NOT NULL, which would be costly to add later. Returns false if
 * a column has become an identity, which cannot do without NOT NULL. */
static bool put_off_not_nulls(Pb__Table *table, const Pb__Table *before)
{
    const Pb__TableDefinition *definition = table->change->definition;

    for (size_t i = 0; i < table->n_columns; i++) {
        Pb__Column *column = table->columns[i];
        const Pb__Column *earlier = table_column(before, column->attnum);
        Pb__ColumnDefinition *defined = &(Pb__ColumnDefinition)PB__COLUMN_DEFINITION__INIT;

        for (size_t k = 0; k < definition->n_columns; k++) {
            defined = definition->columns[k]->attnum == column->attnum ? definition->columns[k] : defined;
        }
        column->not_null = column->not_null && (earlier != NULL ? earlier->not_null : defined->has_missing);
        defined->not_null = defined->not_null && column->not_null;
        if (!column->not_null && defined->identity[0] != '\0') {
            return false;
        }
    }
    return true;
}

static void put_off_indexes(Pb__Table *table, const Pb__Table *before)
{
    Pb__TableDefinition *definition = table->change->definition;
    size_t kept = 0;

    for (size_t i = 0; i < definition->n_indexes; i++) {
        Pb__IndexDefinition *index = definition->indexes[i];

        /* A unique index that is not enforced has the complement of its OID. */
        if (has_number(before->indexes, before->n_indexes, index->oid) ||
            has_number(before->indexes, before->n_indexes, ~index->oid)) {
            definition->indexes[kept++] = index;
        } else {
            message_free(index);
        }
    }
    definition->n_indexes = kept;
    kept = 0;
    for (size_t i = 0; i < table->n_indexes; i++) {
        if (has_number(before->indexes, before->n_indexes, table->indexes[i])) {
            table->indexes[kept++] = table->indexes[i];
        }
    }
    table->n_indexes = kept;
}

static bool make_ahead(Pb__Table *table, const Pb__Table *before)
{
    Pb__SourceState *state = table->on_source;

    g_free(state->column_versions);
    state->n_column_versions = before->on_source->n_column_versions;
    state->column_versions =
        g_memdup2(before->on_source->column_versions, state->n_column_versions * sizeof *state->column_versions);
    state->is_ahead = true;
    /* With another hash, the next poll sends the whole definition. */
    table->structure = ~table->structure;
    put_off_indexes(table, before);
    return put_off_not_nulls(table, before);
}

bool column_change_read(Database *database, const Pb__Plan *plan, const Pb__Table *before, Pb__Table **table,
                        GError **error)
{
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(DdlEvent) event = read_event(database, plan, before, &failure);
        int64_t version = 0;
        bool has_unsure_labels = false;

        if (event == NULL) {
            if (!database_recover(database, &failure, error)) {
                return false;
            }
            continue;
        }
        g_autoptr(Pb__Table) changed = table_change_from_event(plan, before, event);
        if (changed->change->is_lost || !keeps_rows(changed, before)) {
            return true;
        }
        /* The functions that print a definition see later DDL than their snapshot does. */
        if (!catalog_probe_read_version(database, changed, &version, error) ||
            !check_new_labels(database, plan, before, event, &has_unsure_labels, error)) {
            return false;
        }
        if (version != 0) {
            *table = !has_unsure_labels && make_ahead(changed, before) ? g_steal_pointer(&changed) : NULL;
            return true;
        }
    }
    return true;
}

bool column_change_refuses_row(const Pb__Table *table, const Value *row)
{
    for (size_t i = table->n_columns; i > 0 && table->columns[i - 1]->attnum > table->on_source->n_column_versions;
         i--) {
        if (table->columns[i - 1]->not_null && row[i - 1].kind == VALUE_NULL) {
            return true;
        }
    }
    return false;
}
