#include "capture/upgrade.h"

#include "base/log.h"
#include "capture/prepare_schema.sql.h"
#include "capture/steps.h"
#include "capture/upgrade_before.sql.h"
#include "capture/upgrade_records.sql.h"
#include "capture/upgrade_state.sql.h"
#include "capture/upgrade_watch.sql.h"
#include "capture/watch_install.h"
#include "postgres/own_schema.h"

char *upgrade_sql(Database *database, GError **error)
{
    enum {
        HAS_TABLES,
        TRIGGER_VERSION,
        OTHER_OWNER
    };
    g_autoptr(PGresult) state = database_query(database, UPGRADE_STATE_SQL, NULL, error);
    g_autofree char *version = watch_install_version();
    g_autoptr(GString) sql = g_string_new(NULL);

    if (state == NULL) {
        return NULL;
    }
    if (result_bool(state, 0, HAS_TABLES)) {
        g_autofree char *creation = own_schema_sealed(PREPARE_SCHEMA_SQL);
        g_string_append_printf(sql, "%s%s%s", UPGRADE_BEFORE_SQL, creation, UPGRADE_RECORDS_SQL);
    }
    if (!PQgetisnull(state, 0, TRIGGER_VERSION) && strcmp(PQgetvalue(state, 0, TRIGGER_VERSION), version) != 0) {
        g_autofree char *installation = watch_install_sql();
        g_string_append_printf(sql, "%s%s", installation, UPGRADE_WATCH_SQL);
    }
    if (sql->len > 0 && !PQgetisnull(state, 0, OTHER_OWNER)) {
        error_set(error, ERROR_PROBLEM, "the schema trailhub is from another release, and only %s may upgrade it",
                  PQgetvalue(state, 0, OTHER_OWNER));
        error_hint(error, "run `trailhub prepare` with a dsn for that user");
        return NULL;
    }
    return g_string_free(g_steal_pointer(&sql), FALSE);
}

bool upgrade_run(const char *sql, Database *database, const char *who, GError **error)
{
    if (sql[0] == '\0') {
        return true;
    }
    log_info(who, "upgrades the schema trailhub on the source");
    return steps_take_other(sql, "the schema trailhub", database, who, error);
}
