#include "ingest/transport/kafka_progress.h"

#include "proto/message.h"

#include <inttypes.h>

static guint partition_hash(const void *key)
{
    const KafkaPartition *partition = key;

    return g_str_hash(partition->topic) + (guint)partition->number;
}

static gboolean partition_equal(const void *left_key, const void *right_key)
{
    const KafkaPartition *left = left_key;
    const KafkaPartition *right = right_key;

    return left->number == right->number && g_str_equal(left->topic, right->topic);
}

static void partition_free(void *data)
{
    KafkaPartition *partition = data;

    g_free(partition->topic);
    g_free(partition->label);
    g_free(partition);
}

KafkaPartition *kafka_progress_find(KafkaProgress *progress, const char *topic, int32_t number)
{
    KafkaPartition *partition =
        g_hash_table_lookup(progress->by_name, &(KafkaPartition){.topic = (char *)topic, .number = number});

    if (partition == NULL) {
        partition = g_new(KafkaPartition, 1);
        *partition = (KafkaPartition){.topic = g_strdup(topic),
                                      .number = number,
                                      .label = g_strdup_printf("%s [%" PRId32 "]", topic, number),
                                      .point = {NO_OFFSET, NO_OFFSET, 0},
                                      .read_to = {NO_OFFSET, NO_OFFSET, 0},
                                      .end = NO_OFFSET};
        g_ptr_array_add(progress->partitions, partition);
        g_hash_table_add(progress->by_name, partition);
    }
    return partition;
}

void kafka_progress_move(KafkaProgress *progress, KafkaPartition *partition, PartitionPoint point, int64_t end)
{
    progress->behind_count += (point.offset < end) - (partition->point.offset < partition->end);
    partition->point = point;
    partition->end = end;
}

GBytes *kafka_progress_pack(const KafkaProgress *progress, bool covers_read_to)
{
    g_autofree Pb__PartitionPosition *entries = g_new(Pb__PartitionPosition, progress->partitions->len);
    g_autofree Pb__PartitionPosition **pointers = g_new(Pb__PartitionPosition *, progress->partitions->len);
    Pb__TransportPosition message = PB__TRANSPORT_POSITION__INIT;
    Pb__KafkaPosition position = PB__KAFKA_POSITION__INIT;

    for (guint i = 0; i < progress->partitions->len; i++) {
        const KafkaPartition *partition = progress->partitions->pdata[i];
        const PartitionPoint *point = covers_read_to && partition->read_to.offset > partition->point.offset
                                          ? &partition->read_to
                                          : &partition->point;
        if (point->offset != NO_OFFSET) {
            Pb__PartitionPosition *entry = pointers[position.n_partitions++] = &entries[i];
            pb__partition_position__init(entry);
            entry->topic = partition->topic;
            entry->partition = partition->number;
            entry->offset = point->offset;
            entry->last_offset = point->last_offset;
            entry->last_hash = point->last_hash;
        }
    }
    position.partitions = pointers;
    message.transport_case = PB__TRANSPORT_POSITION__TRANSPORT_KAFKA;
    message.kafka = &position;
    return message_pack(&message);
}

static void load_position(KafkaProgress *progress, const Pb__TransportPosition *stored, bool is_start)
{
    for (size_t i = 0; stored != NULL && i < stored->kafka->n_partitions; i++) {
        const Pb__PartitionPosition *entry = stored->kafka->partitions[i];
        KafkaPartition *partition = kafka_progress_find(progress, entry->topic, entry->partition);
        partition->read_to = (PartitionPoint){entry->offset, entry->last_offset, entry->last_hash};
        if (is_start) {
            partition->point = partition->read_to;
        }
    }
}

void kafka_progress_init(KafkaProgress *progress, const Pb__TransportPosition *start,
                         const Pb__TransportPosition *read_to)
{
    *progress = (KafkaProgress){.partitions = g_ptr_array_new_with_free_func(partition_free),
                                .by_name = g_hash_table_new(partition_hash, partition_equal)};
    load_position(progress, start, true);
    load_position(progress, read_to, false);
}

void kafka_progress_clear(KafkaProgress *progress)
{
    g_hash_table_unref(progress->by_name);
    g_ptr_array_unref(progress->partitions);
}
