#include "postgres/catalog/catalog.h"

#include "postgres/catalog/column_enums.sql.h"
#include "postgres/catalog/columns.sql.h"
#include "postgres/catalog/event_trigger_state.sql.h"
#include "postgres/catalog/event_trigger_trial.sql.h"
#include "postgres/catalog/hypertables.sql.h"
#include "postgres/catalog/identity_full_conflicts.sql.h"
#include "postgres/catalog/leaves.sql.h"
#include "postgres/catalog/publication.h"
#include "postgres/catalog/structures.sql.h"
#include "postgres/catalog/tables.sql.h"
#include "postgres/catalog/type_layouts.h"
#include "postgres/catalog/unique_indexes.sql.h"
#include "postgres/client/quote.h"
#include "proto/message.h"

static CatalogTable *read_table(const PGresult *result, int row, const Database *database, const Pb__Spec *spec)
{
    enum {
        ENTRY,
        SCHEMA,
        NAME,
        LABEL,
        OID,
        IS_LOGGED_TABLE,
        IS_PARTITION,
        IS_MULTIBYTE,
        TARGET_SCHEMA,
        TARGET_NAME,
        TARGET_LABEL
    };
    Pb__Table *bare = MESSAGE_NEW(table);

    bare->oid = (uint32_t)result_integer(result, row, OID);
    bare->schema = result_copy(result, row, SCHEMA);
    bare->name = result_copy(result, row, NAME);
    bare->label = result_copy(result, row, LABEL);
    bare->encoding = g_strdup(database_encoding(database));
    bare->is_multibyte = result_bool(result, row, IS_MULTIBYTE);

    CatalogTable *table = catalog_table_new(bare, spec->tables[result_integer(result, row, ENTRY)]);
    table->is_logged_table = result_bool(result, row, IS_LOGGED_TABLE);
    table->is_partition = result_bool(result, row, IS_PARTITION);
    if (table->spec->target_schema[0] != '\0' && strcmp(PQgetvalue(result, row, TARGET_LABEL), bare->label) != 0) {
        bare->routing->target = MESSAGE_NEW(alias);
        bare->routing->target->schema = result_copy(result, row, TARGET_SCHEMA);
        bare->routing->target->name = result_copy(result, row, TARGET_NAME);
        bare->routing->target->label = result_copy(result, row, TARGET_LABEL);
    }
    return table;
}

/* Does nothing in a database without TimescaleDB. */
static bool read_hypertables(Database *database, GHashTable *by_oid, const char *oids, const char *publication,
                             GError **error)
{
    enum {
        OID,
        VERSION,
        IS_COMPRESSED,
        STAYS_UNPUBLISHED
    };
    g_autoptr(PGresult) installed = database_query(database,
                                                   "SELECT FROM pg_class WHERE relname = 'hypertables' "
                                                   "AND relnamespace = to_regnamespace('timescaledb_information')",
                                                   NULL, error);

    if (PQntuples(installed) == 0) {
        return installed != NULL;
    }
    g_autoptr(PGresult) result = database_query(database, HYPERTABLES_SQL, PARAMETERS(oids, publication), error);
    for (int row = 0; row < PQntuples(result); row++) {
        CatalogTable *table = result_look_up(by_oid, result, row, OID);

        table->table->on_source->hypertable = (uint32_t)result_integer(result, row, VERSION);
        table->is_compressed = result_bool(result, row, IS_COMPRESSED);
        table->stays_unpublished = result_bool(result, row, STAYS_UNPUBLISHED);
    }
    return result != NULL;
}

static bool read_layouts(Database *database, const GPtrArray *tables, GError **error)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    g_autoptr(GArray) types = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (guint i = 0; i < tables->len; i++) {
        const Pb__Table *table = ((CatalogTable *)tables->pdata[i])->table;
        for (size_t k = 0; k < table->n_columns; k++) {
            g_ptr_array_add(columns, table->columns[k]);
            g_array_append_val(types, table->columns[k]->base_type_oid);
        }
    }
    g_autoptr(GHashTable) layouts = type_layouts_read(database, types, error);
    for (guint i = 0; layouts != NULL && i < columns->len; i++) {
        Pb__Column *column = columns->pdata[i];
        message_take_text(&column->layout,
                          g_strdup(g_hash_table_lookup(layouts, GUINT_TO_POINTER(column->base_type_oid))));
    }
    return layouts != NULL;
}

CatalogTable *catalog_table_from(Pb__Table *bare, const Pb__TableSpec *spec, const Description *description)
{
    CatalogTable *table = catalog_table_new(bare, spec);
    g_autoptr(GHashTable) by_oid = g_hash_table_new(NULL, NULL);

    table->is_logged_table = true;
    g_hash_table_insert(by_oid, GUINT_TO_POINTER(table->oid), table);
    catalog_tables_describe(by_oid, description);
    identity_policy_apply(&(IdentityPolicy){0}, table);
    return table;
}

bool catalog_read_event_trigger(Database *database, const char *publication, EventTriggerState *trigger, GError **error)
{
    g_autoptr(PGresult) state = database_query(database, EVENT_TRIGGER_STATE_SQL, PARAMETERS(publication), error);

    if (state != NULL) {
        *trigger = (EventTriggerState){.key_oid = (uint32_t)result_integer(state, 0, 0),
                                       .has_entries = result_bool(state, 0, 1),
                                       .is_ours = result_bool(state, 0, 2),
                                       .may_miss = result_bool(state, 0, 3)};
    }
    return state != NULL;
}

bool catalog_try_event_trigger(Database *database, const Pb__Spec *spec, const char *publication,
                               EventTriggerState *trigger, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (!catalog_read_event_trigger(database, publication, trigger, error)) {
        return false;
    }
    /* On a standby, the trial itself fails. */
    g_autoptr(PGresult) trial = database_query(database, EVENT_TRIGGER_TRIAL_SQL, NULL, &failure);
    trigger->may_install = trigger->is_ours && trial != NULL && result_bool(trial, 0, 0);
    trigger->is_wanted = !spec->polls && (trigger->has_entries || trigger->may_install);
    return trial != NULL ? database_execute(database, "ROLLBACK", NULL, error)
                         : database_recover(database, &failure, error);
}

/* `for_leaves` are the parameters of leaves.sql. */
static bool read_description(Database *database, const GString *oids, const char *const *for_leaves,
                             Description *description, GError **error)
{
    const char *publication = for_leaves[1];
    GeneratedColumns generated = GENERATED_NOT_LOGGED;

    if (!publication_read_generated(database, publication, &generated, error)) {
        return false;
    }
    description->sends_generated = generated == GENERATED_SENT;
    if (!rows_query(database, COLUMNS_SQL, PARAMETERS(oids->str), &description->columns, error) ||
        !rows_query(database, STRUCTURES_SQL, PARAMETERS(oids->str), &description->structures, error) ||
        !rows_query(database, COLUMN_ENUMS_SQL, PARAMETERS(oids->str), &description->column_enums, error) ||
        !rows_query(database, LEAVES_SQL, for_leaves, &description->leaves, error)) {
        return false;
    }
    g_autoptr(GString) with_leaves = g_string_new(oids->str);
    for (int row = 0; row < rows_count(description->leaves); row++) {
        array_add(with_leaves, rows_text(description->leaves, row, LEAF_OID));
    }
    return rows_query(database, UNIQUE_INDEXES_SQL, PARAMETERS(with_leaves->str), &description->unique_indexes,
                      error) &&
           rows_query(database, IDENTITY_FULL_CONFLICTS_SQL, PARAMETERS(with_leaves->str, publication),
                      &description->full_obstacles, error);
}

bool catalog_read_description(Database *database, const Pb__Table *table, const char *publication,
                              Description *description, GError **error)
{
    g_autoptr(GString) oids = array_new();
    g_autoptr(GString) leaves = array_new();

    array_add_number(oids, table->oid);
    array_add_number(leaves, table->oid);
    for (size_t i = 0; i < table->on_source->n_leaves; i++) {
        array_add_number(leaves, table->on_source->leaves[i]->oid);
    }
    g_autoptr(PGresult) paths = database_query(database,
                                               "WITH RECURSIVE path(oid) AS (SELECT unnest($1::oid[]) UNION "
                                               "SELECT inhparent FROM path JOIN pg_inherits ON inhrelid = path.oid) "
                                               "SELECT array_agg(oid) FROM path",
                                               PARAMETERS(leaves->str), error);
    return paths != NULL &&
           read_description(database, oids, PARAMETERS(oids->str, publication, PQgetvalue(paths, 0, 0)), description,
                            error);
}

static bool read_parts(Database *database, const GPtrArray *tables, const char *publication, GError **error)
{
    g_auto(Description) description = {0};
    g_autoptr(GHashTable) by_oid = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) oids = array_new();
    g_autoptr(GString) listed = array_new(); /* also the skipped, whose rows are not their parents' rows */

    for (guint i = 0; i < tables->len; i++) {
        CatalogTable *table = tables->pdata[i];
        array_add_number(listed, table->oid);
        if (table->is_logged_table && !table->spec->skip) {
            g_hash_table_insert(by_oid, GUINT_TO_POINTER(table->oid), table);
            array_add_number(oids, table->oid);
        }
    }
    if (!read_description(database, oids, PARAMETERS(listed->str, publication, "{}"), &description, error)) {
        return false;
    }
    catalog_tables_describe(by_oid, &description);
    return read_hypertables(database, by_oid, oids->str, publication, error) && read_layouts(database, tables, error);
}

static bool choose_identities(Database *database, const GPtrArray *tables, const EventTriggerState *trigger,
                              const char *publication, CatalogUse use, GError **error)
{
    g_auto(IdentityPolicy) policy = {0};

    if (!identity_policy_read(&policy, database, tables, publication, use, error)) {
        return false;
    }
    /* Without the trigger, DDL could leave a published table without a replica identity, and its updates would then
     * fail. */
    policy.logs_all = !trigger->is_wanted;
    for (guint i = 0; i < tables->len; i++) {
        CatalogTable *table = tables->pdata[i];
        if (table->indexes != NULL) {
            identity_policy_apply(&policy, table);
        }
    }
    return true;
}

static GPtrArray *read_tables(Database *database, const Pb__Spec *spec, const EventTriggerState *trigger,
                              const char *publication, CatalogUse use, GError **error)
{
    g_autoptr(GString) schemas = array_new();
    g_autoptr(GString) names = array_new();
    g_autoptr(GString) target_schemas = array_new();
    g_autoptr(GString) target_names = array_new();
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func((GDestroyNotify)catalog_table_free);

    for (size_t i = 0; i < spec->n_tables; i++) {
        array_add(schemas, spec->tables[i]->schema);
        array_add(names, spec->tables[i]->name);
        array_add(target_schemas, spec->tables[i]->target_schema);
        array_add(target_names, spec->tables[i]->target_name);
    }
    g_autoptr(PGresult) result = database_query(
        database, TABLES_SQL, PARAMETERS(schemas->str, names->str, target_schemas->str, target_names->str), error);
    for (int row = 0; row < PQntuples(result); row++) {
        g_ptr_array_add(tables, read_table(result, row, database, spec));
    }
    return result != NULL && read_parts(database, tables, publication, error) &&
                   choose_identities(database, tables, trigger, publication, use, error)
               ? g_steal_pointer(&tables)
               : NULL;
}

GPtrArray *catalog_read(Database *database, const Pb__Spec *spec, const char *publication, CatalogUse use,
                        GError **error)
{
    EventTriggerState trigger = {.is_wanted = true};

    if (PQtransactionStatus(database->connection) != PQTRANS_IDLE) {
        return read_tables(database, spec, &trigger, publication, use, error);
    }
    if ((use == CATALOG_FOR_PREPARE && !catalog_try_event_trigger(database, spec, publication, &trigger, error)) ||
        !database_execute(database, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", NULL, error)) {
        return NULL;
    }
    g_autoptr(GPtrArray) tables = read_tables(database, spec, &trigger, publication, use, error);
    return tables != NULL && database_execute(database, "COMMIT", NULL, error) ? g_steal_pointer(&tables) : NULL;
}
