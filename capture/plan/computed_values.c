#include "capture/plan/computed_values.h"

#include "capture/plan/column_scan.h"
#include "capture/plan/generated_column_inputs.sql.h"
#include "plan/capture_config.h"
#include "plan/generated_columns.h"
#include "plan/row_digest.h"
#include "plan/table.h"
#include "postgres/definition/column_dependencies.h"
#include "proto/message.h"

/* Of generated_column_inputs.sql. */
enum {
    RELATION,
    ATTNUM,
    NAME,
    INPUT
};

typedef struct {
    Pb__Plan *plan;
    GHashTable *tables; /* by OID */
} Collector;

static void add_dependency(void *context, const Pb__Dependency *dependency, const char *column)
{
    const Collector *collector = context;

    if (!table_excludes(g_hash_table_lookup(collector->tables, GUINT_TO_POINTER(dependency->oid)), column)) {
        MESSAGE_APPEND(collector->plan, dependencies, (Pb__Dependency *)message_copy(dependency));
    }
}

/* NULL if the plan has none for that column. */
static const Pb__Dependency *find_dependency(const Pb__Plan *plan, const Pb__Dependency *like)
{
    for (size_t i = 0; i < plan->n_dependencies; i++) {
        if (plan->dependencies[i]->oid == like->oid && plan->dependencies[i]->attnum == like->attnum) {
            return plan->dependencies[i];
        }
    }
    return NULL;
}

bool computed_values_add_dependencies(Database *database, Pb__Plan *plan, const Pb__Plan *previous, GError **error)
{
    g_autoptr(GString) oids = table_oids_parameter(plan);
    g_autoptr(GHashTable) tables = tables_by_oid(plan);
    const bool ok = column_dependencies_read(database, oids->str, add_dependency, &(Collector){plan, tables}, error);

    for (size_t i = 0; i < plan->n_dependencies; i++) {
        const Pb__Dependency *before = find_dependency(previous, plan->dependencies[i]);

        plan->dependencies[i]->hash_offset = before != NULL ? before->hash_offset : 0;
        plan->dependencies[i]->hash += plan->dependencies[i]->hash_offset;
    }
    return ok;
}

void computed_values_keep_dependencies(Pb__Plan *plan, const Pb__Plan *present)
{
    for (size_t i = 0; i < plan->n_dependencies; i++) {
        Pb__Dependency *dependency = plan->dependencies[i];
        const Pb__Dependency *found = find_dependency(present, dependency);

        if (found != NULL && found->content == dependency->content) {
            dependency->hash_offset = dependency->hash - (found->hash - found->hash_offset);
        }
    }
}

/* An `attnum` of 0 stands for any. */
static bool has_dependency(const Pb__Plan *plan, uint32_t oid, int64_t attnum)
{
    bool has = false;

    for (size_t i = 0; !has && i < plan->n_dependencies; i++) {
        has = plan->dependencies[i]->oid == oid && (attnum == 0 || plan->dependencies[i]->attnum == attnum);
    }
    return has;
}

/* Moves `*row` past the inputs of one column. If an input is excluded or mapped, the column's value could reveal it. */
static bool reads_only_sent(const Pb__Table *table, const PGresult *inputs, int *row)
{
    const int64_t attnum = result_integer(inputs, *row, ATTNUM);
    bool are_sent = true;

    for (; *row < PQntuples(inputs) && result_integer(inputs, *row, RELATION) == table->oid &&
           result_integer(inputs, *row, ATTNUM) == attnum;
         (*row)++) {
        const char *input = PQgetvalue(inputs, *row, INPUT);
        are_sent = are_sent && !table_excludes(table, input) && table_mapped_column(table, input) == NULL;
    }
    return are_sent;
}

bool computed_values_choose_appended(Database *database, Pb__Plan *plan, Pb__Purpose purpose, GError **error)
{
    if (purpose != PB__PURPOSE__LOAD && !purpose_compares(purpose)) {
        return true;
    }
    g_autoptr(GString) oids = table_oids_parameter(plan);
    g_autoptr(GHashTable) tables = tables_by_oid(plan);
    g_autoptr(PGresult) inputs = database_query(database, GENERATED_COLUMN_INPUTS_SQL, PARAMETERS(oids->str), error);

    for (int row = 0; row < PQntuples(inputs);) {
        Pb__Table *table = result_look_up(tables, inputs, row, RELATION);
        const char *name = PQgetvalue(inputs, row, NAME);
        const int64_t attnum = result_integer(inputs, row, ATTNUM);

        if (reads_only_sent(table, inputs, &row) && table_is_unsent_column(table, name) &&
            (purpose_compares(purpose) || has_dependency(plan, table->oid, attnum))) {
            MESSAGE_APPEND(table, appended, g_strdup(name));
        }
    }
    return inputs != NULL;
}

bool computed_values_concern(const Pb__Plan *plan, const Pb__Table *table)
{
    return table_has_generated(table) || has_dependency(plan, table->oid, 0);
}
