/* The ingest thread's work: applies a feed's transactions to the copy, and reports to the runner. */
#pragma once

#include "base/mailbox.h"
#include "config/config.h"
#include "ingest/copy/copy_ddl.h"
#include "ingest/transport/transport.h"
#include "net/agent_runner.h"
#include "target/apply/retry_state.h"

#include <stdatomic.h>

/* What lasts from one try to the next. The thread's own; starts as zero. */
typedef struct {
    RetryState retry;
    uint64_t failed_hash; /* of the transaction that it has stopped on */
    uint64_t skip_hash;   /* of the one that the operator has skipped */
    DdlWait ddl;
    FeedGap gap;
    uint64_t changes; /* that it has committed */
} IngestRetry;

/* All borrowed. */
typedef struct {
    Runner *runner;
    TargetOptions *target_options;
    const ConfigFeed *feed;
    const Pb__FeedSettings *settings;
    const Pb__Policies *policies;
    const char *directory; /* exists, and is this feed's own under data_dir */
    IngestRetry *retry;
    /* The event loop sets or fills these, and wakes the runner's latch. */
    atomic_uint_least64_t *wait_token; /* see FeedProgress.reached_token */
    Mailbox *discard_retries;          /* of Pb__AgentRequest; answered on the runner's connection */
} IngestWork;

/* One try, as a RunnerWork. Sets the report's `position`, `feed` and `discards`, and `state` to streaming or, while
 * snapshot rows arrive, loading. */
MUST_CHECK bool ingest_loop_run(const IngestWork *work, GError **error);

/* For `trailhub skip`, on the thread, before a try. Returns false unless it has stopped on one transaction, or at a
 * gap. */
bool ingest_retry_skip(IngestRetry *retry);
