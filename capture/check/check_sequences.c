#include "capture/check/checks.h"

#include "postgres/definition/sequences.h"
#include "proto/message.h"

static bool check_listed(SourceReport *report, Database *database, Pb__TableSpec *entry, GError **error)
{
    g_autoptr(Pb__Sequences) found =
        sequences_find(database, NULL, 0, &(Pb__Spec){.sequences = &entry, .n_sequences = 1}, error);

    if (found != NULL && found->n_sequences == 0 && entry->name[0] != '\0') {
        finding_remedy(findings_add(report->findings, report->spec->is_copy ? SEVERITY_WARNING : SEVERITY_MISTAKE,
                                    "sequence", entry->place, "the source has no sequence %s.%s", entry->schema,
                                    entry->name),
                       "names are spelled as in SQL, so one with capitals needs double quotes");
    }
    return found != NULL;
}

bool check_source_sequences(SourceReport *report, Database *database, const GPtrArray *tables, GError **error)
{
    Finding *unread = NULL;
    g_autoptr(Pb__Sequences) found =
        sequences_find(database, (Pb__Table *const *)tables->pdata, tables->len, report->spec, error);

    for (size_t i = 0; found != NULL && i < found->n_sequences; i++) {
        if (!found->sequences[i]->is_readable && unread == NULL) {
            unread =
                findings_add(report->findings, SEVERITY_PROBLEM, "sequence", report->dsn->place,
                             "the user may not read some sequences, so their copies on the spokes would fall behind");
            finding_remedy(unread, "have an administrator run:");
        }
        if (!found->sequences[i]->is_readable) {
            g_autofree char *grants = sequence_grants(found->sequences[i], database);
            finding_sql(unread, "%s", grants);
        }
    }
    bool ok = found != NULL;
    for (size_t i = 0; ok && i < report->spec->n_sequences; i++) {
        ok = check_listed(report, database, report->spec->sequences[i], error);
    }
    return ok;
}
