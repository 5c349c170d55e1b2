/* The part of a reload that concerns the sources which it adds or removes. */
#pragma once

#include "hub/commands/operator_request.h"

/* Checks the new sources, on a thread, if the hub's process will run their agents. */
typedef struct NewSourcesCheck NewSourcesCheck;

/* NULL if there is nothing to wait for. */
NewSourcesCheck *new_sources_check_start(const HubState *hub, const Config *config);
/* Notes in `request` what is still missing. Fails if a source is not fit. */
MUST_CHECK bool new_sources_check_review(const NewSourcesCheck *check, OperatorRequest *request, GError **error);
/* Does not wait for the thread. */
void new_sources_check_abandon(NewSourcesCheck *check);

/* Call this before the hub uses `config`. Tells the operator what happens to each source that comes or goes, and what
 * is left to do. */
void reload_sources_describe(const OperatorRequest *request, const Config *config, bool is_dry_run);
/* Warns the operator and the log that a source is removed although it is still prepared. */
void reload_sources_warn_of_slot(const OperatorRequest *request, const HubSource *source, const GError *cause);
