#include "hub/pair/pair_records.h"

#include "base/log.h"
#include "certs/cert_records.h"
#include "certs/record_merge.h"
#include "net/node.h"

struct PairRecords {
    HubState *hub;
    GHashTable *sent; /* from a node's label to its Pb__NodeRecord */
    char *stamp;
};

PairRecords *pair_records_new(HubState *hub)
{
    PairRecords *records = g_new(PairRecords, 1);

    *records = (PairRecords){hub, .sent = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, message_free)};
    return records;
}

void pair_records_free(PairRecords *records)
{
    g_hash_table_unref(records->sent);
    g_free(records->stamp);
    g_free(records);
}

void pair_records_forget_sent(PairRecords *records)
{
    g_hash_table_remove_all(records->sent);
}

bool pair_records_are_touched(const PairRecords *records)
{
    g_autofree char *stamp = record_merge_stamp(records->hub->start_config->data_dir);

    return g_strcmp0(stamp, records->stamp) != 0;
}

static Pb__NodeRecord *read_record(const HubState *hub, const Identity *identity)
{
    const Pause pause = pauses_get(hub->pauses, identity);
    Pb__NodeRecord *record = MESSAGE_NEW(node_record);

    record->node = identity_label(identity);
    record->is_paused = pause.is_paused;
    record->pause_version = pause.version;
    record_merge_read(hub->start_config->data_dir, identity, record);
    record->is_retired = record->is_retired && !node_check_configured(hub->config, identity, NULL);
    return record;
}

void pair_records_add_changed(PairRecords *records, Pb__PairMessage *message)
{
    const char *data_dir = records->hub->start_config->data_dir;

    g_free(records->stamp);
    records->stamp = record_merge_stamp(data_dir);
    g_autoptr(GArray) nodes = cert_records_nodes(data_dir);
    g_autoptr(GArray) paused = pauses_agents(records->hub->pauses);
    g_array_append_vals(nodes, paused->data, paused->len);

    for (guint i = 0; i < nodes->len; i++) {
        Pb__NodeRecord *record = read_record(records->hub, &g_array_index(nodes, Identity, i));
        const Pb__NodeRecord *sent = g_hash_table_lookup(records->sent, record->node);
        if (sent == NULL || !message_equal(sent, record)) {
            MESSAGE_APPEND(message, records, (Pb__NodeRecord *)message_copy(record));
        }
        g_hash_table_replace(records->sent, record->node, record);
    }
}

static bool log_news(const Identity *identity, const Pb__NodeRecord *before, const Pb__NodeRecord *after)
{
    g_autofree char *who = identity_words(identity);

    if (after->revoked != before->revoked) {
        log_info("hub", "has revoked the certificates of %s, as the other hub has", who);
    }
    if (after->is_paused != before->is_paused) {
        log_info("hub", "has %s %s, as the other hub has", after->is_paused ? "paused" : "resumed", who);
    }
    return after->revoked != before->revoked || after->pause_version != before->pause_version ||
           strcmp(after->issued, before->issued) != 0;
}

static bool take_record(const HubState *hub, Pb__NodeRecord theirs, bool *has_news, GError **error)
{
    Identity identity;

    if (!identity_parse_label(theirs.node, &identity)) {
        return error_set(error, ERROR_PROBLEM, "a record names no node");
    }
    /* The hub's own certificate cannot be revoked, and each hub renews it by itself. */
    if (identity.role == ROLE_HUB) {
        return true;
    }
    g_autoptr(Pb__NodeRecord) before = read_record(hub, &identity);
    theirs.is_retired = theirs.is_retired && !node_check_configured(hub->config, &identity, NULL);
    const bool ok = record_merge(hub->start_config->data_dir, &identity, &theirs, hub->other.goes_first, error) &&
                    pauses_merge(hub->pauses, &identity, (Pause){theirs.is_paused, theirs.pause_version}, error);
    g_autoptr(Pb__NodeRecord) after = read_record(hub, &identity);

    if (log_news(&identity, before, after)) {
        hub_certs_forget_seen(hub->certs, &identity);
        *has_news = true;
    }
    return ok;
}

bool pair_records_take(PairRecords *records, const Pb__PairMessage *message, bool *has_news, GError **error)
{
    GError *first = NULL;

    for (size_t i = 0; i < message->n_records; i++) {
        g_autoptr(GError) failure = NULL;
        if (!take_record(records->hub, *message->records[i], has_news, &failure) && first == NULL) {
            first = g_steal_pointer(&failure);
        }
    }
    return first == NULL || error_pass(error, &first);
}
