#include "hub/commands/seed.h"

#include "base/clock.h"
#include "hub/commands/operator_request.h"
#include "hub/snapshot/snapshot_scheduler.h"

enum {
    MOST_TRIES = 10, /* in a row that bring no table */
    RETRY_MS = 1000
};

typedef struct {
    OperatorRequest request;
    char *spoke;
    TrailSender *sender;
    GHashTable *finished_sources; /* their names */
    GError *failure;

    /* The source that it is at. */
    char *source;
    GPtrArray *missing; /* the labels of the tables that the file lacks */
    unsigned tries;
    int64_t retry_at_ms;

    /* The snapshot that it is at. */
    uint64_t snapshot; /* 0 for none */
    Trail *spool;      /* once its cut has arrived */
    Pb__Plan *plan;    /* of that cut */
} HubSeed;

static HubSeed *find_seed(const HubState *hub, const Connection *conn)
{
    for (const GList *each = hub->requests.head; each != NULL; each = each->next) {
        OperatorRequest *request = each->data;
        if (request->kind == REQUEST_SEED && request->conn == conn) {
            return (HubSeed *)request;
        }
    }
    return NULL;
}

static void forget_snapshot(HubSeed *seed)
{
    if (seed->spool != NULL) {
        trail_discard(seed->spool);
        task_pool_destroy(seed->request.hub->tasks, (GDestroyNotify)trail_unref, g_steal_pointer(&seed->spool));
    }
    g_clear_pointer(&seed->plan, message_free);
    seed->snapshot = 0;
}

static void note_failed_try(HubSeed *seed, const char *cause)
{
    seed->retry_at_ms = clock_ms() + RETRY_MS;
    if (++seed->tries == MOST_TRIES && seed->failure == NULL) {
        error_from_peer(&seed->failure, ERROR_PROBLEM, cause[0] != '\0' ? cause : "the logs say why");
        error_prefix(&seed->failure, "%d snapshots in a row did not bring %s: ", MOST_TRIES,
                     (const char *)seed->missing->pdata[0]);
    }
}

/* Keeps the missing tables that `labels` has, or those that it lacks. */
static void filter_missing(const HubSeed *seed, GHashTable *labels, bool keeps_listed)
{
    for (guint i = seed->missing->len; i-- > 0;) {
        if ((bool)g_hash_table_contains(labels, seed->missing->pdata[i]) != keeps_listed) {
            g_ptr_array_remove_index(seed->missing, i);
        }
    }
}

static void begin_source(HubSeed *seed, const HubSource *source)
{
    const Pb__Plan *plan = source->routing.cut->plan;

    seed->source = g_strdup(source->config->name);
    g_ptr_array_set_size(seed->missing, 0);
    for (size_t i = 0; i < plan->n_tables; i++) {
        g_ptr_array_add(seed->missing, g_strdup(plan->tables[i]->label));
    }
}

/* A table that has left the plan meanwhile, or cannot be replicated, is left out. */
static void drop_unloadable(const HubSeed *seed, const Pb__Plan *plan)
{
    g_autoptr(GHashTable) loadable = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < plan->n_tables; i++) {
        if (plan->tables[i]->problem[0] == '\0') {
            g_hash_table_add(loadable, plan->tables[i]->label);
        }
    }
    filter_missing(seed, loadable, true);
}

static void ask_for_snapshot(HubSeed *seed, HubSource *source)
{
    g_autoptr(Pb__CutRequest) request = MESSAGE_NEW(cut_request);
    Pb__Load *load = MESSAGE_NEW(load);

    load->spoke = g_strdup(seed->spoke);
    load->is_for_seed = true;
    for (guint i = 0; i < MIN(seed->missing->len, TABLES_PER_SNAPSHOT); i++) {
        MESSAGE_APPEND(load, tables, g_strdup(seed->missing->pdata[i]));
    }
    request->purpose = PB__PURPOSE__LOAD;
    MESSAGE_APPEND(request, loads, load);
    seed->snapshot = snapshots_request(source, request);
}

/* Returns whether the file has all that it needs of the source. */
static bool review_source(HubSeed *seed, HubSource *source)
{
    const char *name = source->config->name;
    const Pb__Report *report = source->capture.report;
    const bool is_requested = snapshot_state_is_requested(snapshots_state(source), seed->snapshot);

    if (seed->snapshot != 0 && seed->spool == NULL && !is_requested) {
        forget_snapshot(seed);
        note_failed_try(seed, "");
    }
    if (seed->snapshot != 0) {
        const char *blocker = is_requested && report != NULL ? report->waiting_for : "";
        request_note(&seed->request, "source", name,
                     blocker[0] != '\0' ? "cannot be copied before the end of" : "is being copied", blocker);
        return false;
    }
    /* After a fill of the row store, the spoke would need those tables again. */
    if (!snapshots_can_request(source) || routing_state_lacks_rows(&source->routing) ||
        clock_ms() < seed->retry_at_ms) {
        request_report_pause(&seed->request, ROLE_CAPTURE, name, "waiting");
        request_note(&seed->request, "source", name, "is not ready for a snapshot",
                     report != NULL ? report->error : "");
        return false;
    }
    if (seed->source == NULL) {
        begin_source(seed, source);
    }
    drop_unloadable(seed, source->routing.cut->plan);
    if (seed->missing->len > 0 && seed->failure == NULL) {
        ask_for_snapshot(seed, source);
    }
    return seed->missing->len == 0;
}

/* The source that it is at, or the next. NULL at the end. */
static HubSource *choose_source(HubSeed *seed)
{
    const HubState *hub = seed->request.hub;
    HubSource *present = seed->source != NULL ? hub_state_source(hub, seed->source) : NULL;

    if (present != NULL && seed->missing->len > 0) {
        return present;
    }
    if (seed->source != NULL) {
        forget_snapshot(seed);
        g_hash_table_add(seed->finished_sources, g_steal_pointer(&seed->source));
    }
    for (size_t i = 0; i < hub->source_count; i++) {
        if (hub->sources[i]->has_capture &&
            !g_hash_table_contains(seed->finished_sources, hub->sources[i]->config->name)) {
            return hub->sources[i];
        }
    }
    return NULL;
}

static void review_seed(HubSeed *seed)
{
    HubSource *source = NULL;

    g_string_truncate(seed->request.waiting_for, 0);
    if (seed->failure == NULL && hub_state_spoke(seed->request.hub, seed->spoke) == NULL) {
        error_set(&seed->failure, ERROR_PROBLEM, "a reload has removed the spoke");
    }
    while (seed->failure == NULL && (source = choose_source(seed)) != NULL && review_source(seed, source)) {
    }
    if (seed->failure != NULL || source == NULL) {
        request_finish(&seed->request, seed->failure);
    }
}

void hub_seeds_review(const HubState *hub)
{
    g_autoptr(GList) seeds = requests_of_kind(hub, REQUEST_SEED);

    for (const GList *each = seeds; each != NULL; each = each->next) {
        review_seed(each->data);
    }
}

void hub_seeds_take_cut(const HubSource *source)
{
    g_autoptr(GList) seeds = requests_of_kind(source->hub, REQUEST_SEED);
    const Pb__Cut *cut = source->routing.cut;

    for (const GList *each = seeds; cut->snapshot != 0 && each != NULL; each = each->next) {
        HubSeed *seed = each->data;
        if (seed->snapshot != cut->snapshot || seed->spool != NULL ||
            (seed->spool = snapshots_hand_over_spool(source, seed->spoke, cut->snapshot)) == NULL) {
            continue;
        }
        g_autoptr(Pb__SeedPart) part = MESSAGE_NEW(seed_part);
        part->source = g_strdup(source->config->name);
        part->cut = message_from_position(
            &(Position){.epoch = source->routing.epoch, .sequence = source->routing.cut_sequence});
        part->snapshot = cut->snapshot;
        seed->plan = message_copy(cut->plan);
        CONNECTION_SEND(seed->request.conn, SEED_PART, seed_part, part);
    }
}

static void take_receipt(HubSeed *seed, const Pb__SeedReceipt *receipt)
{
    g_autoptr(GHashTable) finished = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < receipt->n_tables; i++) {
        if (receipt->tables[i] < seed->plan->n_tables) {
            g_hash_table_add(finished, seed->plan->tables[receipt->tables[i]]->label);
        }
    }
    filter_missing(seed, finished, false);
    if (receipt->has_failed && seed->failure == NULL) {
        error_from_peer(&seed->failure, ERROR_PROBLEM, receipt->cause);
    } else if (receipt->n_tables == 0) {
        note_failed_try(seed, receipt->cause);
    } else {
        seed->tries = 0;
    }
    forget_snapshot(seed);
    alarm_wake(seed->request.hub->review);
}

bool hub_seed_uses(const HubState *hub, const Connection *conn)
{
    return find_seed(hub, conn) != NULL;
}

bool hub_seed_take(const HubState *hub, const Connection *conn, const Pb__Frame *frame, GError **error)
{
    HubSeed *seed = find_seed(hub, conn);

    if (frame->body_case != PB__FRAME__BODY_SEED_RECEIPT || seed->spool == NULL) {
        return trail_sender_take(seed->sender, frame, error);
    }
    take_receipt(seed, frame->seed_receipt);
    return true;
}

void hub_seed_pump(const HubState *hub, const Connection *conn)
{
    const HubSeed *seed = find_seed(hub, conn);

    if (seed != NULL) {
        trail_sender_pump(seed->sender);
    }
}

static bool find_spool(void *context, const Pb__Subscribe *wanted, Trail **trail, GError **error)
{
    const HubSeed *seed = context;

    *trail = seed->spool != NULL && wanted->snapshot == seed->snapshot ? trail_ref(seed->spool) : NULL;
    return *trail != NULL || error_set(error, ERROR_RETRY, "the snapshot is gone");
}

static void seed_clear(void *data)
{
    HubSeed *seed = data;
    HubSource *source = seed->source != NULL ? hub_state_source(seed->request.hub, seed->source) : NULL;

    if (source != NULL && seed->snapshot != 0) {
        snapshots_withdraw(source, seed->snapshot);
    }
    trail_sender_free(seed->sender);
    forget_snapshot(seed);
    g_ptr_array_unref(seed->missing);
    g_hash_table_unref(seed->finished_sources);
    g_clear_error(&seed->failure);
    g_free(seed->source);
    g_free(seed->spoke);
}

void hub_seed_start(HubState *hub, Connection *conn, const Pb__SeedRequest *message)
{
    HubSeed *seed = request_new(sizeof(HubSeed), REQUEST_SEED, seed_clear, hub, conn);
    g_autoptr(GPtrArray) known = request_choose_spokes(&seed->request, &message->spoke, 1, &seed->failure);

    seed->spoke = g_strdup(message->spoke);
    seed->sender = trail_sender_new(hub->loop, hub->tasks, conn, "hub", find_spool, seed);
    seed->finished_sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    seed->missing = g_ptr_array_new_with_free_func(g_free);
    if (known != NULL && hub_state_spoke(hub, seed->spoke)->conn != NULL) {
        error_set(&seed->failure, ERROR_PROBLEM, "spoke %s is connected, so it loads over the link", seed->spoke);
        error_hint(&seed->failure, "stop its agent, and start it again once it has imported the file");
    }
}
