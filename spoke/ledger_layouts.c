/* A composite type that is altered on the target still reads the source's text, but into other attributes. Its layout
 * is compared with its own earlier one, since a load also accepts attributes that are wider than the source's. */
#include "spoke/ledger.h"

#include "base/log.h"
#include "postgres/type_layouts.h"
#include "spoke/restores.h"

enum {
    LABEL,
    TYPE_OID,
    TYPE,
    RECORDED
};

static bool review_type(Ledger *ledger, const PGresult *types, int row, const char *layout, bool *has_changed,
                        GError **error)
{
    const char *label = PQgetvalue(types, row, LABEL);
    const char *type = PQgetvalue(types, row, TYPE);

    if (PQgetisnull(types, row, RECORDED)) {
        return layout == NULL ||
               ledger_execute(ledger,
                              "UPDATE trailhub.tables SET layouts = layouts || jsonb_build_object($2::text, $3::text) "
                              "WHERE label = $1",
                              PARAMETERS(label, type, layout), error);
    }
    if (g_strcmp0(layout, PQgetvalue(types, row, RECORDED)) == 0) {
        return true;
    }
    log_info(ledger->who, "loads %s afresh: the type %s has been altered on the target", label, type);
    *has_changed = true;
    /* Without its shape, a repair cannot stand in for the load. */
    return ledger_execute(ledger, "UPDATE trailhub.tables SET state = 'awaiting', shape = 0 WHERE label = $1",
                          PARAMETERS(label), error);
}

bool ledger_review_layouts(Ledger *ledger, bool *has_changed, GError **error)
{
    g_autoptr(PGresult) types = ledger_query(
        ledger,
        "SELECT DISTINCT label, atttypid, atttypid::regtype::text, layouts ->> atttypid::regtype::text "
        "FROM trailhub.tables JOIN pg_attribute ON attrelid = relation AND attnum > 0 AND atttypid >= 16384 "
        "WHERE source = $1 AND state = 'live'",
        PARAMETERS(ledger->source), error);
    g_autoptr(GArray) oids = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    if (types == NULL) {
        return database_hint_grant(ledger->database, LEDGER_RIGHTS, error);
    }
    for (int row = 0; row < PQntuples(types); row++) {
        const uint32_t oid = (uint32_t)result_integer(types, row, TYPE_OID);
        g_array_append_val(oids, oid);
    }
    g_autoptr(GHashTable) layouts = type_layouts_read(ledger->database, oids, error);
    bool sound = layouts != NULL;
    for (int row = 0; sound && row < PQntuples(types); row++) {
        const char *layout = g_hash_table_lookup(layouts, GUINT_TO_POINTER(g_array_index(oids, uint32_t, row)));
        sound = review_type(ledger, types, row, layout, has_changed, error);
    }
    ledger->layouts_are_due = false;
    return sound && restores_review(ledger, has_changed, error) &&
           ledger_review_dependencies(ledger, has_changed, error);
}
