#include "hub/commands/resync.h"

#include "plan/table.h"

bool resync_is_possible(const HubState *hub)
{
    bool possible = true;

    for (size_t i = 0; i < hub->source_count; i++) {
        possible = possible && hub->sources[i].routing.cut != NULL;
    }
    return possible;
}

bool resync_check_pauses(const HubState *hub, const char *spoke, GError **error)
{
    bool ok = pauses_check(hub->pauses, ROLE_SPOKE, spoke, error);

    for (size_t i = 0; ok && i < hub->source_count; i++) {
        ok = pauses_check(hub->pauses, ROLE_CAPTURE, hub->sources[i].config->name, error);
    }
    return ok || error_prefix(error, "nothing is loaded: ");
}

static const Pb__Table *find_table(const HubSource *source, const Pb__TableName *name)
{
    const Pb__Plan *plan = source->routing.cut->plan;

    for (size_t i = 0; i < plan->n_tables; i++) {
        if (strcmp(plan->tables[i]->schema, name->schema) == 0 && strcmp(plan->tables[i]->name, name->name) == 0) {
            return plan->tables[i];
        }
    }
    return NULL;
}

bool resync_ask(const HubState *hub, Connection *conn, const Pb__Wait *request, GError **error)
{
    for (size_t k = 0; k < request->n_tables; k++) {
        const Pb__TableName *name = request->tables[k];
        bool is_known = false;
        for (size_t i = 0; i < hub->source_count; i++) {
            is_known |= find_table(&hub->sources[i], name) != NULL;
        }
        if (!is_known) {
            error_set(error, ERROR_CONFIG, "the table %s.%s is not replicated", name->schema, name->name);
            return error_hint(error, "name tables as the configuration does, or name none to copy all");
        }
    }
    for (size_t i = 0; i < hub->source_count; i++) {
        g_autoptr(Pb__ResyncTables) resync = MESSAGE_NEW(resync_tables);
        resync->source = g_strdup(hub->sources[i].config->name);
        for (size_t k = 0; k < request->n_tables; k++) {
            const Pb__Table *table = find_table(&hub->sources[i], request->tables[k]);
            if (table != NULL) {
                MESSAGE_APPEND(resync, tables, g_strdup(table_target(table).label));
            }
        }
        if (request->n_tables == 0 || resync->n_tables > 0) {
            CONNECTION_SEND(conn, RESYNC, resync, resync);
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
        Subscriber *subscriber = &source->hub->spokes[i]->subscribers[source->index];
        Pb__ResyncTables resync = PB__RESYNC_TABLES__INIT;

        if (resync_would_fix(source, subscriber) && subscriber_mark_failed_table(subscriber)) {
            resync.source = source->config->name;
            resync.tables = &subscriber->report->failed_table->label;
            resync.n_tables = 1;
            CONNECTION_SEND(source->hub->spokes[i]->conn, RESYNC, resync, &resync);
        }
    }
}
