/* Decides what one of Oracle's DDL statements means for the copy: nothing, a truncate, or a wait for the operator. */
#pragma once

#include "ingest/copy/binding.h"

/* Lasts from one try to the next. Starts as zero. */
typedef struct {
    uint64_t statement;  /* a hash of the one that ingest waits on */
    uint64_t definition; /* the definition_hash() of its table when the wait began */
} DdlWait;

/* Fails with ERROR_PROBLEM, and the statement, until the operator has done the same in the copy or `is_skipped`. Sets
 * `*truncated` to the table that the caller must empty, or leaves it NULL. No binding may be in use. */
MUST_CHECK bool copy_ddl_apply(const BindingScope *scope, const FeedEvent *event, uint64_t scn, bool is_skipped,
                               DdlWait *wait, OracleTable **truncated, GError **error);
