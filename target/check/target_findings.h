/* The findings of `check` that every driver can have. Those that a function returns still need their remedy. */
#pragma once

#include "base/findings.h"
#include "config/config.h"
#include "target/table.h"

typedef struct {
    const ConfigSpoke *spoke;
    char *place;             /* of its dsn */
    char *database_identity; /* NULL if the database was not reached */
    bool is_checked;         /* if not, a finding says why */
    GPtrArray *findings;
} TargetReport;

/* The spoke's dsn leads to the database of a source or of another spoke, which is the `role`. */
void finding_shared_database(const TargetReport *report, const char *role, const char *name);
/* Something that would make the spoke stop. */
Finding *finding_mismatch(const TargetReport *report, const GError *mismatch);
/* For the last mismatch of a table that has been loaded, and may have lost values. */
void finding_remedy_resync(const TargetReport *report, Finding *last, const Pb__Table *table);
/* `prefix` is the TableStateDriver's `table_prefix`. */
void finding_other_source(const TargetReport *report, const Pb__Table *table, const char *other, const char *prefix);
void finding_occupied(const TargetReport *report, const Pb__Table *table);
void finding_unread(const TargetReport *report, const char *what, const GError *cause);
/* `table` and `columns` are as the target's SQL spells them. `index` is a name and a space, or empty.
 * `scanner` is what takes one scan, such as "batch". */
void finding_no_index(const TargetReport *report, const char *label, const char *scanner, const char *index,
                      const char *table, const char *columns);

/* Introduces the remedy of the next two. */
#define STRICTER_REMEDY "unless there will be none"
Finding *finding_narrower(const TargetReport *report, const Pb__Table *table, const char *column, const char *own_type,
                          const char *source_type);
/* `what` is a constraint that only the target has. */
Finding *finding_stricter(const TargetReport *report, const char *label, const char *what);
/* A column that needs a value, and that only the target has. */
Finding *finding_unfilled(const TargetReport *report, const TargetTable *table, const char *column);
