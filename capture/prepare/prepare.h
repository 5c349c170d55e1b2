/* Sets a source up: replica identities, the publication, and last the slot. Only what an inspection found missing is
 * done, and that inspection must have found no error. */
#pragma once

#include "capture/check/source_report.h"
#include "capture/common/context.h"

/* The steps as a psql script, with a transaction for each table. It is empty if there is nothing to do. */
char *prepare_script(const SourceReport *report, GError **error);
/* Takes the steps, as capture/common/lock_retry.h describes. */
MUST_CHECK bool prepare_run(const SourceReport *report, const Dsn *dsn, Latch *latch, GError **error);

/* Only the steps for those CatalogLeaves, and to unpublish the labels in `surplus`. A failure may leave a transaction
 * open. */
MUST_CHECK bool prepare_leaves(Database *database, const CaptureContext *capture, const char *publication,
                               const GPtrArray *surplus, const GPtrArray *leaves, GError **error);
