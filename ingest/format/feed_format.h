/* The interface between the parser and each format. */
#pragma once

#include "ingest/format/json_reader.h"
#include "ingest/format/row_images.h"

/* The parser's. The last three belong to the record that it is reading. */
typedef struct {
    JsonReader *json;
    TableVersions *tables;
    RowImages *row;
    bool has_number_strings; /* see feed_parser.h */
    Cursor key;
    FeedEventVisitor visit;
    void *context;
} ParserState;

typedef struct {
    const char *name;        /* as in the configuration */
    const char *schema_name; /* see json_reader_new() */
    unsigned schema_depth;
    const ImageRules *image_rules;
    const char *json_hint; /* how to make the product write JSON */

    /* These make and free what read() gets as `own`. They may be NULL. */
    void *(*open)(void);
    void (*close)(void *own);
    /* Gives the events of one object. */
    bool (*read)(void *own, ParserState *parser, const JsonNode *object, GError **error);
} FeedFormat;
