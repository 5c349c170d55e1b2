/* A connection to a Kafka cluster, and the requests that ingest makes besides fetching. It joins no consumer group.
 * Requests block for a few seconds at most, and end soon after the latch is cancelled. No message shows a secret. */
#pragma once

#include "base/latch.h"
#include "config/config.h"

#include <librdkafka/rdkafka.h>

typedef rd_kafka_topic_partition_list_t KafkaPartitions;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KafkaPartitions, rd_kafka_topic_partition_list_destroy)

typedef struct KafkaClient KafkaClient;

/* Borrows both. It connects at the first request. */
KafkaClient *kafka_client_new(const ConfigFeed *feed, Latch *latch, GError **error);
void kafka_client_free(KafkaClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KafkaClient, kafka_client_free)

rd_kafka_t *kafka_client_handle(const KafkaClient *client);

/* The partitions that the feed's topics have now. Fails if one of them cannot be reached. */
KafkaPartitions *kafka_client_list(KafkaClient *client, GError **error);
/* How long to wait until the next listing, which is longer for a larger cluster. */
int64_t kafka_client_listing_interval_ms(const KafkaClient *client);
/* The entries of feed.kafka.topics that matched nothing in the last listing. They are borrowed. */
GPtrArray *kafka_client_missing_topics(const KafkaClient *client);

/* The offsets that a partition has. */
typedef struct {
    int64_t first;
    int64_t end; /* after the last, or the first of a Kafka transaction that is still open */
} KafkaRange;

/* One for each of `partitions`. Free them with g_free(). */
KafkaRange *kafka_client_ranges(KafkaClient *client, const KafkaPartitions *partitions, GError **error);

/* Makes librdkafka see that its queue has room again. By itself it looks only once a second. Does not block. */
void kafka_client_resume_fetching(KafkaClient *client);

/* Sets an error from one of librdkafka's. `what` says what failed, and `detail` may be NULL. Returns false. */
bool kafka_client_fail(const KafkaClient *client, rd_kafka_resp_err_t code, const char *what, const char *detail,
                       GError **error);
