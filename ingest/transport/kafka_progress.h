/* How far each partition of a feed has been read. No I/O. */
#pragma once

#include "ingest/transport/transport_position.pb-c.h"

#include <glib.h>
#include <librdkafka/rdkafka.h>
#include <stdbool.h>

enum {
    NO_OFFSET = -1
};

/* As in Pb__PartitionPosition. */
typedef struct {
    int64_t offset;
    int64_t last_offset;
    uint64_t last_hash;
} PartitionPoint;

typedef struct {
    char *topic;
    int32_t number;
    char *label;            /* "topic [number]" */
    PartitionPoint point;   /* its offset is NO_OFFSET until it is known */
    PartitionPoint read_to; /* the further of the stored positions */
    int64_t end;
    /* The rest is the transport's. */
    rd_kafka_topic_t *handle; /* NULL until it is fetched */
    bool awaits_comparison;   /* the last record of `read_to` is fetched again, to see whether it is the same */
    bool may_start_again;     /* if it is not, because the operator has skipped a gap */
} KafkaPartition;

typedef struct {
    GPtrArray *partitions; /* of KafkaPartition, also those that only a stored position names */
    GHashTable *by_name;
    int behind_count; /* of partitions whose point is before their end */
} KafkaProgress;

/* Either position may be NULL. */
void kafka_progress_init(KafkaProgress *progress, const Pb__TransportPosition *start,
                         const Pb__TransportPosition *read_to);
void kafka_progress_clear(KafkaProgress *progress);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KafkaProgress, kafka_progress_clear)

/* Adds the partition if it is new. */
KafkaPartition *kafka_progress_find(KafkaProgress *progress, const char *topic, int32_t number);
/* Sets both fields of the partition. */
void kafka_progress_move(KafkaProgress *progress, KafkaPartition *partition, PartitionPoint point, int64_t end);

/* A position with each partition's point, or with its `read_to` if that is further and is to be covered. */
GBytes *kafka_progress_pack(const KafkaProgress *progress, bool covers_read_to);
