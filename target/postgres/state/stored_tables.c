#include "target/postgres/state/stored_tables.h"

#include "plan/table.h"
#include "postgres/client/quote.h"
#include "proto/message.h"
#include "target/postgres/state/forget_tables.sql.h"

#define CREATED_OBJECT "FROM trailhub.created_objects WHERE (kind, schema_name, object_name) = ($1, $2, $3)"

GHashTable *stored_tables_read(Target *target, const char *const *labels, GError **error)
{
    enum {
        LABEL,
        SOURCE,
        STATE,
        RULE_HASH,
        COLUMN_HASH,
        LOAD_HASH,
        DISCARDS,
        IS_DIVERGED,
        SCHEMA,
        NAME,
        RELATION,
        SOURCE_OID,
        SOURCE_LABEL
    };
    g_autoptr(GString) chosen = array_new();

    for (; labels != NULL && *labels != NULL; labels++) {
        array_add(chosen, *labels);
    }
    if (!pg_execute(target, FORGET_TABLES_SQL,
                    PARAMETERS(target->source, target->options->halts_on_ddl ? "true" : "false", chosen->str), error)) {
        database_hint_grant(pg_database(target), STATE_PRIVILEGES, error);
        return NULL;
    }
    g_autoptr(PGresult) rows =
        pg_query(target,
                 "SELECT label, source, state, rule_hash, shape, lineage, discards, diverged, schema_name, "
                 "table_name, relation::oid, source_oid, source_label FROM trailhub.tables WHERE " HAS_LABEL_IN("$1"),
                 PARAMETERS(chosen->str), error);
    GHashTable *tables = rows != NULL ? stored_table_states_new() : NULL;

    for (int row = 0; row < PQntuples(rows); row++) {
        StoredTableState *table = g_new(StoredTableState, 1);
        *table = (StoredTableState){result_copy(rows, row, SOURCE),
                                    strcmp(PQgetvalue(rows, row, SOURCE), target->source) == 0,
                                    table_state_from_name(PQgetvalue(rows, row, STATE)),
                                    (uint64_t)result_integer(rows, row, RULE_HASH),
                                    (uint64_t)result_integer(rows, row, COLUMN_HASH),
                                    (uint64_t)result_integer(rows, row, LOAD_HASH),
                                    (uint64_t)result_integer(rows, row, DISCARDS),
                                    result_bool(rows, row, IS_DIVERGED),
                                    result_copy(rows, row, SCHEMA),
                                    result_copy(rows, row, NAME),
                                    (uint32_t)result_integer(rows, row, RELATION),
                                    (uint32_t)result_integer(rows, row, SOURCE_OID),
                                    result_copy(rows, row, SOURCE_LABEL)};
        g_hash_table_insert(tables, result_copy(rows, row, LABEL), table);
    }
    return tables;
}

bool stored_table_set(Target *target, const Pb__Table *table, TableState state, GError **error)
{
    const Bigint rule_hash = bigint(table->rule_hash);
    const Bigint column_hash = bigint(state == TABLE_LIVE ? table->column_hash : 0);
    const Bigint load_hash = bigint(table->load_hash);
    const Bigint oid = bigint(table->oid);
    const char *const values[] = {
        table->schema,  table->name,      table->label,   target->source, table_state_name(state),
        rule_hash.text, column_hash.text, load_hash.text, oid.text,       table_source(table).label};
    g_autofree char *subject = g_strconcat("claiming ", table->label, NULL);
    const Statement upsert = {
        .sql = "INSERT INTO trailhub.tables AS t VALUES ($1, $2, $3, to_regclass($3), $4, $5, $6, $7, $8, $9, $10) "
               "ON CONFLICT (schema_name, table_name) DO UPDATE SET relation = coalesce(excluded.relation, "
               "t.relation), source = $4, state = $5, rule_hash = $6, shape = $7, lineage = $8, "
               "layouts = CASE WHEN t.state = 'live' THEN t.layouts ELSE '{}' END, "
               "source_oid = coalesce(nullif($9, 0), t.source_oid), source_label = $10 WHERE t.source = $4 OR t.state "
               "= 'retired'",
        .parameter_count = G_N_ELEMENTS(values),
        .values = values,
        .rows = 1,
        .subject = subject,
        .detail = " (a target table has one source)",
    };

    g_hash_table_add(pg_target(target)->labels_to_check, g_strdup(table->label));
    return pg_send(target, &upsert, error);
}

bool stored_definition_read(Target *target, const char *label, Pb__TableDefinition **definition, GError **error)
{
    return pg_wait(target, error) != NULL && stored_definition_query(pg_database(target), label, definition, error);
}

bool stored_definition_query(Database *database, const char *label, Pb__TableDefinition **definition, GError **error)
{
    g_autoptr(PGresult) row = database_query(
        database,
        "SELECT encode(definition, 'base64') FROM trailhub.tables WHERE label = $1 AND definition IS NOT NULL",
        PARAMETERS(label), error);
    gsize length = 0;

    if (PQntuples(row) == 0) {
        return row != NULL;
    }
    g_autofree guchar *bytes = g_base64_decode(PQgetvalue(row, 0, 0), &length);
    *definition = message_unpack(&pb__table_definition__descriptor, bytes, length, error);
    return *definition != NULL;
}

bool stored_definition_set(Target *target, const char *label, const Pb__TableDefinition *definition, GError **error)
{
    g_autoptr(GBytes) packed = message_pack(definition);
    g_autofree char *text = g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));

    return pg_write(target, "UPDATE trailhub.tables SET definition = decode($2, 'base64') WHERE label = $1",
                    PARAMETERS(label, text), error);
}

bool stored_table_rename(Target *target, uint32_t relation_oid, const Pb__Alias *to, const char *source_label,
                         GError **error)
{
    return pg_write(
        target,
        "WITH t AS (SELECT * FROM trailhub.tables WHERE relation::oid = $1), "
        "d AS (UPDATE trailhub.discards SET label = $4 WHERE label = (SELECT label FROM t) AND state <> 'settled'), "
        "gone AS (DELETE FROM trailhub.created_objects WHERE (kind, schema_name, object_name) = (SELECT 'table', "
        "schema_name, table_name FROM t) RETURNING source), "
        "o AS (INSERT INTO trailhub.created_objects SELECT 'table', $2, $3, source FROM gone ON CONFLICT DO NOTHING) "
        "UPDATE trailhub.tables SET schema_name = $2, table_name = $3, label = $4, source_label = $5 WHERE "
        "relation::oid = $1",
        PARAMETERS(bigint(relation_oid).text, to->schema, to->name, to->label, source_label), error);
}

bool stored_table_forget(Target *target, const StoredTableState *table, GError **error)
{
    return pg_write(
        target,
        "WITH o AS (DELETE FROM trailhub.created_objects WHERE (kind, schema_name, object_name) = ('table', $1, $2)) "
        "DELETE FROM trailhub.tables WHERE (schema_name, table_name) = ($1, $2)",
        PARAMETERS(table->schema, table->name), error);
}

bool stored_table_retire(Target *target, const char *label, GError **error)
{
    return pg_write(target, "UPDATE trailhub.tables SET state = 'retired' WHERE source = $1 AND label = $2",
                    PARAMETERS(target->source, label), error);
}

bool stored_table_request_load(Target *target, const char *label, GError **error)
{
#define REQUEST_LOAD_SQL "UPDATE trailhub.tables SET state = 'awaiting' WHERE source = $1 AND state = 'live'"
    return pg_write(target, label != NULL ? REQUEST_LOAD_SQL " AND label = $2" : REQUEST_LOAD_SQL,
                    PARAMETERS(target->source, label), error);
}

bool stored_table_request_whole_load(Target *target, const char *label, GError **error)
{
#define REQUEST_WHOLE_LOAD_SQL \
    "UPDATE trailhub.tables SET state = 'awaiting', shape = 0, lineage = 0 WHERE source = $1 AND state <> 'retired'"
    return pg_write(target, label != NULL ? REQUEST_WHOLE_LOAD_SQL " AND label = $2" : REQUEST_WHOLE_LOAD_SQL,
                    PARAMETERS(target->source, label), error);
}

bool stored_table_add_discards(Target *target, const char *label, uint64_t discards, GError **error)
{
    return pg_write(
        target, "UPDATE trailhub.tables SET discards = discards + $3, diverged = true WHERE source = $1 AND label = $2",
        PARAMETERS(target->source, label, bigint(discards).text), error);
}

bool stored_table_mark_equal(Target *target, const char *label, GError **error)
{
    return pg_write(target,
                    "WITH d AS (UPDATE trailhub.discards SET state = 'settled' WHERE source = $1 AND state <> "
                    "'settled' AND label = $2) "
                    "UPDATE trailhub.tables SET diverged = false WHERE source = $1 AND label = $2",
                    PARAMETERS(target->source, label), error);
}

bool created_object_add(Target *target, const char *kind, const char *schema, const char *name, GError **error)
{
    return pg_write(target, "INSERT INTO trailhub.created_objects VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                    PARAMETERS(kind, schema, name, target->source), error);
}

bool created_object_forget(Target *target, const char *kind, const char *schema, const char *name, GError **error)
{
    return pg_write(target, "DELETE " CREATED_OBJECT, PARAMETERS(kind, schema, name), error);
}

bool created_object_exists(Target *target, const char *kind, const char *schema, const char *name, bool *has_created,
                           GError **error)
{
    return result_has_rows(pg_query(target, "SELECT " CREATED_OBJECT, PARAMETERS(kind, schema, name), error),
                           has_created);
}
