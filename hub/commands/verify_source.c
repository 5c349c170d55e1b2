#include "hub/commands/verify_source.h"

#include "base/clock.h"
#include "hub/commands/agent_readiness.h"
#include "hub/commands/named_tables.h"
#include "hub/snapshot/snapshot_scheduler.h"
#include "hub/state/blocked_tables.h"

enum {
    RESUME_GRACE_MS = 60000, /* how long a snapshot that is under way waits for an agent that has left */
    MOST_TRIES = 5,
    MOST_BUSY_TRIES = 3
};

typedef enum {
    PART_PENDING,
    PART_ASKED,
    PART_DONE, /* with the present tables */
    PART_FAILED,
} SpokeVerifyState;

/* One spoke's part in the comparison of one source. */
typedef struct {
    const char *spoke;
    SpokeVerifyState state;
    uint64_t snapshot; /* the last that was requested for it */
    unsigned tries;
    GHashTable *busy_tables; /* the labels of the present tables that are left for another try; NULL for all */
    unsigned busy_tries;
    int64_t seen_ms;
} SpokeVerify;

struct SourceVerify {
    HubSource *source;
    OperatorRequest *request;
    const VerifyScope *scope;
    Pb__Plan *plan;     /* with only the tables to compare; NULL until the first snapshot is requested */
    size_t first_table; /* the present tables, as indexes in the plan */
    size_t end_table;
    uint64_t snapshot; /* the last that was requested */
    SpokeVerify *parts;
    guint part_count;
    GHashTable *retries;
    int64_t seen_ms;
};

static bool is_in_scope(const SourceVerify *verify, const Pb__Table *table)
{
    return named_tables_include((Pb__TableName **)verify->scope->tables->pdata, verify->scope->tables->len, table);
}

/* Whether the operator has named only tables of other sources. */
static bool has_nothing_to_compare(const SourceVerify *verify)
{
    const Pb__Cut *cut = verify->source->routing.cut;
    bool has_nothing = verify->plan == NULL && verify->scope->tables->len > 0 && cut != NULL;

    for (size_t i = 0; has_nothing && i < cut->plan->n_tables; i++) {
        has_nothing = !is_in_scope(verify, cut->plan->tables[i]);
    }
    return has_nothing;
}

/* For a spoke that needs a load: whether it is for a table to compare. A load that is blocked is not waited for. */
static bool needs_load_in_scope(const SourceVerify *verify, const Pb__Report *report)
{
    const Pb__Cut *cut = verify->source->routing.cut;
    g_autoptr(GPtrArray) due =
        blocked_tables_omit(verify->source, BLOCKED_ALL, report->needs_load, report->n_needs_load);

    return cut == NULL || named_tables_include_any((Pb__TableName **)verify->scope->tables->pdata,
                                                   verify->scope->tables->len, cut->plan, due);
}

static bool is_asked_for(const SpokeVerify *part, const Pb__Table *table)
{
    return part->busy_tables == NULL || g_hash_table_contains(part->busy_tables, table->label);
}

static Pb__Plan *copy_plan_in_scope(const SourceVerify *verify)
{
    Pb__Plan plan = *verify->source->routing.cut->plan;
    g_autoptr(GPtrArray) tables = g_ptr_array_new();

    for (size_t i = 0; i < plan.n_tables; i++) {
        if (is_in_scope(verify, plan.tables[i])) {
            g_ptr_array_add(tables, plan.tables[i]);
        }
    }
    plan.tables = (Pb__Table **)tables->pdata;
    plan.n_tables = tables->len;
    return message_copy(&plan);
}

static void set_copy_on_error(Connection *conn, const SourceVerify *verify, bool is_on)
{
    Pb__CopyOnError message = PB__COPY_ON_ERROR__INIT;

    message.source = verify->source->config->name;
    message.holds = is_on;
    CONNECTION_SEND(conn, COPY_ON_ERROR, copy_on_error, &message);
}

/* During a repair, a spoke gets past a change that its target refuses: that table then needs to be copied. */
static void ask_to_retry(const SourceVerify *verify, Connection *conn)
{
    if (verify->scope->repairs && !g_hash_table_contains(verify->retries, conn)) {
        set_copy_on_error(conn, verify, true);
    }
    agent_retries_ask(verify->retries, verify->source->hub, conn);
}

static Pb__Spoke *describe_spoke(const char *name, const Pb__Plan *plan)
{
    for (size_t i = 0; plan != NULL && i < plan->n_spokes; i++) {
        if (strcmp(plan->spokes[i]->name, name) == 0) {
            return message_copy(plan->spokes[i]);
        }
    }
    Pb__Spoke *spoke = MESSAGE_NEW(spoke);
    spoke->name = g_strdup(name);
    return spoke;
}

/* Adds the names, the vars and the rules, and each table that the spoke has not answered for. */
static void complete_result(const SourceVerify *verify, const SpokeVerify *part, Pb__Comparison *comparison)
{
    g_autoptr(GHashTable) answered = g_hash_table_new(g_str_hash, g_str_equal);

    message_take_text(&comparison->source, g_strdup(verify->source->config->name));
    message_free(comparison->spoke);
    comparison->spoke = describe_spoke(part->spoke, verify->plan);
    for (size_t i = 0; i < comparison->n_tables; i++) {
        g_hash_table_insert(answered, comparison->tables[i]->table, comparison->tables[i]);
    }
    for (size_t i = verify->first_table; comparison->problem[0] == '\0' && i < verify->end_table; i++) {
        const Pb__Table *table = verify->plan->tables[i];
        Pb__TableComparison *found = g_hash_table_lookup(answered, table->label);
        if (found == NULL && !is_asked_for(part, table)) {
            continue;
        }
        if (found == NULL) {
            found = MESSAGE_NEW(table_comparison);
            found->table = g_strdup(table->label);
            found->problem = g_strdup(table->problem[0] != '\0' ? table->problem : "it has changed on the source");
            MESSAGE_APPEND(comparison, tables, found);
        }
        message_take_text(&found->rule, g_strdup(table->routing->where));
        message_take_text(&found->otherwise, g_strdup(table->routing->otherwise));
    }
}

/* Gives the cause for each table that was blocked. Takes those out that another try may compare, and returns their
 * labels, or NULL if there are none. */
static GHashTable *take_busy_tables(const SourceVerify *verify, const SpokeVerify *part, Pb__Comparison *comparison)
{
    g_autoptr(GHashTable) blocked = blocked_tables_find(verify->source, BLOCKED_ALL);
    g_autoptr(GHashTable) again = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t kept = 0;

    for (size_t i = 0; i < comparison->n_tables; i++) {
        Pb__TableComparison *table = comparison->tables[i];
        const Pb__BusyTable *busy = g_hash_table_lookup(blocked, table->table);

        if (table->was_busy && part->busy_tries + 1 < MOST_BUSY_TRIES && comparison->problem[0] == '\0') {
            g_hash_table_add(again, g_strdup(table->table));
            message_free(table);
            continue;
        }
        if (table->needs_load && busy != NULL) {
            message_take_text(&table->problem, g_strconcat(table->problem, ", but ", busy->cause, NULL));
        }
        comparison->tables[kept++] = table;
    }
    comparison->n_tables = kept;
    return g_hash_table_size(again) > 0 ? g_steal_pointer(&again) : NULL;
}

static void send_result(const SourceVerify *verify, SpokeVerify *part, Pb__Comparison *comparison)
{
    complete_result(verify, part, comparison);
    g_clear_pointer(&part->busy_tables, g_hash_table_unref);
    part->busy_tables = take_busy_tables(verify, part, comparison);
    part->busy_tries = part->busy_tables != NULL ? part->busy_tries + 1 : 0;
    CONNECTION_SEND(verify->request->conn, COMPARISON, comparison, comparison);
    part->state = comparison->problem[0] != '\0' ? PART_FAILED : part->busy_tables != NULL ? PART_PENDING : PART_DONE;
    part->tries = 0;
}

/* Does nothing while some spoke still waits for the snapshot. */
static void withdraw_request(const SourceVerify *verify)
{
    for (guint i = 0; i < verify->part_count; i++) {
        if (verify->parts[i].state == PART_ASKED) {
            return;
        }
    }
    snapshots_withdraw(verify->source, verify->snapshot);
}

static void give_up(const SourceVerify *verify, SpokeVerify *part, const char *what, const char *cause)
{
    g_autoptr(Pb__Comparison) comparison = MESSAGE_NEW(comparison);

    comparison->problem = g_strconcat(what, cause[0] != '\0' ? ": " : "", cause, NULL);
    send_result(verify, part, comparison);
    snapshots_discard_spools(verify->source, part->spoke, part->snapshot);
    withdraw_request(verify);
}

static void review_asked(const SourceVerify *verify, SpokeVerify *part, const HubSpoke *spoke)
{
    const HubSource *source = verify->source;
    const bool is_requested = snapshot_state_is_requested(snapshots_state(source), part->snapshot);

    if (is_requested || snapshots_is_unapplied(source, spoke, part->snapshot)) {
        const char *blocker = is_requested && source->capture.report != NULL ? source->capture.report->waiting_for : "";
        request_note(verify->request, "spoke", part->spoke,
                     blocker[0] != '\0' ? "cannot be compared before the end of" : "is being compared", blocker);
        return;
    }
    part->state = PART_PENDING;
    if (++part->tries == MOST_TRIES) {
        give_up(verify, part, "the snapshot was interrupted several times; the logs say why", "");
    }
}

/* Gives up at once, because a pause does not end by itself. */
static bool give_up_if_paused(const SourceVerify *verify, SpokeVerify *part)
{
    const Pauses *pauses = verify->source->hub->pauses;
    g_autoptr(GError) pause = NULL;

    /* A snapshot that was taken before capture was paused can still be compared. */
    if (!pauses_check(pauses, ROLE_SPOKE, part->spoke, &pause) ||
        (part->state == PART_PENDING && !pauses_check(pauses, ROLE_CAPTURE, verify->source->config->name, &pause))) {
        give_up(verify, part, pause->message, "");
    }
    return pause != NULL;
}

/* Returns whether the next snapshot must wait for this spoke. */
static bool review_part(const SourceVerify *verify, SpokeVerify *part)
{
    const HubSource *source = verify->source;
    const HubSpoke *spoke = hub_state_spoke(source->hub, part->spoke);

    if (spoke == NULL) {
        give_up(verify, part, "a reload has removed it", "");
        return false;
    }
    if (give_up_if_paused(verify, part)) {
        return false;
    }
    const Pb__Report *report = hub_subscriber(source, spoke)->report;
    const SpokeReadiness readiness = spoke_readiness(source, spoke, source->routing.cut_sequence);
    if (readiness.is_offline) {
        if (clock_ms() - part->seen_ms >= (part->state == PART_ASKED ? RESUME_GRACE_MS : REQUEST_GRACE_MS)) {
            give_up(verify, part, "it is offline", readiness.cause);
            return false;
        }
        request_note(verify->request, "spoke", part->spoke, readiness.activity, readiness.cause);
        return true;
    }
    part->seen_ms = clock_ms();
    /* A repair asks the spoke to retry only when it requests the cut. Otherwise a whole load would come first. */
    if (!verify->scope->repairs || part->snapshot != 0) {
        ask_to_retry(verify, spoke->conn);
    }
    if (agent_retries_failed(verify->retries, spoke->conn, report)) {
        give_up(verify, part, "it has stopped", report->error);
        return false;
    }
    if (part->state == PART_ASKED) {
        review_asked(verify, part, spoke);
    }
    if (part->state != PART_PENDING) {
        return part->state == PART_ASKED;
    }
    const bool needs_load =
        readiness.needs_load && needs_load_in_scope(verify, report) && !(verify->scope->repairs && part->snapshot != 0);
    const bool is_ready = readiness.is_stopped ? verify->scope->repairs : readiness.has_reached && !needs_load;
    if (!is_ready) {
        request_note(verify->request, "spoke", part->spoke, readiness.activity, readiness.cause);
    }
    return !is_ready;
}

static Pb__Load *describe_load(const SourceVerify *verify, const SpokeVerify *part)
{
    Pb__Load *load = MESSAGE_NEW(load);

    load->spoke = g_strdup(part->spoke);
    for (size_t i = verify->first_table; i < verify->end_table; i++) {
        if (verify->plan->tables[i]->problem[0] == '\0' && is_asked_for(part, verify->plan->tables[i])) {
            MESSAGE_APPEND(load, tables, g_strdup(verify->plan->tables[i]->label));
        }
    }
    return load;
}

static void ask_for_snapshot(SourceVerify *verify)
{
    g_autoptr(Pb__CutRequest) request = MESSAGE_NEW(cut_request);

    request->purpose = verify->scope->repairs ? PB__PURPOSE__REPAIR : PB__PURPOSE__VERIFY;
    for (SpokeVerify *part = verify->parts; part < verify->parts + verify->part_count; part++) {
        Pb__Load *load = part->state == PART_PENDING ? describe_load(verify, part) : NULL;

        if (load != NULL && load->n_tables == 0) {
            g_autoptr(Pb__Comparison) nothing = MESSAGE_NEW(comparison);
            send_result(verify, part, nothing);
            message_free(load);
        } else if (load != NULL) {
            MESSAGE_APPEND(request, loads, load);
            ask_to_retry(verify, hub_state_spoke(verify->source->hub, part->spoke)->conn);
        }
    }
    if (request->n_loads > 0) {
        verify->snapshot = snapshots_request(verify->source, request);
    }
    for (SpokeVerify *part = verify->parts; part < verify->parts + verify->part_count; part++) {
        if (part->state == PART_PENDING) {
            part->state = PART_ASKED;
            part->snapshot = verify->snapshot;
        }
    }
    alarm_wake(verify->source->hub->review);
}

static void give_up_all(const SourceVerify *verify, const char *what, const char *cause)
{
    for (guint i = 0; i < verify->part_count; i++) {
        if (verify->parts[i].state != PART_FAILED) {
            give_up(verify, &verify->parts[i], what, cause);
        }
    }
}

/* Returns false if it has given up on the source. */
static bool check_source(SourceVerify *verify)
{
    const HubSource *source = verify->source;
    const char *cause = source->routing.failure != NULL  ? source->routing.failure->message
                        : source->capture.report != NULL ? source->capture.report->error
                                                         : "";

    if (hub_capture_is_streaming(&source->capture) && source->routing.failure == NULL) {
        verify->seen_ms = clock_ms();
        return true;
    }
    request_note(verify->request, "source", source->config->name, "is not being read", cause);
    const bool may_resume = verify->snapshot != 0 && source->capture.report == NULL;
    if (clock_ms() - verify->seen_ms < (may_resume ? RESUME_GRACE_MS : REQUEST_GRACE_MS)) {
        return true;
    }
    give_up_all(verify, "the source is not being read", cause[0] != '\0' ? cause : "its capture is offline");
    return false;
}

/* Returns false if no table or no spoke is left. */
static bool take_next_tables(SourceVerify *verify)
{
    bool goes_on = false;

    if (verify->plan == NULL || verify->end_table == verify->plan->n_tables) {
        return false;
    }
    verify->first_table = verify->end_table;
    verify->end_table = MIN(verify->end_table + TABLES_PER_SNAPSHOT, verify->plan->n_tables);
    for (guint i = 0; i < verify->part_count; i++) {
        goes_on = goes_on || verify->parts[i].state == PART_DONE;
        verify->parts[i].state = verify->parts[i].state == PART_DONE ? PART_PENDING : verify->parts[i].state;
    }
    return goes_on;
}

void source_verify_review(SourceVerify *verify)
{
    const HubSource *source = verify->source;
    bool must_wait = false;
    bool is_wanted = false;
    bool has_failed_before = false;

    if (has_nothing_to_compare(verify)) {
        return;
    }
    for (guint i = 0; i < verify->part_count; i++) {
        SpokeVerify *part = &verify->parts[i];
        if (part->state == PART_FAILED) {
            snapshots_discard_spools(verify->source, part->spoke, part->snapshot);
        }
        must_wait |= part->state <= PART_ASKED && review_part(verify, part);
        is_wanted |= part->state == PART_PENDING;
        has_failed_before |= part->state == PART_PENDING && part->tries > 0;
    }
    if ((!must_wait && !is_wanted && !take_next_tables(verify)) || !check_source(verify)) {
        return;
    }
    request_note(verify->request, "source", source->config->name, "has not taken a snapshot yet", "");
    if (must_wait || !is_wanted || !snapshots_can_request(source) ||
        (has_failed_before && clock_ms() < snapshots_state(source)->retry_at_ms)) {
        return;
    }
    if (verify->plan == NULL) {
        verify->plan = copy_plan_in_scope(verify);
        verify->end_table = MIN(TABLES_PER_SNAPSHOT, verify->plan->n_tables);
    }
    if (message_equal(verify->plan->spec, source->routing.cut->plan->spec)) {
        ask_for_snapshot(verify);
    } else {
        give_up_all(verify, "the configuration was reloaded during the comparison", "");
    }
}

void source_verify_take_comparison(SourceVerify *verify, const char *spoke, Pb__Comparison *comparison)
{
    for (guint i = 0; i < verify->part_count; i++) {
        SpokeVerify *part = &verify->parts[i];
        if (part->state == PART_ASKED && part->snapshot == comparison->snapshot && strcmp(part->spoke, spoke) == 0) {
            send_result(verify, part, comparison);
            alarm_wake(verify->source->hub->review);
            return;
        }
    }
}

SourceVerify *source_verify_new(HubSource *source, OperatorRequest *request, const VerifyScope *scope)
{
    const GPtrArray *spokes = scope->spokes;
    SourceVerify *verify = g_new(SourceVerify, 1);

    *verify = (SourceVerify){source, request, scope, .part_count = spokes->len, .seen_ms = clock_ms()};
    verify->parts = g_new(SpokeVerify, spokes->len);
    verify->retries = agent_retries_new();
    for (guint i = 0; i < spokes->len; i++) {
        verify->parts[i] = (SpokeVerify){spokes->pdata[i], .seen_ms = clock_ms()};
    }
    return verify;
}

void source_verify_free(SourceVerify *verify)
{
    g_autoptr(GList) asked = g_hash_table_get_keys(verify->retries);

    for (const GList *each = asked; verify->scope->repairs && each != NULL; each = each->next) {
        set_copy_on_error(each->data, verify, false);
    }
    for (guint i = 0; i < verify->part_count; i++) {
        snapshots_discard_spools(verify->source, verify->parts[i].spoke, verify->parts[i].snapshot);
        g_clear_pointer(&verify->parts[i].busy_tables, g_hash_table_unref);
    }
    g_hash_table_unref(verify->retries);
    snapshots_withdraw(verify->source, verify->snapshot);
    message_free(verify->plan);
    g_free(verify->parts);
    g_free(verify);
}
