#include "hub/commands/verify.h"

#include "hub/commands/verify_source.h"

typedef struct {
    OperatorRequest request;
    bool repairs;
    GPtrArray *spokes;  /* their names */
    GPtrArray *sources; /* a SourceVerify for each; empty until earlier commands have ended */
} HubVerify;

void hub_verifies_review(const HubState *hub)
{
    HubVerify *verify = requests_oldest(hub, REQUEST_VERIFY);

    if (verify == NULL) {
        return;
    }
    g_string_truncate(verify->request.waiting_for, 0);
    for (size_t i = 0; i < hub->source_count; i++) {
        if (i == verify->sources->len) {
            g_ptr_array_add(verify->sources,
                            source_verify_new(&hub->sources[i], &verify->request, verify->spokes, verify->repairs));
        }
        source_verify_review(verify->sources->pdata[i]);
    }
    if (verify->request.waiting_for->len == 0) {
        request_finish(&verify->request, NULL);
    }
}

void hub_verifies_take_comparison(const HubState *hub, const HubSpoke *spoke, Pb__Comparison *comparison)
{
    const HubVerify *verify = requests_oldest(hub, REQUEST_VERIFY);
    const HubSource *source = hub_state_source(hub, comparison->source);

    if (verify != NULL && source != NULL && source->index < verify->sources->len) {
        source_verify_take_comparison(verify->sources->pdata[source->index], spoke->config->name, comparison);
    }
}

static void verify_clear(void *data)
{
    HubVerify *verify = data;

    g_ptr_array_unref(verify->sources);
    g_clear_pointer(&verify->spokes, g_ptr_array_unref);
}

void hub_verify_start(HubState *hub, Connection *conn, const Pb__Verify *message)
{
    HubVerify *verify = request_new(sizeof(HubVerify), REQUEST_VERIFY, verify_clear, hub, conn);
    g_autoptr(GError) failure = NULL;

    g_string_assign(verify->request.waiting_for, "another verify is running");
    verify->repairs = message->repair;
    verify->sources = g_ptr_array_new_with_free_func((GDestroyNotify)source_verify_free);
    verify->spokes = request_choose_spokes(&verify->request, message->spokes, message->n_spokes, &failure);
    for (size_t i = 0; failure == NULL && i < hub->source_count; i++) {
        if (!hub->sources[i].has_capture) {
            error_set(&failure, ERROR_PROBLEM, "there are no spokes, so there is nothing to compare");
            error_hint(&failure, "trailhub reads only Oracle's feed, so it cannot compare the copy with Oracle");
        }
    }
    if (failure != NULL) {
        request_finish(&verify->request, failure);
    }
}
