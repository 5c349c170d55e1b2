/* Readers of single values. The comment beside each gives the type of its target. */
#pragma once

#include "config/read/section.h"

#define HINT_LOWER_CASE "SQL changes names to lower case unless they are in double quotes; keep one of the two"
#define HINT_QUOTE_COLUMN "a name with capitals or spaces needs SQL's quotes inside YAML's, as in '\"Order No\"'"
#define FEED_FORMAT_NAMES "openlogreplicator, debezium or goldengate"

/* Fails if the value is blank, a list or a map. The document owns the result. */
const char *setting_text(const YamlEntry *entry, GError **error);

/* Reads the value of a command-line option like a value in the configuration. */
MUST_CHECK bool setting_read_option(const char *label, const char *text, EntryReader *read, void *target,
                                    GError **error);

/* Like table_name_parse(), into two string fields of a message. A wildcard has an empty name. */
MUST_CHECK bool setting_parse_name(const char *text, char **schema, char **name, GError **error);
/* Adds a Pb__TableSpec with a name and a place for each listed table or sequence. */
MUST_CHECK bool setting_read_names(const YamlEntry *entry, const char *path, GPtrArray *specs, GError **error);
/* Fills an empty repeated field of a message. */
MUST_CHECK bool setting_read_columns(const YamlEntry *entry, char ***names, size_t *n_names, GError **error);

EntryReader setting_read_boolean;       /* protobuf_c_boolean */
EntryReader setting_read_directory;     /* char *, which it replaces */
EntryReader setting_read_address;       /* ConfigAddress */
EntryReader setting_read_dsn;           /* ConfigDsn */
EntryReader setting_read_load;          /* Pb__LoadPolicy */
EntryReader setting_read_ddl;           /* protobuf_c_boolean: whether it is `stop` */
EntryReader setting_read_old_rows;      /* protobuf_c_boolean: whether it is `hub` */
EntryReader setting_read_large_objects; /* protobuf_c_boolean: whether it is `ignore` */
EntryReader setting_read_error_action;  /* Pb__ErrorAction */
EntryReader setting_read_feed_format;   /* Pb__FeedFormat */
EntryReader setting_read_scn;           /* uint64_t */
EntryReader setting_read_workers;       /* uint32_t */
EntryReader setting_read_segment_size;  /* uint64_t, in bytes */
EntryReader setting_read_trail_size;    /* uint64_t, in bytes */
EntryReader setting_read_free_size;     /* uint64_t, in bytes */
EntryReader setting_read_duration;      /* uint64_t, in milliseconds */
