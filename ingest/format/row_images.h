/* Reads the images of one change into values. */
#pragma once

#include "ingest/format/feed_limits.h"
#include "ingest/format/table_versions.h"

typedef enum {
    IMAGE_BEFORE,
    IMAGE_AFTER,
    IMAGE_COUNT
} ImageSide;

/* How a format writes its images. The functions may be NULL. */
typedef struct {
    TableColumn untyped; /* the pattern for a column that no schema lists */
    bool (*is_internal)(Value member);
    bool (*is_placeholder)(const JsonNode *node);
} ImageRules;

/* Between row_images_read() and row_images_finish(), a format may change `values`, `problems` and the table's key. */
typedef struct {
    const ImageRules *rules;
    TableVersions *tables;
    KnownTable *table;
    bool has_image[IMAGE_COUNT];
    const JsonNode *nodes[IMAGE_COUNT][FEED_MAX_COLUMNS]; /* NULL where the image lacks the column */
    Value values[IMAGE_COUNT][FEED_MAX_COLUMNS];          /* the text of a converted one is set only at the finish */
    const char *problems[FEED_MAX_COLUMNS];               /* static */
    GString *converted;
} RowImages;

RowImages *row_images_new(const ImageRules *rules, TableVersions *tables);
void row_images_free(RowImages *row);

/* The index of that column. A table without a schema gets it if it is new; otherwise that fails with -1. */
int row_images_column(RowImages *row, KnownTable *table, Value member, guint expected, GError **error);
/* Whether the table has a column for each member of `image`. */
bool row_images_fit(const RowImages *row, const KnownTable *table, const JsonNode *image);

/* Reads the images that `kind` has. Only an update's `before` may be missing. */
MUST_CHECK bool row_images_read(RowImages *row, KnownTable *table, FeedEventKind kind, const JsonNode *before,
                                const JsonNode *after, GError **error);
/* Sets the event's table and images, which last until the next read. */
MUST_CHECK bool row_images_finish(RowImages *row, FeedEvent *event, GError **error);
