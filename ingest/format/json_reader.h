/* Reads JSON text into nodes. */
#pragma once

#include "base/bytes.h"
#include "ingest/format/json_node.h"

typedef struct JsonReader JsonReader;

/* A feed repeats a table's schema in each record, as the member `schema_name` inside `schema_depth` objects and arrays.
 * Once json_reader_schema() has seen a schema, the reader skips those bytes. */
JsonReader *json_reader_new(const char *schema_name, unsigned schema_depth);
void json_reader_free(JsonReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JsonReader, json_reader_free)

/* Reads the next value of `input`, and advances past it. Sets `*value` to NULL if only white space is left.
 * The nodes last until the next call, and may point into `input`. Strings are valid UTF-8, but may have NULs. */
MUST_CHECK bool json_reader_next(JsonReader *reader, Cursor *input, const JsonNode **value, GError **error);

typedef GArray *(*JsonSchemaReader)(void *context, const JsonNode *schema, GError **error);
/* What `read` makes of `schema`, which is an array, an object or JSON_NODE_CACHED. It lasts as long as the nodes. */
GArray *json_reader_schema(JsonReader *reader, const JsonNode *schema, JsonSchemaReader read, void *context,
                           GError **error);
