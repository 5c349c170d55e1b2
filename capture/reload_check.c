#include "capture/reload_check.h"

#include "base/log.h"
#include "base/thread.h"
#include "capture/check/source_check.h"
#include "capture/prepare/prepare.h"
#include "net/verdict.h"
#include "plan/spec.h"
#include "plan/spoke_view.h"

enum {
    SHOWN_STATEMENTS = 20,
    SCRIPT_MAX_BYTES = 512 << 10
};

struct ReloadCheck {
    const CaptureContext *capture;
    Connection *conn;
    Pb__Proposal *proposal;
    Latch *latch;
    Thread *thread;
};

static Pb__Assessment *assessment_new(const ReloadCheck *reload_check)
{
    Pb__Assessment *assessment = MESSAGE_NEW(assessment);

    assessment->token = reload_check->proposal->token;
    return assessment;
}

/* Tells of the gravest error, and how many others there are. Returns whether there is none. */
static bool check_findings(const SourceReport *report, bool *lacks_rights, GError **error)
{
    const Finding *gravest = NULL;
    unsigned errors = 0;

    for (guint i = 0; i < report->findings->len; i++) {
        const Finding *finding = report->findings->pdata[i];
        errors += finding->severity != SEVERITY_WARNING;
        gravest = gravest == NULL || finding->severity > gravest->severity ? finding : gravest;
    }
    if (errors == 0) {
        return true;
    }
    *lacks_rights = strcmp(gravest->kind, "grant") == 0;
    finding_to_error(gravest, error);
    for (guint i = 0; i < MIN(gravest->sql->len, SHOWN_STATEMENTS); i++) {
        error_hint(error, "  %s", (const char *)gravest->sql->pdata[i]);
    }
    return (errors > 1 || gravest->sql->len > SHOWN_STATEMENTS) &&
           error_hint(error, "there is more, which `trailhub check` lists");
}

static bool check_set_up(const SourceReport *report, GError **error)
{
    if (source_report_needs_setup(report) || source_report_needs_slot(report)) {
        error_set(error, ERROR_PROBLEM, "its slot or its publication is not as `prepare` leaves it");
        return error_hint(error, "trailhub prepare");
    }
    return true;
}

static void offer_script(const SourceReport *report, Pb__Assessment *assessment, GError **error)
{
    g_autofree char *script = prepare_script(report, NULL);

    if (script != NULL && strlen(script) <= SCRIPT_MAX_BYTES) {
        assessment->sql = g_steal_pointer(&script);
    }
    error_hint(error,
               "or have the tables' owner run the SQL that `trailhub prepare --dry-run` prints; then reload again");
}

static void send_shifts(const ReloadCheck *reload_check, const CheckedTable *table, const Pb__Spec *spec)
{
    g_autoptr(Pb__Assessment) part = assessment_new(reload_check);

    for (size_t i = 0; table->rule_changes != NULL && i < spec->n_spokes; i++) {
        if (table->rule_changes[i].arriving > 0 || table->rule_changes[i].leaving > 0) {
            Pb__RuleChangeCount *shift = MESSAGE_NEW(rule_change_count);
            shift->spoke = g_strdup(spec->spokes[i]->name);
            shift->table = g_strdup(table->table->table->label);
            shift->arriving = table->rule_changes[i].arriving;
            shift->leaving = table->rule_changes[i].leaving;
            MESSAGE_APPEND(part, rule_changes, shift);
        }
    }
    if (part->n_rule_changes > 0) {
        CONNECTION_SEND(reload_check->conn, ASSESSMENT, assessment, part);
    }
}

static bool has_same_key(const Pb__Table *table, const Pb__Table *former)
{
    return table->n_key == former->n_key && table->key_is_loose == former->key_is_loose &&
           (table->n_key == 0 || memcmp(table->key, former->key, table->n_key * sizeof *table->key) == 0);
}

static bool has_same_mapping(const Pb__Table *table, const Pb__Table *former)
{
    g_autofree char *words = table_mapping_words(table);
    g_autofree char *earlier = table_mapping_words(former);

    return strcmp(words, earlier) == 0;
}

/* What the counts do not show. */
static void add_notes(const SourceReport *report, Pb__Assessment *assessment)
{
    g_autoptr(GHashTable) spokes = spokes_by_name(report->spec->spokes, report->spec->n_spokes);
    g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
    const GPtrArray *former = report->former_resolved->tables;

    for (size_t i = 0; i < report->former->n_spokes; i++) {
        const char *name = report->former->spokes[i]->name;
        if (index_in(spokes, name) < 0) {
            MESSAGE_APPEND(assessment, notes, g_strdup_printf("spoke %s keeps its rows, and gets no more", name));
        }
    }
    for (guint i = 0; i < report->tables->len; i++) {
        Pb__Table *table = checked_table(report, i)->table->table;
        g_hash_table_insert(labels, table->label, table);
    }
    for (guint i = 0; i < former->len; i++) {
        const CatalogTable *table = former->pdata[i];
        const Pb__Table *present = g_hash_table_lookup(labels, table->table->label);
        if (present != NULL && !(has_same_key(present, table->table) && has_same_mapping(present, table->table))) {
            MESSAGE_APPEND(assessment, notes,
                           g_strdup_printf("%s is loaded afresh on every spoke, since its %s changes", present->label,
                                           has_same_key(present, table->table) ? "mapping" : "key"));
        }
        if (!table->spec->skip && present == NULL) {
            MESSAGE_APPEND(assessment, notes,
                           g_strdup_printf("%s keeps its rows on the spokes, and gets no more", table->table->label));
        }
    }
}

static bool assess(const ReloadCheck *reload_check, SourceReport *report, Pb__Assessment *assessment, GError **error)
{
    const Pb__Proposal *proposal = reload_check->proposal;
    bool lacks_rights = false;

    report->keeps_unlisted = proposal->step != PB__PROPOSAL__STEP__UNPUBLISH;
    report->former = proposal->former;
    source_check_run(report, reload_check->capture->dsn, COUNT_FOR_ERRORS, reload_check->latch);
    if (!check_findings(report, &lacks_rights, error)) {
        if (lacks_rights && report->resolved != NULL && source_report_has_work(report)) {
            offer_script(report, assessment, error);
        }
        return false;
    }
    if (!check_set_up(report, error)) {
        return false;
    }
    assessment->has_work = source_report_has_work(report);
    if (report->former != NULL) {
        for (guint i = 0; i < report->tables->len; i++) {
            send_shifts(reload_check, checked_table(report, i), report->spec);
        }
        add_notes(report, assessment);
    }
    if (!assessment->has_work || proposal->step < PB__PROPOSAL__STEP__PREPARE) {
        return true;
    }
    log_info(reload_check->capture->who, "prepares the source for the changed file");
    return prepare_run(report, reload_check->capture->dsn, reload_check->latch, error);
}

static bool run(void *context, Latch *latch, GError **error)
{
    const ReloadCheck *reload_check = context;
    SourceReport *report = source_report_new(reload_check->capture->name, reload_check->proposal->spec);
    g_autoptr(Pb__Assessment) assessment = assessment_new(reload_check);
    g_autoptr(GError) failure = NULL;

    assess(reload_check, report, assessment, &failure);
    source_report_free(report);

    const Pb__Verdict verdict = verdict_of(failure);
    assessment->verdict = message_copy(&verdict);
    CONNECTION_SEND(reload_check->conn, ASSESSMENT, assessment, assessment);
    return latch_check(latch, error);
}

ReloadCheck *reload_check_start(const CaptureContext *capture, Connection *conn, const Pb__Proposal *proposal)
{
    ReloadCheck *reload_check = g_new(ReloadCheck, 1);

    *reload_check = (ReloadCheck){capture, connection_ref(conn), message_copy(proposal), latch_new(), NULL};
    reload_check->thread = thread_start("appraisal", run, reload_check, reload_check->latch, NULL);
    return reload_check;
}

static void reload_check_free(void *data)
{
    ReloadCheck *reload_check = data;

    thread_free(reload_check->thread);
    latch_free(reload_check->latch);
    message_free(reload_check->proposal);
    connection_unref(reload_check->conn);
    g_free(reload_check);
}

void reload_check_abandon(ReloadCheck *reload_check, TaskPool *pool)
{
    latch_cancel(reload_check->latch);
    task_pool_destroy(pool, reload_check_free, reload_check);
}
