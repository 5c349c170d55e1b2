/* docs/reference/limits.md states these. */
#pragma once

enum {
    FEED_MAX_RECORD_BYTES = 256 << 20,
    FEED_MAX_NESTING = 32,
    FEED_MAX_JSON_VALUES = 2000000, /* in each value of a record's run */
    FEED_MAX_COLUMNS = 1600,
    FEED_MAX_NAME_BYTES = 1024,
    FEED_MAX_DECIMAL_DIGITS = 1000,
    FEED_MAX_TABLE_BYTES = 64 << 20 /* the memory for all versions of all tables */
};
