/* Readers of single values. Each names the type of its target. */
#pragma once

#include "config/read/section.h"

/* The text of a value that is neither blank, a list nor a map. It lives as long as the document. */
const char *setting_text(const YamlEntry *entry, GError **error);

/* Reads the value of a command-line option as it would one in the file. */
MUST_CHECK bool setting_read_option(const char *label, const char *text, EntryReader *read, void *target,
                                    GError **error);

EntryReader setting_read_boolean;       /* bool */
EntryReader setting_read_columns;       /* GPtrArray *, to which it adds names that are unquoted and folded */
EntryReader setting_read_directory;     /* char *, which it replaces */
EntryReader setting_read_address;       /* ConfigAddress */
EntryReader setting_read_dsn;           /* ConfigDsn */
EntryReader setting_read_load;          /* LoadPolicy */
EntryReader setting_read_ddl;           /* bool: whether it is `stop` */
EntryReader setting_read_old_rows;      /* bool: whether it is `hub` */
EntryReader setting_read_large_objects; /* bool: whether it is `ignore` */
EntryReader setting_read_remedy;        /* Remedy */
EntryReader setting_read_workers;       /* uint32_t */
EntryReader setting_read_segment_size;  /* uint64_t, in bytes */
EntryReader setting_read_trail_size;    /* uint64_t, in bytes */
EntryReader setting_read_free_size;     /* uint64_t, in bytes */
EntryReader setting_read_duration;      /* uint64_t, in milliseconds */
