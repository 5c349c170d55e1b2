/* Sets a source up: replica identities, the publication, the event trigger, and last the slot. It does only what the
 * source's report has found missing. That report must have no errors. */
#pragma once

#include "capture/check/source_report.h"
#include "capture/common/lock_retry.h"

/* The steps as a psql script, with a transaction for each table. It is empty if there is nothing to do. */
char *prepare_script(const SourceReport *report, GError **error);
MUST_CHECK bool prepare_run(const SourceReport *report, Latch *latch, GError **error);
/* Only prepares those CatalogLeaves, and takes the labels in `surplus` out of the publication. A
 * failure may leave a transaction open. */
MUST_CHECK bool prepare_leaves(const StepRunner *runner, const char *source, const char *publication,
                               const GPtrArray *surplus, const GPtrArray *leaves, GError **error);
