/* Checks a source against the configuration, for `check`, `prepare` and `reload`. It changes nothing. It makes no other
 * statement wait for as long as a second, and itself waits for a lock for a few seconds at most. */
#pragma once

#include "capture/check/source_report.h"

/* Fills in a new report. Whatever goes wrong becomes a finding. */
void source_check_run(SourceReport *report, CountDepth depth, Latch *latch);
