#include "spoke/ledger.h"

#include "base/text.h"
#include "postgres/own_schema.h"
#include "postgres/quote.h"
#include "proto/message.h"
#include "proto/projection.h"
#include "spoke/apply_settings.sql.h"
#include "spoke/ledger_schema.sql.h"
#include "spoke/rights.h"

#include <inttypes.h>

#define FENCE_TAG UINT64_MAX
#define RULES_TAG (UINT64_MAX - 1)
#define TIME_OF(microseconds) "timestamptz 'epoch' + " microseconds "::int8 * interval '1 microsecond'"
#define SETTLE_SQL "UPDATE trailhub.discards SET state = 'settled' WHERE source = $1 AND state <> 'settled' AND label "
#define LEDGER_RIGHTS "SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA trailhub"

enum {
    LEDGER_FORMAT = 1
};

static const char *const STATE_NAMES[] = {
    [TABLE_AWAITING] = "awaiting", [TABLE_LIVE] = "live", [TABLE_RETIRED] = "retired"};

static bool ensure_schema(Ledger *ledger, GError **error)
{
    if (!own_schema_check(ledger->database, "", error)) {
        return false;
    }
    g_autofree char *creation = own_schema_sealed(LEDGER_SCHEMA_SQL);
    g_autoptr(PGresult) present =
        database_query(ledger->database, "SELECT to_regclass('trailhub.ledger_format')", NULL, error);

    if (present == NULL) {
        return database_hint_grant(ledger->database, "USAGE ON SCHEMA trailhub", error);
    }
    if (PQgetisnull(present, 0, 0) && !rights_check_schema(ledger->database, "trailhub", error)) {
        return false;
    }
    if (PQgetisnull(present, 0, 0) && !database_execute(ledger->database, creation, NULL, error)) {
        return error_prefix(error, "cannot make the schema trailhub on the target: ");
    }
    g_autoptr(PGresult) format =
        database_query(ledger->database, "SELECT max(version) FROM trailhub.ledger_format", NULL, error);
    if (format == NULL) {
        return database_hint_grant(ledger->database, LEDGER_RIGHTS, error);
    }
    return result_integer(format, 0, 0) == LEDGER_FORMAT ||
           error_set(error, ERROR_PROBLEM, "the target's schema trailhub has format %s, and this release reads %d",
                     PQgetvalue(format, 0, 0), LEDGER_FORMAT);
}

static bool read_position(Ledger *ledger, GError **error)
{
    enum {
        SPOKE,
        EPOCH,
        SEQUENCE,
        LSN,
        TIME
    };
    g_autoptr(PGresult) row = NULL;

    if (database_execute(ledger->database,
                         "INSERT INTO trailhub.positions (source, spoke) VALUES ($1, $2) ON CONFLICT DO NOTHING",
                         PARAMETERS(ledger->source, ledger->spoke), error)) {
        /* The insert has waited for any transaction that was updating the row. */
        row = database_query(ledger->database,
                             "SELECT spoke, epoch, sequence, lsn, (extract(epoch FROM committed_at) * 1000000)::int8 "
                             "FROM trailhub.positions WHERE source = $1",
                             PARAMETERS(ledger->source), error);
    }
    if (row == NULL || PQntuples(row) == 0) {
        return row != NULL ? error_set(error, ERROR_RETRY, "the position has just been deleted")
                           : database_hint_grant(ledger->database, LEDGER_RIGHTS, error);
    }
    if (strcmp(PQgetvalue(row, 0, SPOKE), ledger->spoke) != 0) {
        error_set(error, ERROR_PROBLEM, "the target belongs to spoke %s", PQgetvalue(row, 0, SPOKE));
        return error_hint(error, "give each spoke a database of its own; if this one was renamed or copied, run DELETE "
                                 "FROM trailhub.positions there, and its tables are loaded afresh");
    }
    ledger->position = (Position){(uint64_t)result_integer(row, 0, EPOCH),
                                  (uint64_t)result_integer(row, 0, SEQUENCE),
                                  result_lsn(row, 0, LSN),
                                  result_integer(row, 0, TIME),
                                  {0}};
    return true;
}

Ledger *ledger_open(const Dsn *dsn, const char *spoke, const char *source, Latch *latch, GError **error)
{
    g_autofree char *who = g_strconcat("spoke ", spoke, NULL);
    Database *database = database_connect(dsn, CONNECT_TARGET, who, latch, error);

    if (database == NULL) {
        return NULL;
    }
    g_autoptr(Ledger) ledger = g_new(Ledger, 1);
    *ledger = (Ledger){.spoke = spoke,
                       .source = source,
                       .who = g_steal_pointer(&who),
                       .database = database,
                       .pipeline = pipeline_new(database)};
    return database_pin(database, APPLY_SETTINGS_SQL, error) ? g_steal_pointer(&ledger) : NULL;
}

bool ledger_enter(Ledger *ledger, GError **error)
{
    return ensure_schema(ledger, error) && read_position(ledger, error);
}

void ledger_close(Ledger *ledger)
{
    pipeline_free(ledger->pipeline);
    database_close(ledger->database);
    g_free(ledger->who);
    g_free(ledger);
}

PGresult *ledger_query(Ledger *ledger, const char *sql, const char *const *parameters, GError **error)
{
    return pipeline_drain(ledger->pipeline, error) != NULL ? database_query(ledger->database, sql, parameters, error)
                                                           : NULL;
}

bool ledger_execute(Ledger *ledger, const char *sql, const char *const *parameters, GError **error)
{
    g_autoptr(PGresult) result = ledger_query(ledger, sql, parameters, error);
    return result != NULL;
}

bool ledger_begin(Ledger *ledger, GError **error)
{
    /* A replica does not check deferrable keys at all, and the source's rows are sure to fit them only at its commits.
     */
    const bool defers = !ledger->in_transaction && ledger->database->replica_role == NOT_REPLICA;

    ledger->in_transaction = true;
    return pipeline_begin(ledger->pipeline, error) &&
           (!defers || pipeline_execute(ledger->pipeline, "SET CONSTRAINTS ALL DEFERRED", NULL, error));
}

/* A rule that is added to a live table may divert a change and still report its row. Adding one waits for our
 * transaction, so an answer just before the commit holds. */
static bool expect_no_rules(Ledger *ledger, GError **error)
{
    const Statement search = {
        .sql = "SELECT FROM pg_rewrite WHERE ev_enabled IN ('A', 'R') AND ev_type <> '1' AND ev_class IN "
               "(SELECT relation FROM trailhub.tables WHERE source = $1 AND state = 'live')",
        .parameter_count = 1,
        .values = &ledger->source,
        .rows = 0,
        .tag.sequence = RULES_TAG,
    };

    return pipeline_send(ledger->pipeline, &search, error);
}

/* Takes over `*failure`. */
static bool explain_failed_commit(const Ledger *ledger, GError **failure, GError **error)
{
    const uint64_t tag = pipeline_failed_tag(ledger->pipeline).sequence;

    if (tag == FENCE_TAG &&
        (error_is(*failure, ERROR_CONFLICT) || database_failed_with(ledger->database, UNDEFINED_TABLE))) {
        return error_set(error, ERROR_RETRY, "someone else has moved the target's position");
    }
    if (tag == RULES_TAG && error_is(*failure, ERROR_CONFLICT)) {
        error_set(error, ERROR_PROBLEM,
                  "a table on the target has gained a rule that fires for replicas, and could divert changes");
        return error_hint(error,
                          "`trailhub check` names it; have it fire only for others, by ALTER TABLE ... ENABLE RULE");
    }
    return error_pass(error, failure);
}

bool ledger_commit(Ledger *ledger, const Position *position, GError **error)
{
    const Bigint numbers[] = {bigint(ledger->position.epoch), bigint(ledger->position.sequence),
                              bigint(position->epoch), bigint(position->sequence), bigint((uint64_t)position->time_us)};
    g_autofree char *lsn = g_strdup_printf(LSN_FORMAT, LSN_ARGUMENTS(position->lsn));
    const char *const values[] = {
        ledger->source, numbers[0].text, numbers[1].text, numbers[2].text, numbers[3].text, numbers[4].text, lsn};
    const Statement fence = {
        .sql = "UPDATE trailhub.positions SET epoch = $4, sequence = $5, lsn = $7, "
               "committed_at = " TIME_OF("$6") " WHERE source = $1 AND epoch = $2 AND sequence = $3",
        .parameter_count = G_N_ELEMENTS(values),
        .values = values,
        .rows = 1,
        .subject = "UPDATE of trailhub.positions",
        .tag.sequence = FENCE_TAG,
    };
    g_autoptr(GError) failure = NULL;

    if (!ledger_begin(ledger, error) || !pipeline_send(ledger->pipeline, &fence, error) ||
        !expect_no_rules(ledger, error)) {
        return false;
    }
    if (pipeline_drain(ledger->pipeline, &failure) == NULL) {
        return explain_failed_commit(ledger, &failure, error);
    }
    if (!rights_check_live_tables(ledger->database, ledger->source, error)) {
        return false;
    }
    if (!ledger_execute(ledger, "COMMIT", NULL, error)) {
        error_prefix(error, "the commit of %s failed: ", lsn);
        return !error_is(*error, ERROR_RETRY) &&
               error_hint(error,
                          "mend the deferred constraint or trigger on the target, and the spoke goes on from here");
    }
    ledger->in_transaction = false;
    ledger->position = *position;
    return true;
}

bool ledger_commit_in_place(Ledger *ledger, GError **error)
{
    const Position position = ledger->position;
    return ledger_commit(ledger, &position, error);
}

bool ledger_rollback(Ledger *ledger, GError **error)
{
    ledger->in_transaction = false;
    return ledger_execute(ledger, "ROLLBACK", NULL, error);
}

static void ledger_table_free(void *data)
{
    LedgerTable *table = data;

    g_free(table->source);
    g_free(table->schema);
    g_free(table->name);
    g_free(table->source_label);
    g_free(table);
}

GHashTable *ledger_read_tables(Ledger *ledger, GError **error)
{
    enum {
        LABEL,
        SOURCE,
        STATE,
        RULE_HASH,
        SHAPE,
        LINEAGE,
        DISCARDS,
        IS_DIVERGED,
        SCHEMA,
        NAME,
        RELATION,
        SOURCE_OID,
        SOURCE_LABEL
    };

    /* Not to_regclass(), which fails for a schema that the user may not use before the grant can be named. */
    if (!ledger_execute(
            ledger,
            "WITH gone AS (DELETE FROM trailhub.tables WHERE source = $1 AND NOT EXISTS (SELECT FROM pg_class c "
            "JOIN pg_namespace s ON s.oid = c.relnamespace WHERE c.oid = relation AND ($2 OR c.relname = table_name "
            "AND s.nspname = schema_name)) "
            "RETURNING label, diverged, schema_name, table_name), "
            "disowned AS (DELETE FROM trailhub.created_objects WHERE kind = 'table' AND (schema_name, object_name) IN "
            "(SELECT schema_name, table_name FROM gone)) " SETTLE_SQL
            "IN (SELECT label FROM gone WHERE diverged) AND EXISTS (TABLE gone)",
            PARAMETERS(ledger->source, *ledger->halts_on_ddl ? "true" : "false"), error)) {
        database_hint_grant(ledger->database, LEDGER_RIGHTS, error);
        return NULL;
    }
    g_autoptr(PGresult) rows =
        ledger_query(ledger,
                     "SELECT label, source, state, rule_hash, shape, lineage, discards, diverged, schema_name, "
                     "table_name, relation::oid, source_oid, source_label FROM trailhub.tables",
                     NULL, error);
    GHashTable *tables =
        rows != NULL ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, ledger_table_free) : NULL;

    for (int row = 0; row < PQntuples(rows); row++) {
        LedgerTable *table = g_new(LedgerTable, 1);
        *table = (LedgerTable){result_copy(rows, row, SOURCE),
                               TABLE_AWAITING,
                               (uint64_t)result_integer(rows, row, RULE_HASH),
                               (uint64_t)result_integer(rows, row, SHAPE),
                               (uint64_t)result_integer(rows, row, LINEAGE),
                               (uint64_t)result_integer(rows, row, DISCARDS),
                               result_bool(rows, row, IS_DIVERGED),
                               result_copy(rows, row, SCHEMA),
                               result_copy(rows, row, NAME),
                               (uint32_t)result_integer(rows, row, RELATION),
                               (uint32_t)result_integer(rows, row, SOURCE_OID),
                               result_copy(rows, row, SOURCE_LABEL)};
        while (table->state < TABLE_RETIRED && strcmp(STATE_NAMES[table->state], PQgetvalue(rows, row, STATE)) != 0) {
            table->state++;
        }
        g_hash_table_insert(tables, result_copy(rows, row, LABEL), table);
    }
    return tables;
}

static bool write_entry(Ledger *ledger, const char *sql, const char *const *parameters, GError **error)
{
    return ledger_begin(ledger, error) && pipeline_execute(ledger->pipeline, sql, parameters, error);
}

bool ledger_set_table(Ledger *ledger, const Pb__Table *table, TableState state, GError **error)
{
    const Bigint rule_hash = bigint(table->rule_hash);
    const Bigint shape = bigint(state == TABLE_LIVE ? table->shape : 0);
    const Bigint lineage = bigint(table->lineage);
    const Bigint oid = bigint(table->oid);
    const char *const values[] = {table->schema,  table->name, table->label, ledger->source, STATE_NAMES[state],
                                  rule_hash.text, shape.text,  lineage.text, oid.text,       table_source(table).label};
    g_autofree char *subject = g_strconcat("claiming ", table->label, NULL);
    const Statement claim = {
        .sql = "INSERT INTO trailhub.tables AS t VALUES ($1, $2, $3, to_regclass($3), $4, $5, $6, $7, $8, $9, $10) "
               "ON CONFLICT (schema_name, table_name) DO UPDATE SET relation = coalesce(excluded.relation, "
               "t.relation), source = $4, state = $5, rule_hash = $6, shape = $7, lineage = $8, "
               "source_oid = coalesce(nullif($9, 0), t.source_oid), source_label = $10 WHERE t.source = $4 OR t.state "
               "= 'retired'",
        .parameter_count = G_N_ELEMENTS(values),
        .values = values,
        .rows = 1,
        .subject = subject,
        .detail = " (a target table has one source)",
    };

    return ledger_begin(ledger, error) && pipeline_send(ledger->pipeline, &claim, error);
}

bool ledger_read_definition(Ledger *ledger, const char *label, Pb__TableDefinition **definition, GError **error)
{
    g_autoptr(PGresult) row = ledger_query(
        ledger, "SELECT encode(definition, 'base64') FROM trailhub.tables WHERE label = $1 AND definition IS NOT NULL",
        PARAMETERS(label), error);
    gsize length = 0;

    if (PQntuples(row) == 0) {
        return row != NULL;
    }
    g_autofree guchar *bytes = g_base64_decode(PQgetvalue(row, 0, 0), &length);
    *definition = message_unpack(&pb__table_definition__descriptor, bytes, length, error);
    return *definition != NULL;
}

bool ledger_set_definition(Ledger *ledger, const char *label, const Pb__TableDefinition *definition, GError **error)
{
    g_autoptr(GBytes) packed = message_pack(definition);
    g_autofree char *text = g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));

    return write_entry(ledger, "UPDATE trailhub.tables SET definition = decode($2, 'base64') WHERE label = $1",
                       PARAMETERS(label, text), error);
}

bool ledger_rename(Ledger *ledger, uint32_t relation, const Pb__Alias *to, const char *source_label, GError **error)
{
    return write_entry(
        ledger,
        "WITH t AS (SELECT * FROM trailhub.tables WHERE relation::oid = $1), "
        "d AS (UPDATE trailhub.discards SET label = $4 WHERE label = (SELECT label FROM t) AND state <> 'settled'), "
        "gone AS (DELETE FROM trailhub.created_objects WHERE (kind, schema_name, object_name) = (SELECT 'table', "
        "schema_name, table_name FROM t) RETURNING source), "
        "o AS (INSERT INTO trailhub.created_objects SELECT 'table', $2, $3, source FROM gone ON CONFLICT DO NOTHING) "
        "UPDATE trailhub.tables SET schema_name = $2, table_name = $3, label = $4, source_label = $5 WHERE "
        "relation::oid = $1",
        PARAMETERS(bigint(relation).text, to->schema, to->name, to->label, source_label), error);
}

bool ledger_forget(Ledger *ledger, const LedgerTable *table, GError **error)
{
    return write_entry(
        ledger,
        "WITH o AS (DELETE FROM trailhub.created_objects WHERE (kind, schema_name, object_name) = ('table', $1, $2)) "
        "DELETE FROM trailhub.tables WHERE (schema_name, table_name) = ($1, $2)",
        PARAMETERS(table->schema, table->name), error);
}

bool ledger_retire(Ledger *ledger, const char *label, GError **error)
{
    return write_entry(ledger, "UPDATE trailhub.tables SET state = 'retired' WHERE source = $1 AND label = $2",
                       PARAMETERS(ledger->source, label), error);
}

bool ledger_await(Ledger *ledger, const char *label, GError **error)
{
#define AWAIT_SQL "UPDATE trailhub.tables SET state = 'awaiting' WHERE source = $1 AND state = 'live'"
    return write_entry(ledger, label != NULL ? AWAIT_SQL " AND label = $2" : AWAIT_SQL,
                       PARAMETERS(ledger->source, label), error);
}

bool ledger_diverge(Ledger *ledger, const char *label, uint64_t discards, GError **error)
{
    return write_entry(
        ledger, "UPDATE trailhub.tables SET discards = discards + $3, diverged = true WHERE source = $1 AND label = $2",
        PARAMETERS(ledger->source, label, bigint(discards).text), error);
}

bool ledger_settle(Ledger *ledger, const char *label, GError **error)
{
    return write_entry(ledger,
                       "WITH d AS (" SETTLE_SQL
                       "= $2) UPDATE trailhub.tables SET diverged = false WHERE source = $1 AND label = $2",
                       PARAMETERS(ledger->source, label), error);
}

bool ledger_note_heartbeat(Ledger *ledger, const Heartbeat *heartbeat, GError **error)
{
    const Mark *mark = &heartbeat->mark;

    return heartbeat->committed_us == 0 ||
           write_entry(ledger,
                       "INSERT INTO trailhub.heartbeat VALUES ($1, " TIME_OF("$2") ", " TIME_OF("$3") ", " TIME_OF(
                           "$4") ", clock_timestamp()) "
                                 "ON CONFLICT (source) DO UPDATE SET committed_at = excluded.committed_at, captured_at "
                                 "= excluded.captured_at, "
                                 "routed_at = excluded.routed_at, applied_at = excluded.applied_at",
                       PARAMETERS(ledger->source, bigint((uint64_t)heartbeat->committed_us).text,
                                  bigint((uint64_t)mark->captured_us).text, bigint((uint64_t)mark->routed_us).text),
                       error);
}

bool ledger_note_created(Ledger *ledger, const char *kind, const char *schema, const char *name, GError **error)
{
    return write_entry(ledger, "INSERT INTO trailhub.created_objects VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                       PARAMETERS(kind, schema, name, ledger->source), error);
}
