#include "hub/commands/verify_source.h"

#include "base/clock.h"
#include "hub/commands/agent_readiness.h"
#include "hub/commands/verify_result.h"
#include "hub/snapshot/snapshot_scheduler.h"

enum {
    TRIES = 5
};

typedef enum {
    PART_PENDING,
    PART_ASKED,
    PART_DONE, /* with the present tables */
    PART_FAILED,
} SpokeVerifyState;

/* One spoke's part in one source's comparison. */
typedef struct {
    const char *spoke;
    SpokeVerifyState state;
    uint64_t snapshot; /* the last that was asked for it */
    unsigned tries;
    int64_t seen_ms;
} SpokeVerify;

struct SourceVerify {
    HubSource *source;
    OperatorRequest *petition;
    bool repairs;
    Pb__Plan *plan; /* NULL until the first snapshot is asked for */
    TableRange range;
    uint64_t snapshot; /* the last that was asked for */
    SpokeVerify *parts;
    guint part_count;
    GHashTable *retries;
    int64_t seen_ms;
};

static void send_excuse(Connection *conn, const SourceVerify *course, bool holds)
{
    Pb__CopyOnError excuse = PB__COPY_ON_ERROR__INIT;

    excuse.source = course->source->config->name;
    excuse.holds = holds;
    CONNECTION_SEND(conn, COPY_ON_ERROR, copy_on_error, &excuse);
}

/* During a repair, a spoke gets past a change that its target refuses: that table then needs to be copied. */
static void ask_to_retry(const SourceVerify *course, Connection *conn)
{
    if (course->repairs && !g_hash_table_contains(course->retries, conn)) {
        send_excuse(conn, course, true);
    }
    agent_retries_ask(course->retries, course->source->hub, conn);
}

static void pass_on(const SourceVerify *course, SpokeVerify *part, Pb__Comparison *comparison)
{
    verify_result_complete(comparison, course->source->config->name, part->spoke, course->plan, course->range);
    CONNECTION_SEND(course->petition->conn, COMPARISON, comparison, comparison);
    part->state = comparison->problem[0] != '\0' ? PART_FAILED : PART_DONE;
    part->tries = 0;
}

/* Unless some spoke still waits for it. */
static void withdraw_request(const SourceVerify *course)
{
    for (guint i = 0; i < course->part_count; i++) {
        if (course->parts[i].state == PART_ASKED) {
            return;
        }
    }
    snapshots_withdraw(course->source, course->snapshot);
}

static void give_up(const SourceVerify *course, SpokeVerify *part, const char *what, const char *cause)
{
    g_autoptr(Pb__Comparison) comparison = MESSAGE_NEW(comparison);

    comparison->problem = g_strconcat(what, cause[0] != '\0' ? ": " : "", cause, NULL);
    pass_on(course, part, comparison);
    snapshots_discard_spools(course->source, part->spoke, part->snapshot);
    withdraw_request(course);
}

static void review_asked(const SourceVerify *course, SpokeVerify *part, const HubSpoke *spoke)
{
    const HubSource *source = course->source;
    const bool is_coming = snapshot_state_is_requested(snapshots_state(source), part->snapshot);

    if (is_coming || snapshots_is_unapplied(source, spoke, part->snapshot)) {
        const char *writer = is_coming && source->capture.report != NULL ? source->capture.report->waiting_for : "";
        request_note(course->petition, "spoke", part->spoke,
                     writer[0] != '\0' ? "cannot be compared before the end of" : "is being compared", writer);
        return;
    }
    part->state = PART_PENDING;
    if (++part->tries == TRIES) {
        give_up(course, part, "the snapshot broke off again and again; the logs say why", "");
    }
}

/* Without any grace, since it will not pass by itself. */
static bool give_up_if_held(const SourceVerify *course, SpokeVerify *part)
{
    const Pauses *holds = course->source->hub->pauses;
    g_autoptr(GError) hold = NULL;

    /* A snapshot that was taken before capture's pause may still be compared. */
    if (!pauses_check(holds, ROLE_SPOKE, part->spoke, &hold) ||
        (part->state == PART_PENDING && !pauses_check(holds, ROLE_CAPTURE, course->source->config->name, &hold))) {
        give_up(course, part, hold->message, "");
    }
    return hold != NULL;
}

/* Returns whether it keeps the next snapshot from being asked for. */
static bool review_part(const SourceVerify *course, SpokeVerify *part)
{
    const HubSource *source = course->source;
    const HubSpoke *spoke = hub_state_spoke(source->hub, part->spoke);

    if (spoke == NULL) {
        give_up(course, part, "a reload has taken it out", "");
        return false;
    }
    if (give_up_if_held(course, part)) {
        return false;
    }
    const Pb__Report *report = spoke->subscribers[source->index].report;
    const SpokeReadiness readiness = spoke_readiness(source, spoke, source->routing.cut_sequence);
    if (readiness.is_offline) {
        if (clock_ms() - part->seen_ms >= REQUEST_GRACE_MS) {
            give_up(course, part, "it is offline", readiness.cause);
            return false;
        }
        request_note(course->petition, "spoke", part->spoke, readiness.activity, readiness.cause);
        return true;
    }
    part->seen_ms = clock_ms();
    /* A repair excuses it only with the cut that it is to reach, or a whole load would come first. */
    if (!course->repairs || part->snapshot != 0) {
        ask_to_retry(course, spoke->conn);
    }
    if (agent_retries_failed(course->retries, spoke->conn, report)) {
        give_up(course, part, "it has stopped", report->error);
        return false;
    }
    if (part->state == PART_ASKED) {
        review_asked(course, part, spoke);
    }
    if (part->state != PART_PENDING) {
        return part->state == PART_ASKED;
    }
    const bool needs_load = readiness.needs_load && !(course->repairs && part->snapshot != 0);
    const bool is_ready = readiness.is_stopped ? course->repairs : readiness.has_reached && !needs_load;
    if (!is_ready) {
        request_note(course->petition, "spoke", part->spoke, readiness.activity, readiness.cause);
    }
    return !is_ready;
}

static void ask_for_snapshot(SourceVerify *course)
{
    g_autoptr(Pb__CutRequest) request = MESSAGE_NEW(cut_request);

    request->purpose = course->repairs ? PB__PURPOSE__REPAIR : PB__PURPOSE__VERIFY;
    for (guint i = 0; i < course->part_count; i++) {
        SpokeVerify *part = &course->parts[i];
        if (part->state != PART_PENDING) {
            continue;
        }
        Pb__Load *load = verify_result_load(part->spoke, course->plan, course->range);
        if (load == NULL) {
            g_autoptr(Pb__Comparison) nothing = MESSAGE_NEW(comparison);
            pass_on(course, part, nothing);
            continue;
        }
        MESSAGE_APPEND(request, loads, load);
        ask_to_retry(course, hub_state_spoke(course->source->hub, part->spoke)->conn);
    }
    if (request->n_loads > 0) {
        course->snapshot = snapshots_request(course->source, request);
    }
    for (guint i = 0; i < course->part_count; i++) {
        if (course->parts[i].state == PART_PENDING) {
            course->parts[i].state = PART_ASKED;
            course->parts[i].snapshot = request->snapshot;
        }
    }
    alarm_wake(course->source->hub->review);
}

static void give_up_all(const SourceVerify *course, const char *what, const char *cause)
{
    for (guint i = 0; i < course->part_count; i++) {
        if (course->parts[i].state != PART_FAILED) {
            give_up(course, &course->parts[i], what, cause);
        }
    }
}

/* Returns false once the course is given up. */
static bool check_source(SourceVerify *course)
{
    const HubSource *source = course->source;
    const char *cause = source->routing.failure != NULL  ? source->routing.failure->message
                        : source->capture.report != NULL ? source->capture.report->error
                                                         : "";

    if (hub_capture_is_streaming(&source->capture) && source->routing.failure == NULL) {
        course->seen_ms = clock_ms();
        return true;
    }
    request_note(course->petition, "source", source->config->name, "is not being read", cause);
    if (clock_ms() - course->seen_ms < REQUEST_GRACE_MS) {
        return true;
    }
    give_up_all(course, "the source is not being read", cause[0] != '\0' ? cause : "its capture is offline");
    return false;
}

/* Makes the next tables the present ones, if there are any. */
static bool advance(SourceVerify *course)
{
    bool goes_on = false;

    if (course->plan == NULL || course->range.end == course->plan->n_tables) {
        return false;
    }
    course->range =
        (TableRange){course->range.end, MIN(course->range.end + TABLES_PER_SNAPSHOT, course->plan->n_tables)};
    for (guint i = 0; i < course->part_count; i++) {
        goes_on = goes_on || course->parts[i].state == PART_DONE;
        course->parts[i].state = course->parts[i].state == PART_DONE ? PART_PENDING : course->parts[i].state;
    }
    return goes_on;
}

void source_verify_review(SourceVerify *course)
{
    const HubSource *source = course->source;
    bool is_held_up = false;
    bool is_wanted = false;
    bool has_failed_before = false;

    for (guint i = 0; i < course->part_count; i++) {
        SpokeVerify *part = &course->parts[i];
        if (part->state == PART_FAILED) {
            snapshots_discard_spools(course->source, part->spoke, part->snapshot);
        }
        is_held_up |= part->state <= PART_ASKED && review_part(course, part);
        is_wanted |= part->state == PART_PENDING;
        has_failed_before |= part->state == PART_PENDING && part->tries > 0;
    }
    if (!is_held_up && !is_wanted && !advance(course)) {
        return;
    }
    if (!check_source(course)) {
        return;
    }
    request_note(course->petition, "source", source->config->name, "has yet to take a snapshot", "");
    if (is_held_up || !is_wanted || !snapshots_can_request(source) ||
        (has_failed_before && clock_ms() < snapshots_state(source)->retry_at_ms)) {
        return;
    }
    if (course->plan == NULL) {
        course->plan = message_copy(source->routing.cut->plan);
        course->range.end = MIN(TABLES_PER_SNAPSHOT, course->plan->n_tables);
    }
    if (message_equal(course->plan->spec, source->routing.cut->plan->spec)) {
        ask_for_snapshot(course);
    } else {
        give_up_all(course, "the file was reloaded during the comparison", "");
    }
}

void source_verify_take_comparison(SourceVerify *course, const char *spoke, Pb__Comparison *comparison)
{
    for (guint i = 0; i < course->part_count; i++) {
        SpokeVerify *part = &course->parts[i];
        if (part->state == PART_ASKED && part->snapshot == comparison->snapshot && strcmp(part->spoke, spoke) == 0) {
            pass_on(course, part, comparison);
            alarm_wake(course->source->hub->review);
            return;
        }
    }
}

SourceVerify *source_verify_new(HubSource *source, OperatorRequest *petition, const GPtrArray *spokes, bool repairs)
{
    SourceVerify *course = g_new(SourceVerify, 1);

    *course = (SourceVerify){source,
                             petition,
                             repairs,
                             .parts = g_new(SpokeVerify, spokes->len),
                             .part_count = spokes->len,
                             .retries = agent_retries_new(),
                             .seen_ms = clock_ms()};
    for (guint i = 0; i < spokes->len; i++) {
        course->parts[i] = (SpokeVerify){spokes->pdata[i], .seen_ms = clock_ms()};
    }
    return course;
}

void source_verify_free(SourceVerify *course)
{
    g_autoptr(GList) asked = g_hash_table_get_keys(course->retries);

    for (const GList *each = asked; course->repairs && each != NULL; each = each->next) {
        send_excuse(each->data, course, false);
    }
    for (guint i = 0; i < course->part_count; i++) {
        snapshots_discard_spools(course->source, course->parts[i].spoke, course->parts[i].snapshot);
    }
    g_hash_table_unref(course->retries);
    snapshots_withdraw(course->source, course->snapshot);
    message_free(course->plan);
    g_free(course->parts);
    g_free(course);
}
