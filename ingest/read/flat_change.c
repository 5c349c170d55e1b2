#include "ingest/read/flat_change.h"

#include "proto/record.h"

#include <xxhash.h>

/* After it come the row ID, the statement and the images, each as a row. */
typedef struct {
    const FeedTable *table;
    FeedPlace place;
    FeedEventKind kind;
    uint16_t has_before;
    uint16_t has_after;
} FlatChangeHeader;

static uint64_t hash_name(const char *name, uint64_t seed)
{
    return XXH3_64bits_withSeed(name, strlen(name), seed);
}

static uint64_t hash_value(const Value *value, uint64_t seed)
{
    return XXH3_64bits_withSeed(value->text, value->length, seed);
}

/* A sum, because a table without a schema has its columns in the order in which they were first seen. A column that
 * has not been seen yet would be NULL or absent, so those add nothing. */
static uint64_t hash_image(const FeedTable *table, const Value *image, uint64_t seed)
{
    uint64_t sum = 0;

    for (size_t i = 0; image != NULL && i < table->column_count; i++) {
        if (image[i].kind == VALUE_TEXT) {
            sum += hash_value(&image[i], hash_name(table->columns[i].name, seed));
        }
    }
    return sum;
}

uint64_t flat_change_hash(const FeedEvent *event)
{
    const FeedTable *table = event->table;
    const uint64_t hash = hash_value(&event->statement, hash_value(&event->row_id, event->kind));

    if (table == NULL) {
        return hash;
    }
    const uint64_t seed = hash_name(table->name, hash_name(table->schema, hash));
    return seed + hash_image(table, event->before, seed) + hash_image(table, event->after, seed + 1);
}

void flat_change_write(GString *out, const FeedEvent *event, const FeedPlace *place)
{
    const FlatChangeHeader header = {event->table, *place, event->kind, event->before != NULL, event->after != NULL};

    bytes_advance(out, put_bytes(bytes_reserve(out, sizeof header), &header, sizeof header));
    row_write(out, (const Value[]){event->row_id, event->statement}, 2);
    if (header.has_before) {
        row_write(out, event->before, event->table->column_count);
    }
    if (header.has_after) {
        row_write(out, event->after, event->table->column_count);
    }
}

static const Value *read_image(Cursor *change, Value *image, size_t columns)
{
    row_read(change, image, columns);
    return image;
}

void flat_change_read(Cursor change, GArray *values, FeedEvent *event, FeedPlace *place)
{
    FlatChangeHeader header;

    memcpy(&header, cursor_take(&change, sizeof header).at, sizeof header);
    const size_t columns = header.table != NULL ? header.table->column_count : 0;
    /* One more, so that the image of a table without columns is not NULL. */
    g_array_set_size(values, (guint)(2 * columns + 1));
    Value *images = &g_array_index(values, Value, 0);

    *place = header.place;
    *event = (FeedEvent){.kind = header.kind, .table = header.table};
    row_read(&change, &event->row_id, 1);
    row_read(&change, &event->statement, 1);
    event->before = header.has_before ? read_image(&change, images, columns) : NULL;
    event->after = header.has_after ? read_image(&change, images + columns, columns) : NULL;
}
