#include "ingest/transport/transport_open.h"

#include "ingest/transport/directory_transport.h"
#include "ingest/transport/kafka_transport.h"
#include "ingest/transport/olr_transport.h"

static Transport *open_chosen(const TransportOptions *options, GError **error)
{
    if (options->feed->directory != NULL) {
        return directory_transport_open(options, error);
    }
    if (options->feed->kafka != NULL) {
        return kafka_transport_open(options, error);
    }
    return olr_transport_open(options, error);
}

Transport *transport_open(const TransportOptions *options, GError **error)
{
    if (options->gap != NULL && *options->gap == FEED_GAP_FOUND) {
        *options->gap = FEED_GAP_NONE;
    }
    Transport *transport = open_chosen(options, error);
    /* A skip does not cover the gaps that come later. */
    if (options->gap != NULL && transport != NULL) {
        *options->gap = FEED_GAP_NONE;
    }
    return transport;
}

bool transport_check(const ConfigFeed *feed, Latch *latch, GPtrArray *warnings, GError **error)
{
    if (feed->directory != NULL) {
        return directory_transport_check(feed, error);
    }
    if (feed->kafka != NULL) {
        return kafka_transport_check(feed, latch, warnings, error);
    }
    return olr_transport_check(feed, latch, warnings, error);
}
