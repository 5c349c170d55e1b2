/* Writes a feed's changes to the copy, in the target's open transaction. */
#pragma once

#include "ingest/copy/change_apply.h"
#include "ingest/copy/copy_ddl.h"
#include "ingest/read/feed_reader.h"

typedef struct CopyWriter CopyWriter;

/* All borrowed until the writer is closed. */
typedef struct {
    Target *target;
    Pb__FeedFormat format;
    const Pb__FeedSettings *settings;
    const Pb__Policies *policies;
    DdlWait *ddl_wait;
} CopyWriterOptions;

/* After a failure of any call, only close it. */
CopyWriter *copy_writer_open(const CopyWriterOptions *options, GError **error);
void copy_writer_close(CopyWriter *writer);

/* Borrows both until copy_writer_end(). */
void copy_writer_begin(CopyWriter *writer, const FeedTransaction *transaction, const TransactionPlan *plan);
MUST_CHECK bool copy_writer_add(CopyWriter *writer, const FeedEvent *event, const FeedPlace *place, GError **error);
MUST_CHECK bool copy_writer_end(CopyWriter *writer, GError **error);
/* After a failure: whether it is sure to be that of the transaction at hand, and whether `trailhub skip` gets past it.
 */
bool copy_writer_failed_alone(const CopyWriter *writer);
bool copy_writer_may_skip(const CopyWriter *writer);

/* Call before a commit. */
MUST_CHECK bool copy_writer_flush(CopyWriter *writer, GError **error);
/* A Pb__TableDiscards for each table with discards, as of the last flush. */
const GPtrArray *copy_writer_discards(const CopyWriter *writer);
/* As discard_retry_run(). */
MUST_CHECK bool copy_writer_retry_discards(CopyWriter *writer, const Pb__AgentRequest *request, Pb__Reply *reply,
                                           GError **error);
