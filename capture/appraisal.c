#include "capture/appraisal.h"

#include "base/log.h"
#include "base/worker.h"
#include "capture/prepare.h"
#include "proto/projection.h"
#include "proto/spec.h"
#include "proto/verdict.h"

enum {
    SHOWN_STATEMENTS = 20,
    SCRIPT_MAX_BYTES = 512 << 10
};

struct Appraisal {
    const CaptureSite *site;
    Link *link;
    Pb__Proposal *proposal;
    Latch *latch;
    Worker *worker;
};

static Pb__Assessment *assessment_new(const Appraisal *appraisal)
{
    Pb__Assessment *assessment = MESSAGE_NEW(assessment);

    assessment->token = appraisal->proposal->token;
    return assessment;
}

/* Tells of the gravest error, and how many others there are. Returns whether there is none. */
static bool check_findings(const Inspection *inspection, bool *lacks_rights, GError **error)
{
    const Finding *gravest = NULL;
    unsigned errors = 0;

    for (guint i = 0; i < inspection->findings->len; i++) {
        const Finding *finding = inspection->findings->pdata[i];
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

static bool check_set_up(const Inspection *inspection, GError **error)
{
    if (inspection_needs_setup(inspection) || inspection_needs_slot(inspection)) {
        error_set(error, ERROR_PROBLEM, "its slot or its publication is not as `prepare` leaves it");
        return error_hint(error, "trailhub prepare");
    }
    return true;
}

static void offer_script(const Inspection *inspection, Pb__Assessment *assessment, GError **error)
{
    g_autofree char *script = prepare_script(inspection, NULL);

    if (script != NULL && strlen(script) <= SCRIPT_MAX_BYTES) {
        assessment->sql = g_steal_pointer(&script);
    }
    error_hint(error,
               "or have the tables' owner run the SQL that `trailhub prepare --dry-run` prints; then reload again");
}

static void send_shifts(const Appraisal *appraisal, const InspectedTable *table, const Pb__Spec *spec)
{
    g_autoptr(Pb__Assessment) part = assessment_new(appraisal);

    for (size_t i = 0; table->shifts != NULL && i < spec->n_spokes; i++) {
        if (table->shifts[i].arriving > 0 || table->shifts[i].leaving > 0) {
            Pb__Shift *shift = MESSAGE_NEW(shift);
            shift->spoke = g_strdup(spec->spokes[i]->name);
            shift->table = g_strdup(table->table->table->label);
            shift->arriving = table->shifts[i].arriving;
            shift->leaving = table->shifts[i].leaving;
            MESSAGE_APPEND(part, shifts, shift);
        }
    }
    if (part->n_shifts > 0) {
        LINK_SEND(appraisal->link, ASSESSMENT, assessment, part);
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
static void add_notes(const Inspection *inspection, Pb__Assessment *assessment)
{
    g_autoptr(GHashTable) spokes = spokes_by_name(inspection->spec->spokes, inspection->spec->n_spokes);
    g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
    const GPtrArray *former = inspection->former_survey->tables;

    for (size_t i = 0; i < inspection->former->n_spokes; i++) {
        const char *name = inspection->former->spokes[i]->name;
        if (index_in(spokes, name) < 0) {
            MESSAGE_APPEND(assessment, notes, g_strdup_printf("spoke %s keeps its rows, and gets no more", name));
        }
    }
    for (guint i = 0; i < inspection->tables->len; i++) {
        Pb__Table *table = inspected_table(inspection, i)->table->table;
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

static bool assess(const Appraisal *appraisal, Inspection *inspection, Pb__Assessment *assessment, GError **error)
{
    const Pb__Proposal *proposal = appraisal->proposal;
    bool lacks_rights = false;

    inspection->keeps_unlisted = proposal->step != PB__PROPOSAL__STEP__TIDY;
    inspection->former = proposal->former;
    inspection_run(inspection, appraisal->site->dsn, COUNT_FOR_ERRORS, appraisal->latch);
    if (!check_findings(inspection, &lacks_rights, error)) {
        if (lacks_rights && inspection->survey != NULL && inspection_has_work(inspection)) {
            offer_script(inspection, assessment, error);
        }
        return false;
    }
    if (!check_set_up(inspection, error)) {
        return false;
    }
    assessment->has_work = inspection_has_work(inspection);
    if (inspection->former != NULL) {
        for (guint i = 0; i < inspection->tables->len; i++) {
            send_shifts(appraisal, inspected_table(inspection, i), inspection->spec);
        }
        add_notes(inspection, assessment);
    }
    if (!assessment->has_work || proposal->step < PB__PROPOSAL__STEP__PREPARE) {
        return true;
    }
    log_info(appraisal->site->who, "prepares the source for the changed file");
    return prepare_run(inspection, appraisal->site->dsn, appraisal->latch, error);
}

static bool run(void *context, Latch *latch, GError **error)
{
    const Appraisal *appraisal = context;
    Inspection *inspection = inspection_new(appraisal->site->name, appraisal->proposal->spec);
    g_autoptr(Pb__Assessment) assessment = assessment_new(appraisal);
    g_autoptr(GError) failure = NULL;

    assess(appraisal, inspection, assessment, &failure);
    inspection_free(inspection);

    const Pb__Verdict verdict = verdict_of(failure);
    assessment->verdict = message_copy(&verdict);
    LINK_SEND(appraisal->link, ASSESSMENT, assessment, assessment);
    return latch_check(latch, error);
}

Appraisal *appraisal_start(const CaptureSite *site, Link *link, const Pb__Proposal *proposal)
{
    Appraisal *appraisal = g_new(Appraisal, 1);

    *appraisal = (Appraisal){site, link_ref(link), message_copy(proposal), latch_new(), NULL};
    appraisal->worker = worker_start("appraisal", run, appraisal, appraisal->latch, NULL);
    return appraisal;
}

static void appraisal_free(void *data)
{
    Appraisal *appraisal = data;

    worker_free(appraisal->worker);
    latch_free(appraisal->latch);
    message_free(appraisal->proposal);
    link_unref(appraisal->link);
    g_free(appraisal);
}

void appraisal_abandon(Appraisal *appraisal, TaskPool *pool)
{
    latch_cancel(appraisal->latch);
    task_pool_destroy(pool, appraisal_free, appraisal);
}
