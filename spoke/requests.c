#include "spoke/requests.h"

#include "proto/message.h"

enum {
    MAX_RESYNCS = 1000
};

void spoke_requests_init(SpokeRequests *requests)
{
    *requests = (SpokeRequests){.resyncs = mailbox_new(MAX_RESYNCS, message_free),
                                .policies = mailbox_new(1, message_free),
                                .last_policies = MESSAGE_NEW(policies)};
    discard_commands_init(&requests->discards);
}

void spoke_requests_clear(SpokeRequests *requests)
{
    mailbox_free(requests->resyncs);
    discard_commands_clear(&requests->discards);
    mailbox_free(requests->policies);
    message_free(requests->resync);
    message_free(requests->last_policies);
}

void spoke_requests_forget(SpokeRequests *requests)
{
    requests->is_excused = false;
    discard_commands_forget(&requests->discards);
}

void spoke_requests_add_resync(SpokeRequests *requests, Pb__ResyncTables *resync)
{
    if (!mailbox_try_put(requests->resyncs, resync)) {
        message_clear_texts(&resync->tables, &resync->n_tables);
        mailbox_replace(requests->resyncs, resync);
    }
}

void spoke_requests_set_policies(SpokeRequests *requests, const Pb__Policies *policies)
{
    mailbox_replace(requests->policies, policies != NULL ? message_copy(policies) : MESSAGE_NEW(policies));
}

const Pb__Policies *spoke_requests_policies(SpokeRequests *requests)
{
    Pb__Policies *newer = mailbox_take(requests->policies);

    if (newer != NULL) {
        message_free(requests->last_policies);
        requests->last_policies = newer;
    }
    return requests->last_policies;
}
