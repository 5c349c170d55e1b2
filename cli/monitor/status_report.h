/* The report of `status`. No I/O. */
#pragma once

#include "cli/common/json.h"
#include "proto/protocol.pb-c.h"

/* What --json prints. With `for_text` it has three more members, which status_as_text() needs: `summary`, `capture` in
 * each source, and `rank` in each source of a spoke. */
json_t *status_as_json(const Pb__Status *status, bool for_text);
/* Fits a screen or two. If there are many spokes or notices, it shows the worst and counts the others. */
char *status_as_text(const json_t *report);

/* An array of the source's tables that have rows which go to no spoke. */
json_t *status_unrouted_json(const Pb__AgentStatus *source);
/* True if no role needs help. */
bool status_is_healthy(const Pb__Status *status);
