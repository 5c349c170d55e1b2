/* Readers of single values. Each names the type of its target. */
#pragma once

#include "config/section.h"

/* The text of a value that is neither blank, a list nor a map. It lives as long as the document. */
const char *value_text(const Entry *entry, GError **error);

/* Reads the value of a command-line option as it would one in the file. */
MUST_CHECK bool value_read_option(const char *label, const char *text, EntryReader *read, void *target, GError **error);

EntryReader value_read_boolean;       /* bool */
EntryReader value_read_columns;       /* GPtrArray *, to which it adds names that are unquoted and folded */
EntryReader value_read_directory;     /* char *, which it replaces */
EntryReader value_read_address;       /* ConfigAddress */
EntryReader value_read_dsn;           /* ConfigDsn */
EntryReader value_read_load;          /* LoadPolicy */
EntryReader value_read_ddl;           /* bool: whether it is `stop` */
EntryReader value_read_old_rows;      /* bool: whether it is `hub` */
EntryReader value_read_large_objects; /* bool: whether it is `ignore` */
EntryReader value_read_remedy;        /* Remedy */
EntryReader value_read_workers;       /* uint32_t */
EntryReader value_read_segment_size;  /* uint64_t, in bytes */
EntryReader value_read_trail_size;    /* uint64_t, in bytes */
EntryReader value_read_free_size;     /* uint64_t, in bytes */
EntryReader value_read_duration;      /* uint64_t, in milliseconds */
