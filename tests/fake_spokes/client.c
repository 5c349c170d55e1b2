#include "tests/fake_spokes/client.h"

#include "base/clock.h"
#include "net/agent_runner.h"
#include "net/dialer.h"
#include "plan/partial_cut.h"
#include "tests/fake_spokes/replica.h"
#include "trail/receiver.h"

enum {
    LINGER_MS = 1000
};

struct Client {
    const char *name;
    const char *source;
    Dialer *dialer;
    Runner *runner;

    /* The runner's. */
    ZSTD_DCtx *decompressor;
    Replica *replica; /* NULL until it is loaded */
    Pb__Cut *cut;     /* the last */
    Position position;
    bool is_skipping; /* it has the present transaction already */
};

typedef struct {
    Replica *replica;
    Pb__SnapshotEnd *end;
} Load;

/* `cut` is NULL unless one has just come. */
static void report(const Client *client, const Pb__Cut *cut)
{
    Pb__Report *report = runner_edit(client->runner);

    if (cut != NULL) {
        message_clear_texts(&report->needs_load, &report->n_needs_load);
        for (size_t i = 0; client->replica == NULL && i < cut->plan->n_tables; i++) {
            MESSAGE_APPEND(report, needs_load, g_strdup(cut->plan->tables[i]->label));
        }
    }
    report->has_target_state = true;
    report->state = client->replica != NULL ? PB__STATE__STREAMING : PB__STATE__LOADING;
    position_to_message(&client->position, report->position);
    runner_publish(client->runner);
}

static bool load_record(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    Load *load = context;

    if (record->kind != RECORD_SNAPSHOT_END) {
        return replica_apply(load->replica, record, error);
    }
    load->end = record_read_message(record, &pb__snapshot_end__descriptor, error);
    return load->end != NULL;
}

/* Skips an interrupted snapshot, as a spoke does, and so asks for another. */
static void take_snapshot(Client *client, Connection *conn, const Pb__Cut *cut)
{
    g_autoptr(TrailReceiver) receiver = trail_receiver_open_snapshot(conn, runner_latch(client->runner), client->source,
                                                                     cut->snapshot, &(SnapshotPlace){0});
    Load load = {replica_new(cut), NULL};
    const Block *block = NULL;

    for (bool sound = true; sound && load.end == NULL;) {
        sound = trail_receiver_next(receiver, WAIT_FOREVER, &block, NULL) &&
                block_visit(block, client->decompressor, load_record, &load, NULL);
    }
    if (load.end != NULL && load.end->outcome == PB__SNAPSHOT_END__OUTCOME__COMPLETE) {
        client->replica = g_steal_pointer(&load.replica);
    }
    g_clear_pointer(&load.replica, replica_free);
    message_free(load.end);
}

static bool take_cut(Client *client, Connection *conn, const Block *block, GError **error)
{
    if (!cut_advance(&client->cut, block_cut(block, error), error)) {
        return false;
    }
    const Pb__Cut *cut = client->cut;
    if (block->head.through.sequence > client->position.sequence) {
        if (cut->snapshot != 0 && client->replica == NULL) {
            take_snapshot(client, conn, cut);
        }
        client->position = block->head.through;
    }
    report(client, cut);
    return true;
}

static bool take_record(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    Client *client = context;
    Position begun = client->position;

    if (record->kind != RECORD_BEGIN) {
        return client->is_skipping || client->replica == NULL || replica_apply(client->replica, record, error);
    }
    const bool is_read = record_read_begin(record, &begun, error);
    client->is_skipping = begun.sequence <= client->position.sequence;
    return is_read;
}

static bool take_part(Client *client, const GString *part, GError **error)
{
    Cursor bytes = cursor_over(part->str, part->len);
    Block block;
    bool found = false;

    return block_parse(&bytes, &block, &found, error) &&
           block_visit(&block, client->decompressor, take_record, client, error);
}

static void part_free(void *part)
{
    g_string_free(part, TRUE);
}

/* Holds the `parts` of a transaction back until it is whole, since nothing can be rolled back. */
static bool take_changes(Client *client, const Block *block, GPtrArray *parts, GError **error)
{
    g_ptr_array_add(parts, g_string_new_len((const char *)block->whole.at, (gssize)cursor_left(&block->whole)));
    if (block->head.open) {
        return true;
    }
    for (guint i = 0; i < parts->len; i++) {
        if (!take_part(client, parts->pdata[i], error)) {
            return false;
        }
    }
    g_ptr_array_set_size(parts, 0);
    if (block->head.through.sequence > client->position.sequence) {
        client->position = block->head.through;
    }
    return true;
}

static bool take_block(Client *client, Connection *conn, const Block *block, GPtrArray *parts, GError **error)
{
    if (client->replica != NULL &&
        (block->head.through.epoch != client->position.epoch || block->head.after > client->position.sequence)) {
        return error_set(error, ERROR_PROBLEM, "the trail has a gap");
    }
    return block->head.is_cut ? take_cut(client, conn, block, error) : take_changes(client, block, parts, error);
}

static bool follow(void *context, Runner *runner, GError **error)
{
    Client *client = context;
    g_autoptr(Connection) conn = NULL;
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(part_free);
    const Block *block = NULL;
    int64_t reported_ms = 0;

    while ((conn = runner_connection(runner)) == NULL) {
        if (!latch_wait(runner_latch(runner), WAIT_FOREVER, error)) {
            return false;
        }
    }
    g_autoptr(TrailReceiver) receiver =
        trail_receiver_open(conn, runner_latch(runner), client->source, &client->position);
    while (trail_receiver_next(receiver, block != NULL ? 0 : WAIT_FOREVER, &block, error)) {
        if (block != NULL && !take_block(client, conn, block, parts, error)) {
            return false;
        }
        /* Where a spoke would commit. */
        if (block == NULL || clock_ms() - reported_ms >= LINGER_MS) {
            reported_ms = clock_ms();
            report(client, NULL);
            trail_receiver_acknowledge(receiver, &client->position);
            runner_recovered(runner);
        }
    }
    return false;
}

static void on_opened(void *context G_GNUC_UNUSED, Connection *conn G_GNUC_UNUSED)
{
}

static bool on_received(void *context, Connection *conn, Pb__Frame *frame, GError **error)
{
    const Client *client = context;

    switch (frame->body_case) {
    case PB__FRAME__BODY_WELCOME:
        runner_set_connection(client->runner, conn);
        return true;
    case PB__FRAME__BODY_RETRY:
        runner_retry(client->runner, frame->retry->token);
        return true;
    default:
        return connection_unexpected(frame, error);
    }
}

static void on_closed(void *context, Connection *conn G_GNUC_UNUSED, const GError *cause G_GNUC_UNUSED)
{
    const Client *client = context;

    runner_set_connection(client->runner, NULL);
    runner_restart(client->runner);
}

Client *client_start(Loop *loop, const Config *config, const char *name)
{
    static const ConnectionHandlers handlers = {.opened = on_opened, .received = on_received, .closed = on_closed};
    const Identity identity = identity_of(ROLE_SPOKE, name);
    const ConfigSource *source = config->sources->pdata[0];
    Client *client = g_new(Client, 1);

    *client = (Client){.name = name, .source = source->name, .decompressor = ZSTD_createDCtx()};
    client->runner = runner_start(name, source->name, false, follow, client);
    client->dialer = dialer_new(loop, config, &config->hubs.addresses[0], &identity, &handlers, client);
    return client;
}

void client_finish(Client *client)
{
    runner_free(client->runner);
    dialer_free(client->dialer);
    if (client->replica != NULL) {
        replica_print(client->replica, client->name);
        replica_free(client->replica);
    }
    message_free(client->cut);
    ZSTD_freeDCtx(client->decompressor);
    g_free(client);
}
