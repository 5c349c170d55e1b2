/* Finds where a record of a file ends: at the end of its line, or of a JSON value that has several lines. It does not
 * check the JSON, but a malformed line does not swallow the rest of the file. No I/O. */
#pragma once

#include "base/bytes.h"

/* Starts as zero, at the end of the record before. */
typedef struct {
    uint64_t length;     /* of all that has been scanned */
    uint64_t newlines;   /* in that */
    uint64_t lead_bytes; /* white space and byte order marks before the record */
    uint64_t lead_newlines;
    int64_t depth;
    uint32_t last_bytes; /* the last four outside strings and white space */
    bool is_in_string;
    bool is_escaped;
    bool is_malformed;
    bool ends_line;
    bool is_pretty_printed; /* its first line has only a { */
} RecordScan;

/* Scans the next bytes, and stops with true at the record's end. */
bool record_scan_add(RecordScan *scan, Cursor bytes);

static inline bool record_scan_has_begun(const RecordScan *scan)
{
    return scan->length > scan->lead_bytes;
}

/* Whether a record without a newline could end here. */
bool record_scan_is_whole(const RecordScan *scan);
