#include "hub/status/spoke_load.h"

#include "hub/snapshot/snapshot_scheduler.h"

Pb__LoadProgress *spoke_load_new(const HubSource *source, const HubSpoke *spoke)
{
    const Subscriber *subscriber = hub_subscriber(source, spoke);

    if (!subscriber_is_loading(subscriber) || version_mismatch_since(&spoke->mismatch, 0) != NULL ||
        pauses_contain(source->hub->pauses, ROLE_SPOKE, spoke->config->name)) {
        return NULL;
    }
    Pb__LoadProgress *load = MESSAGE_NEW(load_progress);
    load->spoke = g_strdup(spoke->config->name);
    load->table = g_strdup(subscriber->load.table);
    load->rows = subscriber->load.rows;
    const uint64_t expected = snapshots_expected_rows(source, spoke);
    load->estimated_rows = expected > 0 ? MAX(expected, load->rows) : 0;
    return load;
}
