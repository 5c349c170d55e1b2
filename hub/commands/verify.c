#include "hub/commands/verify.h"

#include "hub/commands/verify_source.h"

struct HubVerify {
    OperatorRequest petition;
    bool repairs;
    GPtrArray *spokes;  /* their names */
    GPtrArray *courses; /* for each source; NULL unless it has its turn */
};

static HubVerify *first_in_turn(const HubState *hub)
{
    return hub->verifies.head != NULL ? hub->verifies.head->data : NULL;
}

static void begin_turn(HubVerify *audit)
{
    const HubState *hub = audit->petition.hub;

    audit->courses = g_ptr_array_new_with_free_func((GDestroyNotify)source_verify_free);
    for (size_t i = 0; i < hub->source_count; i++) {
        g_ptr_array_add(audit->courses,
                        source_verify_new(&hub->sources[i], &audit->petition, audit->spokes, audit->repairs));
    }
}

static void end_turn(HubVerify *audit)
{
    HubState *hub = audit->petition.hub;

    g_clear_pointer(&audit->courses, g_ptr_array_unref);
    g_queue_remove(&hub->verifies, audit);
    alarm_wake(hub->review);
}

void hub_verifies_review(const HubState *hub)
{
    HubVerify *audit = first_in_turn(hub);

    if (audit == NULL) {
        return;
    }
    if (audit->courses == NULL) {
        begin_turn(audit);
    }
    g_string_truncate(audit->petition.waiting_for, 0);
    for (guint i = 0; i < audit->courses->len; i++) {
        source_verify_review(audit->courses->pdata[i]);
    }
    if (audit->petition.waiting_for->len == 0) {
        request_answer(&audit->petition, NULL);
        end_turn(audit);
    }
}

void hub_verifies_take_comparison(const HubState *hub, const HubSpoke *spoke, Pb__Comparison *comparison)
{
    const HubVerify *audit = first_in_turn(hub);
    const HubSource *source = hub_state_source(hub, comparison->source);

    if (audit != NULL && audit->courses != NULL && source != NULL) {
        source_verify_take_comparison(audit->courses->pdata[source->index], spoke->config->name, comparison);
    }
}

HubVerify *hub_verify_new(HubState *hub, Connection *conn, const Pb__Verify *request)
{
    HubVerify *audit = g_new(HubVerify, 1);
    g_autoptr(GError) failure = NULL;

    *audit = (HubVerify){.repairs = request->repair};
    request_open(&audit->petition, hub, conn, true);
    audit->spokes = request_choose_spokes(&audit->petition, request->spokes, request->n_spokes, &failure);
    if (audit->spokes == NULL) {
        request_answer(&audit->petition, failure);
        return audit;
    }
    g_string_assign(audit->petition.waiting_for, "another verify is under way");
    g_queue_push_tail(&hub->verifies, audit);
    alarm_wake(hub->review);
    return audit;
}

void hub_verify_free(HubVerify *audit)
{
    end_turn(audit);
    request_close(&audit->petition);
    g_clear_pointer(&audit->spokes, g_ptr_array_unref);
    g_free(audit);
}
