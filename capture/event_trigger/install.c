#include "capture/event_trigger/install.h"

#include "capture/event_trigger/before_command.sql.h"
#include "capture/event_trigger/describe_tables.sql.h"
#include "capture/event_trigger/drop_triggers.sql.h"
#include "capture/event_trigger/prepare_new_tables.sql.h"
#include "capture/event_trigger/signed_log.sql.h"
#include "capture/event_trigger/trigger_versions.sql.h"
#include "capture/event_trigger/triggers.sql.h"
#include "postgres/catalog/column_enums.sql.h"
#include "postgres/catalog/columns.sql.h"
#include "postgres/catalog/identity_full_conflicts.sql.h"
#include "postgres/catalog/leaves.sql.h"
#include "postgres/catalog/structures.sql.h"
#include "postgres/catalog/unique_indexes.sql.h"
#include "postgres/definition/column_definitions.sql.h"
#include "postgres/definition/index_definitions.sql.h"
#include "postgres/definition/row_security.sql.h"
#include "postgres/definition/sequences.sql.h"
#include "proto/message.h"

/* The trigger runs the same queries as capture, so both describe a table alike. Each query gets a function of its
 * own, which caches its plan and returns each row as text. */
static void append_queries(GString *sql)
{
    static const char *const queries[][2] = {
        {"columns(oid[])", COLUMNS_SQL},
        {"structures(oid[])", STRUCTURES_SQL},
        {"leaves(oid[], name, oid[])", LEAVES_SQL},
        {"full_obstacles(oid[], name)", IDENTITY_FULL_CONFLICTS_SQL},
        {"unique_indexes(oid[])", UNIQUE_INDEXES_SQL},
        {"column_definitions(oid)", COLUMN_DEFINITIONS_SQL},
        {"index_definitions(oid)", INDEX_DEFINITIONS_SQL},
        {"row_security(oid)", ROW_SECURITY_SQL},
        {"enums(oid[])", COLUMN_ENUMS_SQL},
        {"sequences(oid[], name[], name[])", SEQUENCES_SQL},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(queries); i++) {
        g_string_append_printf(sql,
                               "CREATE FUNCTION trailhub.ddl_%s RETURNS json LANGUAGE plpgsql AS $$\n"
                               "BEGIN RETURN (SELECT json_agg(answer::text) FROM (\n%s) AS answer); END $$;\n",
                               queries[i][0], queries[i][1]);
    }
}

static char *creation_sql(void)
{
    GString *sql = g_string_new(DROP_TRIGGERS_SQL);

    append_queries(sql);
    g_string_append_printf(sql, "%s%s%s%s%s", SIGNED_LOG_SQL, PREPARE_NEW_TABLES_SQL, DESCRIBE_TABLES_SQL,
                           BEFORE_COMMAND_SQL, TRIGGERS_SQL);
    return g_string_free(sql, FALSE);
}

char *event_trigger_install_version(void)
{
    g_autofree char *creation = creation_sql();

    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, creation, -1);
}

char *event_trigger_install_sql(void)
{
    g_autofree char *creation = creation_sql();
    g_autofree char *version = event_trigger_install_version();

    return g_strdup_printf("%sCOMMENT ON FUNCTION trailhub.ddl_trigger() IS '%s';\n", creation, version);
}

bool event_trigger_read_key(Database *database, const EventTriggerState *trigger, Pb__Plan *plan, GError **error)
{
    if (!trigger->has_entries) {
        return true;
    }
    g_autoptr(PGresult) key = database_query(database, "SELECT min(key) FROM trailhub.ddl_key", NULL, error);
    if (key == NULL) {
        return database_hint_grant(database, "SELECT ON trailhub.ddl_key", error);
    }
    message_take_text(&plan->log_key, result_copy(key, 0, 0));
    return true;
}

bool event_trigger_read_state(Database *database, Pb__Plan *plan, GError **error)
{
    EventTriggerState trigger;

    if (!catalog_read_event_trigger(database, plan->publication, &trigger, error)) {
        return false;
    }
    g_autoptr(PGresult) versions = database_query(database, TRIGGER_VERSIONS_SQL, NULL, error);
    plan->log_oid = trigger.has_entries ? trigger.key_oid : 0;
    plan->trigger_may_miss = trigger.has_entries && trigger.may_miss;
    message_take_text(&plan->trigger_versions,
                      versions != NULL && plan->log_oid != 0 ? result_copy(versions, 0, 0) : NULL);
    return versions != NULL && event_trigger_read_key(database, &trigger, plan, error);
}
