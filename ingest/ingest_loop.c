#include "ingest/ingest_loop.h"

bool ingest_loop_run(const IngestWork *work G_GNUC_UNUSED, GError **error)
{
    return error_set(error, ERROR_PROBLEM, "applying a feed is not built yet");
}

bool ingest_retry_skip(IngestRetry *retry)
{
    retry->skip_hash = retry->retry.is_skippable ? retry->failed_hash : 0;
    return retry->skip_hash != 0;
}
