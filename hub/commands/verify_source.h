/* One source's share of an audit. It waits until the spokes can reach a cut, asks for one snapshot of so many tables
 * for all of them, passes on what they find, and goes on with the next tables. Private to hub/commands/verify.c. */
#pragma once

#include "hub/commands/operator_request.h"

typedef struct SourceVerify SourceVerify;

/* Borrows the petition, over whose link it answers, and the spokes' names. */
SourceVerify *source_verify_new(HubSource *source, OperatorRequest *petition, const GPtrArray *spokes, bool repairs);
/* Withdraws what it has asked of capture and the spokes. */
void source_verify_free(SourceVerify *course);

/* Notes in the petition what is missing, unless the course is over. */
void source_verify_review(SourceVerify *course);
/* Passes over one that it does not wait for. */
void source_verify_take_comparison(SourceVerify *course, const char *spoke, Pb__Comparison *comparison);
