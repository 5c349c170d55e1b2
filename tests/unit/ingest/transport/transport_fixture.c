#include "tests/unit/ingest/transport/transport_fixture.h"

#include "base/clock.h"
#include "base/files.h"

#include <inttypes.h>

enum {
    PATIENCE_MS = 60000
};

TransportFixture fixture;
static GString *text;

void fixture_set_up(void)
{
    fixture = (TransportFixture){.root = g_dir_make_tmp("transport-XXXXXX", NULL), .latch = latch_new()};
    fixture.data_directory = g_build_filename(fixture.root, "data", NULL);
    fixture.feed.path = "trailhub.yaml";
    cr_assert(directory_make(fixture.data_directory, NULL));
    text = g_string_new(NULL);
}

void fixture_close(void)
{
    if (fixture.transport != NULL) {
        fixture.transport->close(fixture.transport);
    }
    fixture.transport = NULL;
}

void fixture_tear_down(void)
{
    fixture_close();
    cr_assert(directory_remove(fixture.root, NULL));
    g_free(fixture.root);
    g_free(fixture.data_directory);
    g_free(fixture.feed.directory);
    latch_free(fixture.latch);
    g_bytes_unref(fixture.start);
    g_bytes_unref(fixture.read_to);
    g_string_free(text, TRUE);
}

bool fixture_try_open(GError **error)
{
    const TransportOptions options = {.feed = &fixture.feed,
                                      .who = "ingest erp",
                                      .directory = fixture.data_directory,
                                      .start = fixture.start,
                                      .read_to = fixture.read_to,
                                      .latch = fixture.latch,
                                      .gap = &fixture.gap};

    fixture_close();
    fixture.transport = transport_open(&options, error);
    return fixture.transport != NULL;
}

void fixture_open(void)
{
    GError *error = NULL;

    cr_assert(fixture_try_open(&error), "%s", error->message);
}

void fixture_commit(void)
{
    g_bytes_unref(fixture.start);
    g_clear_pointer(&fixture.read_to, g_bytes_unref);
    fixture.start = fixture.transport->position(fixture.transport);
    cr_assert(fixture.transport->release(fixture.transport, fixture.start, NULL));
}

void fixture_commit_read_to(void)
{
    g_bytes_unref(fixture.read_to);
    fixture.read_to = fixture.transport->read_to(fixture.transport);
}

void fixture_skip_gap(void)
{
    cr_assert_eq(fixture.gap, FEED_GAP_FOUND);
    fixture.gap = FEED_GAP_SKIPPED;
    fixture_open();
    cr_assert_eq(fixture.gap, FEED_GAP_NONE);
}

static void describe(const FeedRecord *record)
{
    g_autofree char *stream = g_path_get_basename(record->place.stream);
    g_autofree char *value = g_strndup((const char *)record->value.at, cursor_left(&record->value));

    g_string_append_printf(text, "%s%s:%" PRIu64 "=%s ", record->was_read ? "*" : "", stream, record->place.number,
                           g_strchomp(value));
}

static bool read_records(unsigned count, bool stops_at_end, GError **error)
{
    Transport *transport = fixture.transport;
    const int64_t deadline_ms = clock_ms() + PATIENCE_MS;

    g_string_truncate(text, 0);
    while (count > 0 && !(stops_at_end && transport->has_reached_end(transport))) {
        const FeedRecord *record = NULL;
        cr_assert_lt(clock_ms(), deadline_ms, "only read \"%s\"", text->str);
        if (!transport->next(transport, PATIENCE_MS, &record, error)) {
            return false;
        }
        if (record != NULL) {
            describe(record);
            count--;
        }
    }
    return true;
}

const char *fixture_read(void)
{
    GError *error = NULL;

    cr_assert(fixture.transport->find_end(fixture.transport, &error) && read_records(UINT_MAX, true, &error), "%s",
              error->message);
    return text->str;
}

const char *fixture_take(unsigned count)
{
    GError *error = NULL;

    cr_assert(read_records(count, false, &error), "%s", error->message);
    return text->str;
}

const char *fixture_assert_stops(ErrorCode code, const char *expected)
{
    g_autoptr(GError) error = NULL;

    cr_assert_not((fixture.transport != NULL || fixture_try_open(&error)) && read_records(UINT_MAX, false, &error));
    cr_assert(strstr(error->message, expected) != NULL, "%s", error->message);
    cr_assert(error_is(error, code), "%s", error->message);
    fixture_close();
    return g_string_assign(text, error->message)->str;
}
