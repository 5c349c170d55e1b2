#include "hub/commands/resync.h"

#include "hub/commands/named_tables.h"
#include "plan/table.h"

bool resync_check_pauses(const HubState *hub, const char *spoke, GError **error)
{
    bool ok = pauses_check(hub->pauses, ROLE_SPOKE, spoke, error);

    for (size_t i = 0; ok && i < hub->source_count; i++) {
        ok = pauses_check(hub->pauses, ROLE_CAPTURE, hub->sources[i]->config->name, error);
    }
    return ok || error_prefix(error, "nothing is loaded: ");
}

bool resync_ask(const HubState *hub, Connection *conn, const Pb__Wait *request, uint64_t token, size_t *asked,
                GError **error)
{
    if (!named_tables_check(hub, request->tables, request->n_tables, error)) {
        return false;
    }
    for (size_t i = 0; i < hub->source_count; i++) {
        const Pb__Plan *plan = hub->sources[i]->routing.cut->plan;
        g_autoptr(Pb__ResyncTables) resync = MESSAGE_NEW(resync_tables);
        resync->token = token;
        resync->source = g_strdup(hub->sources[i]->config->name);
        for (size_t k = 0; request->n_tables > 0 && k < plan->n_tables; k++) {
            if (named_tables_include(request->tables, request->n_tables, plan->tables[k])) {
                MESSAGE_APPEND(resync, tables, g_strdup(table_target(plan->tables[k]).label));
            }
        }
        if (request->n_tables == 0 || resync->n_tables > 0) {
            CONNECTION_SEND(conn, RESYNC, resync, resync);
            *asked += 1;
        }
    }
    return true;
}

bool resync_has_failed_table(const HubSource *source, const Subscriber *subscriber)
{
    return subscriber->report_is_current && subscriber->report->state == PB__STATE__STOPPED &&
           subscriber->report->failed_table != NULL && source->routing.cut != NULL;
}

bool resync_would_fix(const HubSource *source, const Subscriber *subscriber)
{
    if (!resync_has_failed_table(source, subscriber)) {
        return false;
    }
    for (size_t i = 0; i < source->routing.cut->plan->n_tables; i++) {
        if (source->routing.cut->plan->tables[i]->oid == subscriber->report->failed_table->oid) {
            return table_version(source->routing.cut->plan->tables[i]) != subscriber->report->failed_table->version;
        }
    }
    return true;
}

void resync_review(const HubSource *source)
{
    for (size_t i = 0; i < source->hub->spoke_count; i++) {
        Subscriber *subscriber = hub_subscriber(source, source->hub->spokes[i]);
        Pb__ResyncTables resync = PB__RESYNC_TABLES__INIT;

        if (resync_would_fix(source, subscriber) && subscriber_mark_failed_table(subscriber)) {
            resync.source = source->config->name;
            resync.tables = &subscriber->report->failed_table->label;
            resync.n_tables = 1;
            CONNECTION_SEND(source->hub->spokes[i]->conn, RESYNC, resync, &resync);
        }
    }
}
