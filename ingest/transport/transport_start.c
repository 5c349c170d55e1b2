#include "ingest/transport/transport_start.h"

#include "base/log.h"

static bool belongs_to(const Pb__TransportPosition *position, const ConfigFeed *feed)
{
    switch (position->transport_case) {
    case PB__TRANSPORT_POSITION__TRANSPORT_DIRECTORY:
        return feed->directory != NULL && position->directory->path.len == strlen(feed->directory) &&
               memcmp(position->directory->path.data, feed->directory, strlen(feed->directory)) == 0;
    case PB__TRANSPORT_POSITION__TRANSPORT_KAFKA:
        return feed->kafka != NULL;
    case PB__TRANSPORT_POSITION__TRANSPORT_OLR:
        return feed->address.host != NULL;
    default:
        return false;
    }
}

static bool read_position(GBytes *bytes, const ConfigFeed *feed, Pb__TransportPosition **position, GError **error)
{
    if (bytes == NULL) {
        return true;
    }
    *position = message_unpack(&pb__transport_position__descriptor, g_bytes_get_data(bytes, NULL),
                               g_bytes_get_size(bytes), error);
    if (*position == NULL) {
        return error_prefix(error, "cannot read the feed's position that is stored in the copy: ");
    }
    if (!belongs_to(*position, feed)) {
        g_clear_pointer(position, message_free);
    }
    return true;
}

bool transport_start_read(const TransportOptions *options, TransportStart *start, GError **error)
{
    if (!read_position(options->start, options->feed, &start->start, error) ||
        !read_position(options->read_to, options->feed, &start->read_to, error)) {
        return false;
    }
    if (options->start != NULL && start->start == NULL) {
        log_info(options->who, "the feed came from another place before, so it is read from its beginning; "
                               "transactions that the copy already has are dropped");
    }
    return true;
}

void transport_start_clear(TransportStart *start)
{
    g_clear_pointer(&start->start, message_free);
    g_clear_pointer(&start->read_to, message_free);
}

bool transport_skips_gap(const TransportOptions *options, GError **error)
{
    if (options->gap == NULL) {
        return false;
    }
    if (*options->gap != FEED_GAP_SKIPPED) {
        *options->gap = FEED_GAP_FOUND;
        return false;
    }
    g_auto(GStrv) lines = error_split((*error)->message);
    log_info(options->who, "skipped at the operator's request: %s", lines[0]);
    g_clear_error(error);
    return true;
}

bool transport_passes_gap(const TransportOptions *options, const char *effect, GError **error)
{
    const char *space = strchr(options->who, ' ');

    error_hint(error, "%s: trailhub skip %s", effect, space != NULL ? space + 1 : options->who);
    return transport_skips_gap(options, error);
}
