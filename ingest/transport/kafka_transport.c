#include "ingest/transport/kafka_transport.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "ingest/transport/kafka_client.h"
#include "ingest/transport/kafka_progress.h"
#include "ingest/transport/kafka_settings.h"
#include "ingest/transport/transport_start.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    /* About what a queued record takes besides its value. */
    RECORD_OVERHEAD_BYTES = KAFKA_QUEUE_BYTES / KAFKA_QUEUE_RECORDS
};

typedef struct {
    Transport transport;
    TransportOptions options;
    KafkaClient *client;
    rd_kafka_queue_t *queue;
    int event_fd; /* readable once the queue is no longer empty */
    KafkaProgress progress;
    const KafkaPartition *filled; /* the first that was seen to have records */
    bool is_first_listing;        /* of a feed that has no position yet */
    int64_t listing_due_ms;
    size_t bytes_since_resume;
    rd_kafka_message_t *message;
    KafkaPartition *message_partition;
    PartitionPoint before_message;
    FeedRecord record;
} KafkaTransport;

/* Call for a partition with records. Only Debezium's format says in which order those of two partitions belong. */
static bool check_filled(const ConfigFeed *feed, const KafkaPartition **filled, const KafkaPartition *partition,
                         GError **error)
{
    *filled = *filled != NULL ? *filled : partition;
    if (*filled == partition || feed->format == PB__FEED_FORMAT__DEBEZIUM) {
        return true;
    }
    error_set(error, ERROR_PROBLEM,
              "both %s and %s have records, but only a single partition keeps the records of this format in order",
              (*filled)->label, partition->label);
    error_hint(error, "create one topic with kafka-topics.sh --create --partitions 1, and name only it in "
                      "feed.kafka.topics");
    return error_hint(error, feed->format == PB__FEED_FORMAT__GOLDENGATE
                                 ? "in GoldenGate, set gg.handler.NAME.topicMappingTemplate to that topic's name"
                                 : "in OpenLogReplicator, set the writer's \"topic\" to that topic's name");
}

static bool fail_as_replaced(const KafkaPartition *partition, GError **error)
{
    error_set(error, ERROR_PROBLEM, "%s no longer has the records that were read from it up to offset %" PRId64,
              partition->label, partition->read_to.offset);
    return error_hint(error, "the topic was created again or truncated, or these are other brokers; have the feed send "
                             "again any records that were lost");
}

static const char START_AGAIN[] = "to read the topic from its beginning, without the transactions that the copy has";

/* Moves the partition's points into the offsets from `first` to `end`, if the operator allows it. */
static bool check_range(KafkaTransport *kafka, KafkaPartition *partition, int64_t first, int64_t end, GError **error)
{
    const int64_t needed = MAX(partition->point.offset, 0);

    if (partition->read_to.offset > end) {
        fail_as_replaced(partition, error);
        if (!transport_passes_gap(&kafka->options, START_AGAIN, error)) {
            return false;
        }
        partition->point = partition->read_to = (PartitionPoint){first, NO_OFFSET, 0};
    } else if (needed < first && !kafka->is_first_listing) {
        error_set(error, ERROR_PROBLEM,
                  "Kafka has deleted offsets %" PRId64 " to %" PRId64 " of %s, which are still needed", needed,
                  first - 1, partition->label);
        error_hint(error, "raise the topic's retention; then fill the copy again as of an SCN, and set feed.after_scn");
        if (!transport_passes_gap(&kafka->options, "after that, to go on from the oldest record that is left", error)) {
            return false;
        }
    }
    partition->point.offset = MAX(partition->point.offset, first);
    partition->awaits_comparison = partition->read_to.last_offset >= first;
    partition->may_start_again = kafka->options.gap != NULL && *kafka->options.gap == FEED_GAP_SKIPPED;
    return true;
}

static bool fetch_from(KafkaTransport *kafka, KafkaPartition *partition, int64_t offset, GError **error)
{
    if (partition->handle == NULL) {
        partition->handle = rd_kafka_topic_new(kafka_client_handle(kafka->client), partition->topic, NULL);
    } else {
        rd_kafka_consume_stop(partition->handle, partition->number);
    }
    if (partition->handle == NULL ||
        rd_kafka_consume_start_queue(partition->handle, partition->number, offset, kafka->queue) != 0) {
        return kafka_client_fail(kafka->client, rd_kafka_last_error(), partition->label, NULL, error);
    }
    return true;
}

static bool start_partitions(KafkaTransport *kafka, const KafkaPartitions *added, GError **error)
{
    g_autofree KafkaRange *ranges = kafka_client_ranges(kafka->client, added, error);

    for (int i = 0; ranges != NULL && i < added->cnt; i++) {
        KafkaPartition *partition =
            kafka_progress_find(&kafka->progress, added->elems[i].topic, added->elems[i].partition);
        if ((ranges[i].first < ranges[i].end && !check_filled(kafka->options.feed, &kafka->filled, partition, error)) ||
            !check_range(kafka, partition, ranges[i].first, ranges[i].end, error)) {
            return false;
        }
        const int64_t compared = partition->awaits_comparison ? partition->read_to.last_offset : INT64_MAX;
        if (!fetch_from(kafka, partition, MIN(compared, partition->point.offset), error)) {
            return false;
        }
    }
    return ranges != NULL;
}

/* Starts to read the partitions that are new, and returns all. It also shows whether the brokers still answer. */
static KafkaPartitions *update_partitions(KafkaTransport *kafka, GError **error)
{
    g_autoptr(KafkaPartitions) all = kafka_client_list(kafka->client, error);
    g_autoptr(KafkaPartitions) added = rd_kafka_topic_partition_list_new(0);

    if (all == NULL) {
        return NULL;
    }
    for (const rd_kafka_topic_partition_t *each = all->elems; each < all->elems + all->cnt; each++) {
        if (kafka_progress_find(&kafka->progress, each->topic, each->partition)->handle == NULL) {
            rd_kafka_topic_partition_list_add(added, each->topic, each->partition);
        }
    }
    if (!start_partitions(kafka, added, error)) {
        return NULL;
    }
    kafka->is_first_listing = false;
    kafka->listing_due_ms = clock_ms() + kafka_client_listing_interval_ms(kafka->client);
    return g_steal_pointer(&all);
}

static bool fail_to_fetch(const KafkaTransport *kafka, const KafkaPartition *partition, GError **error)
{
    g_autofree char *what = partition != NULL ? g_strdup_printf("cannot read %s at offset %" PRId64, partition->label,
                                                                partition->point.offset)
                                              : g_strdup("cannot read from Kafka");

    /* An offset that is out of range counts as ERROR_RETRY. The next opening finds out why. */
    return kafka_client_fail(kafka->client, kafka->message->err, what, rd_kafka_message_errstr(kafka->message), error);
}

/* `seen` is the first record, or the end, at or after the last record of `read_to`. Compaction may have removed that.
 */
static bool is_as_before(const KafkaPartition *partition, PartitionPoint seen)
{
    return seen.last_offset == partition->read_to.last_offset
               ? seen.last_hash == partition->read_to.last_hash
               : seen.offset > partition->read_to.offset || seen.last_offset == NO_OFFSET;
}

static bool start_again(KafkaTransport *kafka, KafkaPartition *partition, GError **error)
{
    if (!partition->may_start_again) {
        fail_as_replaced(partition, error);
        return transport_passes_gap(&kafka->options, START_AGAIN, error);
    }
    log_info(kafka->options.who, "%s has other records than before, and is read from its beginning", partition->label);
    partition->read_to = (PartitionPoint){0, NO_OFFSET, 0};
    kafka_progress_move(&kafka->progress, partition, partition->read_to, partition->end);
    return fetch_from(kafka, partition, RD_KAFKA_OFFSET_BEGINNING, error);
}

/* Sets `*record` if the message is a record with a value, which has not been given. */
static bool take_message(KafkaTransport *kafka, const FeedRecord **record, GError **error)
{
    const rd_kafka_message_t *message = kafka->message;
    const bool is_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    KafkaPartition *partition =
        message->rkt != NULL && message->partition >= 0
            ? kafka_progress_find(&kafka->progress, rd_kafka_topic_name(message->rkt), message->partition)
            : NULL;

    if (partition == NULL || (message->err != RD_KAFKA_RESP_ERR_NO_ERROR && !is_end)) {
        return fail_to_fetch(kafka, partition, error);
    }
    /* The end may lie well after the last record: Kafka's own transaction markers have offsets too. */
    PartitionPoint point = {message->offset, NO_OFFSET, 0};
    if (!is_end) {
        point = (PartitionPoint){message->offset + 1, message->offset, XXH3_64bits(message->payload, message->len)};
    }
    if (partition->awaits_comparison && message->offset >= partition->read_to.last_offset) {
        partition->awaits_comparison = false;
        if (!is_as_before(partition, point)) {
            return start_again(kafka, partition, error);
        }
    }
    if (!is_end && !check_filled(kafka->options.feed, &kafka->filled, partition, error)) {
        return false;
    }
    if (point.offset <= partition->point.offset) {
        return true;
    }
    kafka->message_partition = partition;
    kafka->before_message = partition->point;
    if (is_end) {
        point.last_offset = partition->point.last_offset;
        point.last_hash = partition->point.last_hash;
    }
    kafka_progress_move(&kafka->progress, partition, point, partition->end);
    if (!is_end && message->len > 0) {
        kafka->record = (FeedRecord){.value = cursor_over(message->payload, message->len),
                                     .key = cursor_over(message->key, message->key_len),
                                     .place = {partition->label, "offset", (uint64_t)message->offset},
                                     .was_read = message->offset < partition->read_to.offset};
        *record = &kafka->record;
    }
    return true;
}

static bool take_queued(KafkaTransport *kafka, const FeedRecord **record, GError **error)
{
    while (*record == NULL) {
        g_clear_pointer(&kafka->message, rd_kafka_message_destroy);
        kafka->message = rd_kafka_consume_queue(kafka->queue, 0);
        if (kafka->message == NULL) {
            return true;
        }
        kafka->bytes_since_resume += kafka->message->len + RECORD_OVERHEAD_BYTES;
        if (kafka->bytes_since_resume >= KAFKA_QUEUE_BYTES / 4) {
            kafka->bytes_since_resume = 0;
            kafka_client_resume_fetching(kafka->client);
        }
        if (!take_message(kafka, record, error)) {
            return false;
        }
    }
    return true;
}

static bool next(Transport *transport, int64_t timeout_ms, const FeedRecord **record, GError **error)
{
    KafkaTransport *kafka = (KafkaTransport *)transport;
    const int behind_count = kafka->progress.behind_count;

    *record = NULL;
    if (clock_ms() >= kafka->listing_due_ms) {
        g_autoptr(KafkaPartitions) all = update_partitions(kafka, error);
        if (all == NULL) {
            return false;
        }
    }
    if (!latch_check(kafka->options.latch, error) || !take_queued(kafka, record, error)) {
        return false;
    }
    if (*record != NULL || timeout_ms == 0 || kafka->progress.behind_count != behind_count) {
        return true;
    }
    const int64_t until_listing_ms = clock_until(kafka->listing_due_ms);
    if (!latch_wait_socket(kafka->options.latch, kafka->event_fd, POLLIN,
                           timeout_ms == WAIT_FOREVER ? until_listing_ms : MIN(timeout_ms, until_listing_ms), error)) {
        return false;
    }
    eventfd_t count = 0;
    eventfd_read(kafka->event_fd, &count);
    return take_queued(kafka, record, error);
}

static GBytes *position(Transport *transport)
{
    return kafka_progress_pack(&((KafkaTransport *)transport)->progress, false);
}

static GBytes *read_to(Transport *transport)
{
    return kafka_progress_pack(&((KafkaTransport *)transport)->progress, true);
}

static void unread(Transport *transport)
{
    KafkaTransport *kafka = (KafkaTransport *)transport;

    kafka_progress_move(&kafka->progress, kafka->message_partition, kafka->before_message,
                        kafka->message_partition->end);
}

static bool release(Transport *transport G_GNUC_UNUSED, GBytes *committed G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return true;
}

static bool find_end(Transport *transport, GError **error)
{
    KafkaTransport *kafka = (KafkaTransport *)transport;
    g_autoptr(KafkaPartitions) all = update_partitions(kafka, error);
    g_autofree KafkaRange *ranges = all != NULL ? kafka_client_ranges(kafka->client, all, error) : NULL;

    for (int i = 0; ranges != NULL && i < all->cnt; i++) {
        KafkaPartition *partition = kafka_progress_find(&kafka->progress, all->elems[i].topic, all->elems[i].partition);
        kafka_progress_move(&kafka->progress, partition, partition->point, ranges[i].end);
    }
    return ranges != NULL;
}

static bool has_reached_end(Transport *transport)
{
    const KafkaTransport *kafka = (KafkaTransport *)transport;

    return kafka->progress.behind_count == 0;
}

static void close_kafka(Transport *transport)
{
    KafkaTransport *kafka = (KafkaTransport *)transport;

    g_clear_pointer(&kafka->message, rd_kafka_message_destroy);
    for (guint i = 0; i < kafka->progress.partitions->len; i++) {
        const KafkaPartition *partition = kafka->progress.partitions->pdata[i];
        if (partition->handle != NULL) {
            rd_kafka_consume_stop(partition->handle, partition->number);
            rd_kafka_topic_destroy(partition->handle);
        }
    }
    kafka_progress_clear(&kafka->progress);
    rd_kafka_queue_destroy(kafka->queue);
    kafka_client_free(kafka->client);
    if (kafka->event_fd >= 0) {
        close(kafka->event_fd);
    }
    g_free(kafka);
}

/* NULL if no topic is missing. */
static char *describe_missing_topics(const KafkaClient *client)
{
    g_autoptr(GPtrArray) missing = kafka_client_missing_topics(client);
    g_autofree char *names = text_list(missing, TEXT_LIST_BRIEF);

    return missing->len > 0 ? g_strdup_printf("Kafka has no topic %s yet, or does not let this user see it", names)
                            : NULL;
}

static bool start(KafkaTransport *kafka, GError **error)
{
    const eventfd_t one = 1;

    if (kafka->event_fd < 0) {
        return error_from_errno(error, "cannot make an eventfd");
    }
    rd_kafka_queue_io_event_enable(kafka->queue, kafka->event_fd, &one, sizeof one);
    g_autoptr(KafkaPartitions) all = update_partitions(kafka, error);
    g_autofree char *missing = all != NULL ? describe_missing_topics(kafka->client) : NULL;
    if (missing != NULL) {
        log_info(kafka->options.who, "%s; it is read once it appears", missing);
    }
    return all != NULL;
}

Transport *kafka_transport_open(const TransportOptions *options, GError **error)
{
    g_auto(TransportStart) stored = {0};
    KafkaClient *client =
        transport_start_read(options, &stored, error) ? kafka_client_new(options->feed, options->latch, error) : NULL;

    if (client == NULL) {
        return NULL;
    }
    KafkaTransport *kafka = g_new(KafkaTransport, 1);
    *kafka = (KafkaTransport){
        .transport = {.next = next,
                      .position = position,
                      .read_to = read_to,
                      .unread = unread,
                      .release = release,
                      .find_end = find_end,
                      .has_reached_end = has_reached_end,
                      .close = close_kafka},
        .options = *options,
        .client = client,
        .queue = rd_kafka_queue_new(kafka_client_handle(client)),
        .event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .is_first_listing = stored.start == NULL,
    };
    kafka_progress_init(&kafka->progress, stored.start, stored.read_to);
    if (!start(kafka, error)) {
        close_kafka(&kafka->transport);
        return NULL;
    }
    return &kafka->transport;
}

bool kafka_transport_check(const ConfigFeed *feed, Latch *latch, GPtrArray *warnings, GError **error)
{
    g_autoptr(KafkaClient) client = kafka_client_new(feed, latch, error);
    g_autoptr(KafkaPartitions) all = client != NULL ? kafka_client_list(client, error) : NULL;
    g_autofree KafkaRange *ranges = all != NULL ? kafka_client_ranges(client, all, error) : NULL;
    g_auto(KafkaProgress) progress;
    const KafkaPartition *filled = NULL;

    kafka_progress_init(&progress, NULL, NULL);
    if (ranges == NULL) {
        return false;
    }
    for (int i = 0; i < all->cnt; i++) {
        const KafkaPartition *partition = kafka_progress_find(&progress, all->elems[i].topic, all->elems[i].partition);
        if (ranges[i].first < ranges[i].end && !check_filled(feed, &filled, partition, error)) {
            return false;
        }
    }
    g_autofree char *missing = describe_missing_topics(client);
    if (missing != NULL) {
        g_autofree char *place = g_strdup_printf("%s:%u", feed->path, feed->line);
        finding_remedy(findings_add(warnings, SEVERITY_WARNING, "feed_topic", place, "%s", missing),
                       "check the spelling, and the rights Describe and Read; ingest reads a topic once it appears");
    }
    return true;
}
