#include "capture/trailhub_schema/upgrade.h"

#include "base/log.h"
#include "capture/event_trigger/install.h"
#include "capture/trailhub_schema/create_schema.sql.h"
#include "capture/trailhub_schema/upgrade_before.sql.h"
#include "capture/trailhub_schema/upgrade_event_trigger.sql.h"
#include "capture/trailhub_schema/upgrade_records.sql.h"
#include "capture/trailhub_schema/upgrade_state.sql.h"
#include "postgres/admin/trailhub_schema.h"

char *upgrade_creation_sql(const char *before, const char *after)
{
    g_autoptr(GString) schema = g_string_new(CREATE_SCHEMA_SQL);

    g_string_replace(schema, "SCHEMA_LOCK_KEY", SCHEMA_LOCK_KEY, 0);
    g_autofree char *creation = trailhub_schema_sealed(schema->str);
    return g_strdup_printf("DO $once$ BEGIN\n"
                           "IF NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = to_regnamespace('trailhub') "
                           "AND relname = 'segments') THEN\n"
                           "EXECUTE $creation$\n%s%s%s$creation$;\nEND IF; END $once$;\n",
                           before, creation, after);
}

char *upgrade_sql(Database *database, GError **error)
{
    enum {
        HAS_TABLES,
        TRIGGER_VERSION,
        OTHER_OWNER
    };
    g_autoptr(PGresult) state = database_query(database, UPGRADE_STATE_SQL, NULL, error);
    g_autofree char *version = event_trigger_install_version();
    g_autoptr(GString) sql = g_string_new(NULL);

    if (state == NULL) {
        return NULL;
    }
    if (result_bool(state, 0, HAS_TABLES)) {
        g_autofree char *creation = upgrade_creation_sql(UPGRADE_BEFORE_SQL, UPGRADE_RECORDS_SQL);
        g_string_append(sql, creation);
    }
    if (!PQgetisnull(state, 0, TRIGGER_VERSION) && strcmp(PQgetvalue(state, 0, TRIGGER_VERSION), version) != 0) {
        g_autofree char *installation = event_trigger_install_sql();
        g_string_append_printf(sql, "%s%s", installation, UPGRADE_EVENT_TRIGGER_SQL);
    }
    if (sql->len > 0 && !PQgetisnull(state, 0, OTHER_OWNER)) {
        error_set(error, ERROR_PROBLEM, "the schema trailhub is from another release, and only %s may upgrade it",
                  PQgetvalue(state, 0, OTHER_OWNER));
        error_hint(error, "run `trailhub prepare` with a dsn for that user");
        return NULL;
    }
    /* The captures of two sources on one database may start together. */
    if (sql->len > 0) {
        g_string_prepend(sql, SCHEMA_LOCK_SQL);
    }
    return g_string_free(g_steal_pointer(&sql), FALSE);
}

bool upgrade_run(const StepRunner *runner, const char *sql, GError **error)
{
    if (sql[0] != '\0' && runner->script == NULL) {
        log_info(runner->who, "upgrades the schema trailhub on the source");
    }
    return step_run(runner, sql, "the schema trailhub", error);
}
