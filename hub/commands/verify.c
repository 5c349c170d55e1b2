#include "hub/commands/verify.h"

#include "hub/commands/named_tables.h"
#include "hub/commands/verify_source.h"
#include "plan/table_argument.h"

typedef struct {
    OperatorRequest request;
    VerifyScope scope;
    GHashTable *sources; /* a SourceVerify by HubSource, for those that there were when earlier commands had ended */
} HubVerify;

void hub_verifies_review(const HubState *hub)
{
    HubVerify *verify = requests_oldest(hub, REQUEST_VERIFY);
    g_autoptr(GError) failure = NULL;

    if (verify == NULL) {
        return;
    }
    const GPtrArray *tables = verify->scope.tables;
    if (named_tables_can_check(hub) &&
        !named_tables_check(hub, (Pb__TableName **)tables->pdata, tables->len, &failure)) {
        request_finish(&verify->request, failure);
        return;
    }
    const bool begins = g_hash_table_size(verify->sources) == 0;
    g_string_truncate(verify->request.waiting_for, 0);
    for (size_t i = 0; i < hub->source_count; i++) {
        HubSource *source = hub->sources[i];
        if (begins) {
            g_hash_table_insert(verify->sources, source, source_verify_new(source, &verify->request, &verify->scope));
        }
        if (g_hash_table_contains(verify->sources, source)) {
            source_verify_review(g_hash_table_lookup(verify->sources, source));
        }
    }
    if (verify->request.waiting_for->len == 0) {
        request_finish(&verify->request, NULL);
    }
}

void hub_verifies_take_comparison(const HubState *hub, const HubSpoke *spoke, Pb__Comparison *comparison)
{
    const HubVerify *verify = requests_oldest(hub, REQUEST_VERIFY);
    const HubSource *source = hub_state_source(hub, comparison->source);
    SourceVerify *part = verify != NULL ? g_hash_table_lookup(verify->sources, source) : NULL;

    if (part != NULL) {
        source_verify_take_comparison(part, spoke->config->name, comparison);
    }
}

void hub_verifies_forget_source(const HubSource *source)
{
    const HubVerify *verify = requests_oldest(source->hub, REQUEST_VERIFY);

    if (verify != NULL) {
        g_hash_table_remove(verify->sources, source);
    }
}

static void verify_clear(void *data)
{
    HubVerify *verify = data;

    g_hash_table_unref(verify->sources);
    g_clear_pointer(&verify->scope.spokes, g_ptr_array_unref);
    g_ptr_array_unref(verify->scope.tables);
}

/* A table's name has a dot. So may a spoke's, and then the spoke is meant. */
static bool read_names(HubVerify *verify, const Pb__Verify *message, GError **error)
{
    g_autoptr(GPtrArray) spokes = g_ptr_array_new();

    for (size_t i = 0; i < message->n_names; i++) {
        char *name = message->names[i];
        if (strchr(name, '.') == NULL || hub_state_spoke(verify->request.hub, name) != NULL) {
            g_ptr_array_add(spokes, name);
            continue;
        }
        Pb__TableName *table = table_name_from_argument(name, error);
        if (table == NULL) {
            return false;
        }
        g_ptr_array_add(verify->scope.tables, table);
    }
    verify->scope.spokes = request_choose_spokes(&verify->request, (char **)spokes->pdata, spokes->len, error);
    return verify->scope.spokes != NULL || error_hint(error, "to name a table, write it with its schema");
}

void hub_verify_start(HubState *hub, Connection *conn, const Pb__Verify *message)
{
    HubVerify *verify = request_new(sizeof(HubVerify), REQUEST_VERIFY, verify_clear, hub, conn);
    g_autoptr(GError) failure = NULL;

    g_string_assign(verify->request.waiting_for, "another verify is running");
    verify->scope = (VerifyScope){.tables = g_ptr_array_new_with_free_func(message_free), .repairs = message->repair};
    verify->sources = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)source_verify_free);
    read_names(verify, message, &failure);
    for (size_t i = 0; failure == NULL && i < hub->source_count; i++) {
        if (!hub->sources[i]->has_capture) {
            error_set(&failure, ERROR_PROBLEM, "there are no spokes, so there is nothing to compare");
            error_hint(&failure, "trailhub reads only Oracle's feed, so it cannot compare the copy with Oracle");
        }
    }
    if (failure != NULL) {
        request_finish(&verify->request, failure);
    }
}
