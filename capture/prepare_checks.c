#include "capture/prepare_checks.h"

#include "capture/prepare_state.sql.h"
#include "capture/rival_publications.sql.h"
#include "postgres/quote.h"

/* One for the stream, and one that a load takes for a moment. */
enum {
    SLOTS_NEEDED = 2
};

enum {
    WAL_LEVEL,
    IN_RECOVERY,
    FREE_SLOTS,
    WAL_SENDERS,
    MAY_CREATE,
    CREATE_GRANT,
    USER,
    HAS_SCHEMA,
    HAS_PUBLICATION,
    PUBLISHES_EVERYTHING,
    HAS_SLOT,
};

static bool check_settings(const PGresult *facts, GError **error)
{
    if (strcmp(PQgetvalue(facts, 0, WAL_LEVEL), "logical") != 0) {
        error_set(error, ERROR_PROBLEM, "wal_level is %s, and must be logical", PQgetvalue(facts, 0, WAL_LEVEL));
        return error_hint(error, "ALTER SYSTEM SET wal_level = logical; then restart PostgreSQL");
    }
    if (result_bool(facts, 0, IN_RECOVERY)) {
        error_set(error, ERROR_PROBLEM, "the server is a standby");
        return error_hint(error, "point the dsn at the primary");
    }
    if (result_integer(facts, 0, FREE_SLOTS) < SLOTS_NEEDED || result_integer(facts, 0, WAL_SENDERS) < SLOTS_NEEDED) {
        const char *setting =
            result_integer(facts, 0, FREE_SLOTS) < SLOTS_NEEDED ? "max_replication_slots" : "max_wal_senders";
        error_set(error, ERROR_PROBLEM, "%s is too low: trailhub needs one for its stream and one while it loads",
                  setting);
        return error_hint(error, "raise %s by %d, and restart PostgreSQL", setting, SLOTS_NEEDED);
    }
    return true;
}

static bool check_replication(const Database *database, const Dsn *dsn, const char *user, GError **error)
{
    /* Managed services grant this right in ways of their own, so the only test is to try. */
    g_autoptr(Database) replication = database_connect(dsn, CONNECT_REPLICATION, "prepare", database->latch, error);
    return replication != NULL ||
           error_hint(error, "if it is the right that is missing: ALTER ROLE %s REPLICATION", user);
}

bool prepare_check_server(Database *database, const Dsn *dsn, const char *slot, SourceState *state, GError **error)
{
    g_autoptr(PGresult) facts = database_query(database, PREPARE_STATE_SQL, PARAMETERS(slot), error);

    if (facts == NULL || !check_settings(facts, error)) {
        return false;
    }
    *state = (SourceState){
        .has_schema = result_bool(facts, 0, HAS_SCHEMA),
        .has_publication = result_bool(facts, 0, HAS_PUBLICATION),
        .publishes_everything = result_bool(facts, 0, PUBLISHES_EVERYTHING),
        .has_slot = result_bool(facts, 0, HAS_SLOT),
        .user = result_copy(facts, 0, USER),
    };
    if (!(state->has_schema && state->has_publication) && !result_bool(facts, 0, MAY_CREATE)) {
        error_set(error, ERROR_PROBLEM, "%s may not create a publication", state->user);
        return error_hint(error, "%s", PQgetvalue(facts, 0, CREATE_GRANT));
    }
    return check_replication(database, dsn, state->user, error);
}

static bool check_leaf(const CatalogLeaf *leaf, const char *user, GError **error)
{
    if (!leaf->is_readable) {
        error_set(error, ERROR_PROBLEM, "%s may not read %s", user, leaf->label);
        return error_hint(error, "GRANT SELECT ON %s TO %s, and USAGE on its schema", leaf->label, user);
    }
    if (leaf->has_row_security) {
        error_set(error, ERROR_PROBLEM, "row security hides rows of %s from %s", leaf->label, user);
        return error_hint(error, "ALTER ROLE %s BYPASSRLS", user);
    }
    if (!leaf->is_owned && (leaf->publication_entry == 0 || !leaf->logging.is_in_place)) {
        error_set(error, ERROR_PROBLEM, "only its owner may publish %s", leaf->label);
        return error_hint(error, "grant the owner's role to %s", user);
    }
    return true;
}

bool prepare_check_tables(const Survey *survey, const SourceState *state, GError **error)
{
    for (guint i = 0; i < survey->tables->len; i++) {
        const CatalogTable *table = survey->tables->pdata[i];
        if (survey->faults[i] != NULL) {
            return error_copy(error, survey->faults[i]);
        }
        for (guint k = 0; k < table->leaves->len; k++) {
            if (!check_leaf(&g_array_index(table->leaves, CatalogLeaf, k), state->user, error)) {
                return error_prefix(error, "%s: ", table->spec->place);
            }
        }
    }
    return true;
}

bool prepare_check_publications(Database *database, const Survey *survey, const char *publication, GError **error)
{
    g_autoptr(GString) altered = array_new();

    for (guint i = 0; i < survey->tables->len; i++) {
        const CatalogTable *table = survey->tables->pdata[i];
        for (guint k = 0; k < table->leaves->len; k++) {
            const CatalogLeaf *leaf = &g_array_index(table->leaves, CatalogLeaf, k);
            if (!leaf->logging.is_in_place && leaf->logging.index == NULL) {
                array_add_number(altered, leaf->leaf->oid);
            }
        }
    }
    g_autoptr(PGresult) rival =
        database_query(database, RIVAL_PUBLICATIONS_SQL, PARAMETERS(altered->str, publication), error);
    if (PQntuples(rival) == 0) {
        return rival != NULL;
    }
    error_set(error, ERROR_PROBLEM,
              "%s needs REPLICA IDENTITY FULL, under which its updates would fail, since the publication %s leaves "
              "some of its columns out",
              PQgetvalue(rival, 0, 0), PQgetvalue(rival, 0, 1));
    return error_hint(error, "publish all its columns there: drop the column list, and from PostgreSQL 18 on set "
                             "publish_generated_columns = stored");
}
