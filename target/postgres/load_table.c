#include "target/postgres/load_table.h"

#include "postgres/catalog/type_layouts.h"
#include "postgres/client/quote.h"
#include "postgres/definition/money.h"
#include "postgres/definition/required_objects.h"
#include "proto/message.h"
#include "target/postgres/alter_table.h"
#include "target/postgres/ddl/create_table.h"
#include "target/postgres/ddl/generated_checksums.h"
#include "target/postgres/ddl/generated_columns.h"
#include "target/postgres/ddl/object_name_columns.h"
#include "target/postgres/ddl/rename_table.h"
#include "target/postgres/session/ddl_script.h"
#include "target/postgres/state/restore_guard.h"
#include "target/postgres/state/stored_tables.h"
#include "target/postgres/table/describe.h"
#include "target/postgres/table/relation.h"
#include "target/postgres/table_access.sql.h"
#include "target/postgres/types/type_sync.h"
#include "target/postgres/types/type_update.h"
#include "target/postgres/write/bulk_insert.h"

typedef struct {
    RowSink sink;
    Target *target;
    LoadRequest request;
    TypeCache *cache;
    const PgRelation *relation; /* NULL while it is missing, or may not fit yet */
    PgRelation *own_relation;   /* owns `relation`, unless that is the request's */
    InsertMode mode;
    bool keeps_rows;   /* it is under the savepoint `kept_rows` */
    bool has_old_rows; /* at that savepoint */
    GeneratedChecksums *checksums;
    BulkInsert insert;
} TableLoad;

static bool create_table(const TableLoad *load, GError **error)
{
    Target *target = load->target;
    const Pb__Table *table = load->request.table;
    Pb__TableDefinition *definition = load->request.definition;

    return create_table_check_allowed(target, table, definition, error) &&
           type_sync(load->cache, TYPES_CREATE_MISSING, table, definition, NULL, error) &&
           create_table_bare(target, table, definition, error) &&
           alter_table_after_create(target, table, definition, error);
}

static bool reuse_table(TableLoad *load, GError **error)
{
    Target *target = load->target;
    const Pb__Table *table = load->request.table;
    Pb__TableDefinition *definition = load->request.definition;
    bool is_placeholder = false;

    return (load->request.state != TABLE_UNKNOWN ||
            created_object_exists(target, PLACEHOLDER_KIND, table->schema, table->name, &is_placeholder, error)) &&
           alter_table_before_load(load->cache, &load->request, &load->has_old_rows, error) &&
           (!is_placeholder || (type_sync(load->cache, TYPES_CREATE_MISSING, table, definition, NULL, error) &&
                                created_object_forget(target, PLACEHOLDER_KIND, table->schema, table->name, error) &&
                                created_object_add(target, "table", table->schema, table->name, error) &&
                                alter_table_after_create(target, table, definition, error))) &&
           pg_wait(target, error) != NULL && generated_check(pg_database(target), table, definition, error);
}

static PGresult *read_access(Target *target, const char *label, GError **error)
{
    g_autoptr(Pb__TableDefinition) previous = NULL;
    g_autoptr(GString) copied = array_new();

    if (!stored_definition_read(target, label, &previous, error)) {
        return NULL;
    }
    for (size_t i = 0; previous != NULL && previous->row_security != NULL && i < previous->row_security->n_policies;
         i++) {
        if (previous->row_security->policies[i]->is_own) {
            array_add(copied, previous->row_security->policies[i]->name);
        }
    }
    return pg_query(target, TABLE_ACCESS_SQL, PARAMETERS(label, copied->str), error);
}

/* Drops the table, if a spoke created it, and creates it again with the site's grants, policies and publications. */
static bool rebuild_table(const TableLoad *load, bool *is_rebuilt, GError **error)
{
    Target *target = load->target;
    const char *label = load->request.table->label;
    g_autoptr(DdlScript) script = ddl_script_new(label);
    g_autoptr(PGresult) access = read_access(target, label, error);

    for (int row = 0; row < PQntuples(access); row++) {
        ddl_script_add(script, result_bool(access, row, 1) ? STEP_REQUIRED : STEP_OPTIONAL, "%s",
                       PQgetvalue(access, row, 0));
    }
    return access != NULL && drop_created_table(target, label, load->request.stored, is_rebuilt, error) &&
           (!*is_rebuilt || (create_table(load, error) && ddl_script_run(script, target, error)));
}

/* Dropped columns count towards PostgreSQL's limit of columns. The source may have created its table again for that
 * reason. */
static bool reuse_or_rebuild_table(TableLoad *load, GError **error)
{
    Target *target = load->target;
    g_autoptr(GError) failure = NULL;
    bool is_rebuilt = false;

    if (reuse_table(load, &failure)) {
        return true;
    }
    if (database_failed_with(pg_database(target), TOO_MANY_COLUMNS) && !target->options->halts_on_ddl &&
        !rebuild_table(load, &is_rebuilt, error)) {
        return false;
    }
    return is_rebuilt || error_pass(error, &failure);
}

static bool describe_table(TableLoad *load, GError **error)
{
    Database *database = pg_wait(load->target, error);
    const bool ok = database != NULL && relation_describe(database, load->request.table, &load->own_relation, error);

    load->relation = load->own_relation;
    return ok;
}

/* A table that belongs to an extension must be created by it, or it would be in the extension's way later. Only a
 * server that does not have the extension at all gets an ordinary table. */
static bool create_extension(TableLoad *load, GError **error)
{
    Pb__TableDefinition *definition = load->request.definition;
    g_autoptr(PGresult) available = pg_query(load->target, "SELECT FROM pg_available_extensions WHERE name = $1",
                                             PARAMETERS(definition->extension), error);

    for (size_t i = 0; PQntuples(available) == 0 && i < definition->n_needs; i++) {
        definition->needs[i]->holds_values &= strcmp(definition->needs[i]->name, definition->extension) != 0;
    }
    return available != NULL &&
           type_sync(load->cache, TYPES_CREATE_MISSING, load->request.table, definition, NULL, error) &&
           describe_table(load, error);
}

static bool prepare_table(TableLoad *load, GError **error)
{
    Target *target = load->target;
    const LoadRequest *request = &load->request;
    const Pb__Table *table = request->table;
    const bool is_unknown = request->state == TABLE_UNKNOWN;

    if ((is_unknown && load->relation == NULL && request->definition->extension[0] != '\0' &&
         !target->options->halts_on_ddl && !create_extension(load, error)) ||
        (load->relation == NULL && !generated_prefer_sent(target, table, request->definition, error))) {
        return false;
    }
    if (is_unknown && load->relation == NULL) {
        load->mode = INTO_NEW_TABLE;
        return create_table(load, error) && restore_guard_protect_table(target, table, request->state, error);
    }
    return pg_check_owner(target, table, error) && restore_guard_protect_table(target, table, request->state, error) &&
           (!is_unknown || target_check_replaceable(target, &load->relation->base, error)) &&
           reuse_or_rebuild_table(load, error);
}

static bool start_table(TableLoad *load, GError **error)
{
    Target *target = load->target;
    const LoadRequest *request = &load->request;

    if (!pg_begin(target, error) || !prepare_table(load, error) ||
        (request->lacks_objects &&
         !object_names_to_text(target, request->table, request->definition, pg_target(target)->conversions, error)) ||
        (load->relation == NULL && !describe_table(load, error))) {
        return false;
    }
    if (load->relation == NULL) {
        return error_set(error, ERROR_PROBLEM, "it cannot be found under the name that it was created with");
    }
    load->checksums = generated_checksums_new(target, request->row_format, request->definition, error);
    load->keeps_rows = request->may_keep_rows;
    return load->checksums != NULL && (!load->keeps_rows || pg_write(target, "SAVEPOINT kept_rows", NULL, error));
}

/* Returns false. */
static bool add_hint(const TableLoad *load, GError **error)
{
    if (load->request.lacks_objects && object_names_may_be_unknown(load->target) &&
        table_names_objects(load->request.table)) {
        object_names_hint(load->request.table, error);
    }
    return false;
}

/* COPY starts only here, because the caller may use the connection until the first row. */
static bool start_insert(TableLoad *load, GError **error)
{
    return load->insert.lines != NULL ||
           bulk_insert_start(&load->insert, load->target, load->relation, load->mode, error);
}

static bool add_row(RowSink *sink, const Value *row, GError **error)
{
    TableLoad *load = (TableLoad *)sink;

    generated_checksums_add(load->checksums, row);
    return (start_insert(load, error) && relation_check_row(load->target, &load->relation->base, row, error) &&
            bulk_insert_add(&load->insert, row, error)) ||
           add_hint(load, error);
}

static bool empty_table(RowSink *sink, GError **error)
{
    TableLoad *load = (TableLoad *)sink;

    load->keeps_rows = false;
    return pipeline_recover(pg_target(load->target)->pipeline, error) &&
           pg_execute(load->target, "ROLLBACK TO kept_rows; RELEASE kept_rows", NULL, error) &&
           (!load->has_old_rows || alter_table_empty(load->target, load->request.table, error));
}

/* If the rows were kept, their comparison has covered the generated columns. */
static bool finish_rows(TableLoad *load, GError **error)
{
    return load->keeps_rows ? pg_execute(load->target, "RELEASE kept_rows", NULL, error)
                            : start_insert(load, error) && bulk_insert_end(&load->insert, error) &&
                                  generated_checksums_check(load->checksums, load->target, error);
}

static bool finish_table(RowSink *sink, GError **error)
{
    TableLoad *load = (TableLoad *)sink;

    return (finish_rows(load, error) &&
            alter_table_after_load(load->target, load->request.table, load->request.definition, error)) ||
           add_hint(load, error);
}

static void abort_table(RowSink *sink)
{
    bulk_insert_abort(&((TableLoad *)sink)->insert);
}

static void table_load_free(RowSink *sink)
{
    TableLoad *load = (TableLoad *)sink;

    bulk_insert_clear(&load->insert);
    g_clear_pointer(&load->checksums, generated_checksums_free);
    g_clear_pointer(&load->own_relation, relation_free);
    g_free(load);
}

RowSink *load_table(Target *target, const LoadRequest *request, GError **error)
{
    PgTarget *pg = pg_target(target);
    TableLoad *load = g_new(TableLoad, 1);

    pg->type_cache = pg->type_cache != NULL ? pg->type_cache : type_cache_new(target);
    *load = (TableLoad){.sink = {add_row, finish_table, abort_table, table_load_free, empty_table},
                        .target = target,
                        .request = *request,
                        .cache = pg->type_cache,
                        .relation = pg_relation(request->existing),
                        .mode = INTO_ANY_TABLE};
    if (!start_table(load, error)) {
        add_hint(load, error);
        table_load_free(&load->sink);
        return NULL;
    }
    return &load->sink;
}

bool load_end(Target *target, bool is_complete, GError **error)
{
    PgTarget *pg = pg_target(target);
    const bool ok = !is_complete ||
                    (object_names_from_text(target, pg->conversions, error) && type_update_drop_unused(target, error));
    g_clear_pointer(&pg->type_cache, type_cache_free);
    g_ptr_array_set_size(pg->conversions, 0);
    return ok;
}

/* No definitions of types come without a load, so composite types are compared by their layouts. */
static bool check_layouts(Target *target, const PgRelation *relation, GError **error)
{
    const Pb__Table *table = relation->base.table;
    g_autoptr(GArray) types = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (size_t i = 0; i < table->n_columns; i++) {
        g_array_append_val(types, relation->columns[i].type_oid);
    }
    g_autoptr(GHashTable) layouts = type_layouts_read(pg_database(target), types, error);
    for (size_t i = 0; layouts != NULL && i < table->n_columns; i++) {
        const char *own = g_hash_table_lookup(layouts, GUINT_TO_POINTER(relation->columns[i].type_oid));
        if (own != NULL && strcmp(own, table->columns[i]->layout) != 0) {
            error_set(error, ERROR_PROBLEM, "the column %s of %s holds (%s) on the target, and (%s) on the source",
                      relation->columns[i].name, table->label, own, table->columns[i]->layout);
            return error_hint(
                error, "give its type the source's attributes, in their order; `load: replace` also allows wider ones");
        }
    }
    return layouts != NULL;
}

/* Checks money and generated columns. Only a table that has those comes with its definition. */
static bool check_computed(Target *target, const Pb__Table *table, GError **error)
{
    Database *database = pg_database(target);

    if (table->change->definition == NULL) {
        return true;
    }
    g_autoptr(Pb__TableDefinition) own = definition_read_needs(database, table->label, error);
    return own != NULL && money_check_definition(table->change->definition, own, error) &&
           generated_check(database, table, table->change->definition, error);
}

/* Stores what the plan says about the table, for the schema diff of its next change. */
static bool store_definition(Target *target, const Pb__Table *table, GError **error)
{
    g_autoptr(Pb__TableDefinition) definition = MESSAGE_NEW(table_definition);

    definition->oid = table->oid;
    definition->lacks_defaults = true;
    for (size_t i = 0; i < table->n_columns; i++) {
        Pb__ColumnDefinition *column = MESSAGE_NEW(column_definition);
        column->name = g_strdup(table->columns[i]->name);
        column->type = g_strdup(table->columns[i]->type);
        column->attnum = table->columns[i]->attnum;
        column->not_null = table->columns[i]->not_null;
        MESSAGE_APPEND(definition, columns, column);
    }
    for (size_t i = 0; i < table->n_indexes; i++) {
        Pb__IndexDefinition *index = MESSAGE_NEW(index_definition);
        index->oid = table->indexes[i];
        MESSAGE_APPEND(definition, indexes, index);
    }
    return stored_definition_set(target, table->label, definition, error);
}

bool load_adopt_table(Target *target, const TargetTable *target_table, GError **error)
{
    return pg_wait(target, error) != NULL && check_layouts(target, pg_relation(target_table), error) &&
           check_computed(target, target_table->table, error) && store_definition(target, target_table->table, error);
}
