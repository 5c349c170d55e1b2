/* Reads records, and describes their events as text. A record has ' wherever its JSON has ". */
#pragma once

#include "ingest/format/feed_parser.h"

#include <criterion/criterion.h>

/* Replaces the parser, which is freed by parser_fixture_close(). */
void parser_fixture_open(Pb__FeedFormat format);
void parser_fixture_close(void);
FeedParser *parser_fixture_parser(void);

/* Such as "begin; update s.t (id=1 a=NULL) (id=2 a=!); end". An absent value is left out, and ! is the value of a
 * column with a problem. A failure adds "error: " and its message. The text lasts until the next call. */
const char *parse(const char *format, ...) G_GNUC_PRINTF(1, 2);
const char *parse_with_key(const char *key, const char *record);

/* Of the last record. Their `transaction`, `row_id` and `statement` are terminated copies, and they have no images. */
const FeedEvent *parsed_event(guint index);
/* Of the last event that had a table. */
const FeedTable *parsed_table(void);
/* Such as "id integer(9) not null key, price decimal(12,2) default". */
const char *parsed_columns(void);
/* Of that column; empty if it has none. */
const char *parsed_problem(const char *column);

#define expect_text(actual, expected)                                             \
    do {                                                                          \
        const char *found = (actual);                                             \
        cr_expect_str_eq(found, expected, "got %s\n  not %s", found, (expected)); \
    } while (0)

#define expect_part(actual, part)                                                  \
    do {                                                                           \
        const char *found = (actual);                                              \
        cr_expect(strstr(found, part) != NULL, "no \"%s\" in: %s", (part), found); \
    } while (0)
