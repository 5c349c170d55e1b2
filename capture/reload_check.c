#include "capture/reload_check.h"

#include "base/log.h"
#include "base/thread.h"
#include "capture/check/source_check.h"
#include "capture/prepare/prepare.h"
#include "capture/prepare/unprepare.h"
#include "net/replies.h"
#include "plan/capture_config.h"
#include "plan/table.h"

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

/* Fails with the most serious error among the findings, if there is any. */
static bool check_findings(const SourceReport *report, bool *lacks_rights, GError **error)
{
    const Finding *worst = NULL;
    unsigned errors = 0;

    for (guint i = 0; i < report->findings->len; i++) {
        const Finding *finding = report->findings->pdata[i];
        errors += finding->severity != SEVERITY_WARNING;
        worst = worst == NULL || finding->severity > worst->severity ? finding : worst;
    }
    if (errors == 0) {
        return true;
    }
    *lacks_rights = strcmp(worst->kind, "grant") == 0;
    finding_to_error(worst, error);
    for (guint i = 0; i < MIN(worst->sql->len, SHOWN_STATEMENTS); i++) {
        error_hint(error, "  %s", (const char *)worst->sql->pdata[i]);
    }
    return (errors > 1 || worst->sql->len > SHOWN_STATEMENTS) &&
           error_hint(error, "`trailhub check` lists more errors or statements");
}

static void send_move_counts(const ReloadCheck *check, const CheckedTable *table, const Pb__Spec *spec)
{
    g_autoptr(Pb__Assessment) part = MESSAGE_NEW(assessment);

    part->token = check->proposal->token;
    for (size_t i = 0; table->rule_changes != NULL && i < spec->n_spokes; i++) {
        if (table->rule_changes[i].arriving > 0 || table->rule_changes[i].leaving > 0) {
            Pb__RuleChangeCount *count = MESSAGE_NEW(rule_change_count);
            count->spoke = g_strdup(spec->spokes[i]->name);
            count->table = g_strdup(table->table->table->label);
            count->arriving = table->rule_changes[i].arriving;
            count->leaving = table->rule_changes[i].leaving;
            MESSAGE_APPEND(part, rule_changes, count);
        }
    }
    if (part->n_rule_changes > 0) {
        CONNECTION_SEND(check->conn, ASSESSMENT, assessment, part);
    }
}

/* "key" or "mapping" if that has changed, so that the table must be copied again. Otherwise NULL. */
static const char *find_change(const Pb__Table *table, const Pb__Table *former)
{
    g_autofree char *mapping = table_mapping_text(table);
    g_autofree char *former_mapping = table_mapping_text(former);

    if (table->n_key != former->n_key || table->key_is_loose != former->key_is_loose ||
        (table->n_key > 0 && memcmp(table->key, former->key, table->n_key * sizeof *table->key) != 0)) {
        return "key";
    }
    return strcmp(mapping, former_mapping) != 0 ? "mapping" : NULL;
}

/* Describes the effects of the change that the row counts do not show. */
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
        const Pb__Table *current = g_hash_table_lookup(labels, table->table->label);
        const char *change = current != NULL ? find_change(current, table->table) : NULL;
        if (change != NULL) {
            MESSAGE_APPEND(
                assessment, notes,
                g_strdup_printf("%s is copied again to every spoke, because its %s changes", current->label, change));
        }
        if (!table->spec->skip && current == NULL) {
            MESSAGE_APPEND(assessment, notes,
                           g_strdup_printf("%s keeps its rows on the spokes, and gets no more", table->table->label));
        }
    }
}

static bool assess(const ReloadCheck *check, SourceReport *report, Pb__Assessment *assessment, GError **error)
{
    const Pb__Proposal *proposal = check->proposal;
    bool lacks_rights = false;

    report->keeps_unlisted = proposal->step != PB__PROPOSAL__STEP__UNPUBLISH;
    report->former = proposal->former;
    source_check_run(report, COUNT_FOR_ERRORS, check->latch);
    if (!check_findings(report, &lacks_rights, error)) {
        if (lacks_rights && report->resolved != NULL && source_report_has_work(report)) {
            g_autofree char *script = prepare_script(report, NULL);
            if (script != NULL && strlen(script) <= SCRIPT_MAX_BYTES) {
                assessment->sql = g_steal_pointer(&script);
            }
            error_hint(
                error,
                "or have the tables' owner run the SQL that `trailhub prepare --dry-run` prints; then reload again");
        }
        return false;
    }
    if (source_report_needs_setup(report) || source_report_needs_slot(report)) {
        error_set(error, ERROR_PROBLEM, "its slot or its publication is missing, or was altered after `prepare`");
        return error_hint(error, "trailhub prepare");
    }
    assessment->has_work = source_report_has_work(report);
    if (report->former != NULL) {
        for (guint i = 0; i < report->tables->len; i++) {
            send_move_counts(check, checked_table(report, i), report->spec);
        }
        add_notes(report, assessment);
    }
    if (!assessment->has_work || proposal->step < PB__PROPOSAL__STEP__PREPARE) {
        return true;
    }
    log_info(check->capture->who, "prepares the source for the changed configuration");
    return prepare_run(report, check->latch, error);
}

static bool run(void *context, Latch *latch, GError **error)
{
    const ReloadCheck *check = context;
    SourceReport *report = source_report_new(check->capture->name, check->proposal->spec, check->capture->dsn);
    g_autoptr(Pb__Assessment) assessment = MESSAGE_NEW(assessment);
    g_autoptr(GError) failure = NULL;

    assessment->token = check->proposal->token;
    if (check->proposal->step != PB__PROPOSAL__STEP__UNPREPARE) {
        assess(check, report, assessment, &failure);
    } else if (unprepare_removed_source(check->capture->name, check->capture->dsn, latch, &failure)) {
        log_info(check->capture->who, "has dropped its slot, and has unprepared the source");
    }
    source_report_free(report);

    const Pb__Verdict verdict = verdict_of(failure);
    assessment->verdict = message_copy(&verdict);
    CONNECTION_SEND(check->conn, ASSESSMENT, assessment, assessment);
    return latch_check(latch, error);
}

ReloadCheck *reload_check_start(const CaptureContext *capture, Connection *conn, const Pb__Proposal *proposal)
{
    ReloadCheck *check = g_new(ReloadCheck, 1);

    *check = (ReloadCheck){capture, connection_ref(conn), message_copy(proposal), latch_new(), NULL};
    check->thread = thread_start("reload check", run, check, check->latch, NULL);
    return check;
}

static void reload_check_free(void *data)
{
    ReloadCheck *check = data;

    thread_free(check->thread);
    latch_free(check->latch);
    message_free(check->proposal);
    connection_unref(check->conn);
    g_free(check);
}

void reload_check_abandon(ReloadCheck *check, TaskPool *pool)
{
    latch_cancel(check->latch);
    task_pool_destroy(pool, reload_check_free, check);
}

static bool check_is_prepared(const SourceReport *report, GError **error)
{
    if (source_report_is_migration(report) || !source_report_has_work(report)) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "it is not prepared");
    return error_hint(error, "trailhub prepare %s; then reload again", report->source);
}

bool reload_check_new_source(const Config *config, const ConfigSource *source, Latch *latch, GError **error)
{
    g_autoptr(Pb__Spec) spec = spec_from_config(config, source);
    g_autoptr(Dsn) dsn = dsn_resolve(config, &source->dsn, error);
    bool lacks_rights = false;

    if (dsn == NULL) {
        return false;
    }
    SourceReport *report = source_report_new(source->name, spec, dsn);
    source_check_run(report, COUNT_FOR_ERRORS, latch);
    const bool ok = check_findings(report, &lacks_rights, error) && check_is_prepared(report, error);
    source_report_free(report);
    return ok;
}
