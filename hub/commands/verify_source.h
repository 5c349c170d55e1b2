/* One source's part of `verify`. It waits until the spokes are ready, requests one snapshot for all of them, and sends
 * their results to the operator. It repeats that for every TABLES_PER_SNAPSHOT tables. Only verify.c uses it. */
#pragma once

#include "hub/commands/operator_request.h"

typedef struct SourceVerify SourceVerify;

/* What the operator has asked for. */
typedef struct {
    GPtrArray *spokes; /* their names */
    GPtrArray *tables; /* of Pb__TableName; empty for all */
    bool repairs;
} VerifyScope;

/* Borrows the request and the scope. */
SourceVerify *source_verify_new(HubSource *source, OperatorRequest *request, const VerifyScope *scope);
/* Withdraws what it has asked of capture and the spokes. */
void source_verify_free(SourceVerify *verify);

/* Takes the next step. Notes in the request what it waits for, unless it has finished. */
void source_verify_review(SourceVerify *verify);
/* Ignores a comparison that it is not waiting for. */
void source_verify_take_comparison(SourceVerify *verify, const char *spoke, Pb__Comparison *comparison);
