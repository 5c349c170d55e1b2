#include "ingest/check/feed_check.h"

#include "base/clock.h"
#include "base/files.h"
#include "ingest/format/feed_parser.h"
#include "ingest/read/ordering.h"
#include "ingest/transport/transport_open.h"

#include <inttypes.h>

enum {
    MOST_RECORDS = 1000,
    MOST_MS = 2000,
    POLL_MS = 50
};

typedef struct {
    int64_t records;
    bool has_changes;
    bool has_marks;
    bool is_whole; /* the feed has no more records */
} FeedSample;

static bool note_event(void *context, const FeedEvent *event, GError **error G_GNUC_UNUSED)
{
    FeedSample *sample = context;

    sample->has_marks |= event->kind == FEED_BEGIN || event->kind == FEED_END;
    sample->has_changes |= event->kind == FEED_INSERT || event->kind == FEED_UPDATE || event->kind == FEED_DELETE;
    return true;
}

static bool read_sample(Transport *transport, Pb__FeedFormat format, FeedSample *sample, GError **error)
{
    const int64_t deadline_ms = clock_ms() + MOST_MS;
    g_autoptr(FeedParser) parser = feed_parser_new(format);
    bool ok = transport->find_end(transport, error);

    while (ok && !sample->is_whole && sample->records < MOST_RECORDS && clock_ms() < deadline_ms) {
        const FeedRecord *record = NULL;

        ok = transport->next(transport, POLL_MS, &record, error);
        if (ok && record != NULL) {
            sample->records++;
            ok = feed_parser_read(parser, record->value, record->key, note_event, sample, error) ||
                 error_prefix(error, PLACE_FORMAT ": ", PLACE_ARGUMENTS(record->place));
        }
        sample->is_whole = transport->has_reached_end(transport);
    }
    return ok;
}

/* The transport keeps a list of files, which must not be that of the running ingest. */
static bool sample_directory(const ConfigFeed *feed, Latch *latch, FeedSample *sample, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *directory = g_dir_make_tmp("trailhub-check-XXXXXX", &failure);

    if (directory == NULL) {
        return error_adopt(error, ERROR_PROBLEM, &failure);
    }
    const TransportOptions options = {.feed = feed, .who = "check", .directory = directory, .latch = latch};
    Transport *transport = transport_open(&options, error);
    const bool ok = transport != NULL && read_sample(transport, feed->format, sample, error);
    if (transport != NULL) {
        transport->close(transport);
    }
    return directory_remove(directory, ok ? error : NULL) && ok;
}

/* Debezium's marks have a topic of their own, which may be in a later file. The other formats' parsers notice by
 * themselves that marks are missing. */
static void report_no_marks(const FeedSample *sample, const char *place, GPtrArray *findings)
{
    finding_remedy(findings_add(findings, sample->is_whole ? SEVERITY_PROBLEM : SEVERITY_WARNING, "feed", place,
                                "the feed's first records have changes, but no transaction begins or ends in them"),
                   "the feed must have the topic PREFIX.transaction, which the connector writes with "
                   "provide.transaction.metadata=true");
}

/* The error about a Kafka property starts with that property's line. NULL for other errors. */
static char *place_in(const GError *failure, const char *path)
{
    const char *text = failure->message;
    const char *end =
        g_str_has_prefix(text, path) && text[strlen(path)] == ':' ? strstr(text + strlen(path), ": ") : NULL;

    return end != NULL ? g_strndup(text, (gsize)(end - text)) : NULL;
}

FeedReport feed_check_transport(const ConfigFeed *feed, GPtrArray *findings)
{
    g_autofree char *place = g_strdup_printf("%s:%u", feed->path, feed->line);
    g_autoptr(Latch) latch = latch_new();
    g_autoptr(GError) failure = NULL;
    FeedReport report = {feed, transport_check(feed, latch, findings, &failure), -1};
    FeedSample sample = {0};

    if (!report.is_reachable) {
        const bool is_mistake = error_is(failure, ERROR_CONFIG);
        /* Like a topic, a directory may be made only when the feed starts. */
        const bool is_awaited = feed->directory != NULL && !g_file_test(feed->directory, G_FILE_TEST_EXISTS);
        const Severity severity = is_mistake ? SEVERITY_MISTAKE : is_awaited ? SEVERITY_WARNING : SEVERITY_PROBLEM;
        g_autofree char *own_place = place_in(failure, feed->path);

        findings_add_error(findings, severity, is_mistake ? "feed" : "unreachable",
                           own_place != NULL ? own_place : place, failure);
    } else if (feed->directory != NULL) {
        if (!sample_directory(feed, latch, &sample, &failure)) {
            findings_add_error(findings, SEVERITY_PROBLEM, "feed", place, failure);
        } else if (feed->format == PB__FEED_FORMAT__DEBEZIUM && sample.has_changes && !sample.has_marks) {
            report_no_marks(&sample, place, findings);
        }
        report.records = sample.records;
    }
    return report;
}
