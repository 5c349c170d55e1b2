/* The errors and warnings of a check, collected so that one run can report them all. Their text is not escaped, so pass
 * it through text_printable() before it goes to a terminal. Not thread-safe. */
#pragma once

#include "base/error.h"

typedef enum {
    SEVERITY_WARNING,
    SEVERITY_PROBLEM, /* an error outside the configuration: exit status 1 */
    SEVERITY_MISTAKE, /* an error in the configuration: exit status 2 */
} Severity;

typedef struct {
    Severity severity;
    const char *kind; /* a constant word, by which scripts tell findings apart */
    char *place;      /* "file:line" */
    char *message;
    GPtrArray *remedies; /* of text: the hints */
    GPtrArray *sql;      /* of whole statements, which the last remedy introduces */
} Finding;

/* An array that owns its Findings. */
GPtrArray *findings_new(void);

/* These return the new finding, which is borrowed. */
Finding *findings_add(GPtrArray *findings, Severity severity, const char *kind, const char *place, const char *format,
                      ...) G_GNUC_PRINTF(5, 6);
/* The error's hints become remedies. Its message may begin with `place`. */
Finding *findings_add_error(GPtrArray *findings, Severity severity, const char *kind, const char *place,
                            const GError *error);

void finding_remedy(Finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds the semicolon. */
void finding_sql(Finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool findings_have_errors(const GPtrArray *findings);
/* Moves all of `from` to the end of `findings`. */
void findings_take(GPtrArray *findings, GPtrArray *from);
/* Of the findings that have the same place and message, keeps only the first. */
void findings_drop_repeats(GPtrArray *findings);

/* Sets an error with the finding's place, message and remedies. Returns false. */
bool finding_to_error(const Finding *finding, GError **error);
