/* Turns feed.kafka into librdkafka's configuration. */
#pragma once

#include "base/error.h"
#include "config/config.h"

#include <librdkafka/rdkafka.h>

enum {
    /* No more is fetched while this many bytes or records wait to be read. */
    KAFKA_QUEUE_BYTES = 8 << 20,
    KAFKA_QUEUE_RECORDS = 16000
};

/* Fails with ERROR_CONFIG. Adds the values that no message may show to `secrets`, which is to free them. */
rd_kafka_conf_t *kafka_settings_build(const ConfigFeed *feed, GPtrArray *secrets, GError **error);
