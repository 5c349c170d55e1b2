/* The wrapper {"schema": ..., "payload": ...} of Kafka Connect's JSON converter, and the columns that it describes. */
#pragma once

#include "ingest/format/table_versions.h"

/* For json_reader_new(). */
#define CONNECT_SCHEMA_NAME "schema"
enum {
    CONNECT_SCHEMA_DEPTH = 1
};

/* Without a wrapper, `*payload` is `value` itself. `*schema` is NULL if there is none. */
MUST_CHECK bool connect_unwrap(const JsonNode *value, const JsonNode **schema, const JsonNode **payload,
                               GError **error);
/* A JsonSchemaReader. It gives a TableColumn for each field of the images, and none if the schema has no images.
 * `tables` is the TableVersions. */
GArray *connect_schema_read(void *tables, const JsonNode *schema, GError **error);
