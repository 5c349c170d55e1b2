#include "target/check/target_findings.h"

#include "target/error_hints.h"
#include "target/table_errors.h"

void finding_shared_database(const TargetReport *report, const char *role, const char *name)
{
    finding_remedy(findings_add(report->findings, SEVERITY_MISTAKE, "same_database", report->place,
                                "the dsn leads to the database of %s %s", role, name),
                   OWN_DATABASE_HINT);
}

Finding *finding_mismatch(const TargetReport *report, const GError *mismatch)
{
    return findings_add_error(report->findings, SEVERITY_PROBLEM, "misfit", report->place, mismatch);
}

void finding_remedy_resync(const TargetReport *report, Finding *last, const Pb__Table *table)
{
    g_autofree char *command = resync_command(report->spoke->name, table);

    finding_remedy(last, "and then have the table copied again: %s", command);
}

void finding_other_source(const TargetReport *report, const Pb__Table *table, const char *other, const char *prefix)
{
    g_autoptr(GError) mismatch = NULL;

    table_error_other_source(&mismatch, table->label, other, prefix);
    findings_add_error(report->findings, SEVERITY_PROBLEM, "two_sources", report->place, mismatch);
}

void finding_occupied(const TargetReport *report, const Pb__Table *table)
{
    finding_remedy(findings_add(report->findings, SEVERITY_WARNING, "occupied", report->place,
                                "%s on the target has rows that trailhub did not put there, so the spoke would stop",
                                table->label),
                   "set the spoke's `load: replace` to copy it again, or `load: none` if it already matches the "
                   "source as of `prepare`");
}

void finding_unread(const TargetReport *report, const char *what, const GError *cause)
{
    finding_remedy(findings_add(report->findings, SEVERITY_WARNING, "unread", report->place,
                                "%s on the target was not checked: %s", what, cause->message),
                   "try again later; the spoke checks it too");
}

void finding_no_index(const TargetReport *report, const char *label, const char *scanner, const char *index,
                      const char *table, const char *columns)
{
    Finding *finding = findings_add(report->findings, SEVERITY_WARNING, "no_index", report->place,
                                    "%s on the target has no index on its key, so each %s scans it", label, scanner);

    finding_remedy(finding, "on the target:");
    finding_sql(finding, "CREATE INDEX %sON %s (%s)", index, table, columns);
}

Finding *finding_narrower(const TargetReport *report, const Pb__Table *table, const char *column, const char *own_type,
                          const char *source_type)
{
    return findings_add(report->findings, SEVERITY_WARNING, "stricter", report->place,
                        "the column %s of %s is %s on the target and %s on the source, so a value that does not fit "
                        "would stop the spoke",
                        column, table->label, own_type, source_type);
}

Finding *finding_stricter(const TargetReport *report, const char *label, const char *what)
{
    return findings_add(report->findings, SEVERITY_WARNING, "stricter", report->place,
                        "%s on the target has %s, which the source lacks, so a row that breaks it would stop the spoke",
                        label, what);
}

Finding *finding_unfilled(const TargetReport *report, const TargetTable *table, const char *column)
{
    /* A trigger may fill such a column. */
    return findings_add(report->findings, table->keeps_order ? SEVERITY_WARNING : SEVERITY_PROBLEM, "misfit",
                        report->place, "the column %s of %s is only on the target, and is NOT NULL without a default",
                        column, table->table->label);
}
