/* A transport over a scratch directory, for a suite that uses fixture_set_up() and fixture_tear_down(). */
#pragma once

#include "ingest/transport/transport_open.h"

#include <criterion/criterion.h>

typedef struct {
    char *root;
    char *data_directory;
    ConfigFeed feed;
    Latch *latch;
    FeedGap gap;
    GBytes *start;
    GBytes *read_to;
    Transport *transport;
} TransportFixture;

extern TransportFixture fixture;

void fixture_set_up(void);
void fixture_tear_down(void);

void fixture_close(void);
/* Closes the transport first, if there is one. */
bool fixture_try_open(GError **error);
void fixture_open(void);
/* Stores the transport's position as `start`, or as `read_to`. */
void fixture_commit(void);
void fixture_commit_read_to(void);
/* As `trailhub skip` does, and opens again. */
void fixture_skip_gap(void);

/* Finds the end and reads up to it. Each record is "PLACE=VALUE", with a * before it if it was read, and a space after
 * it. PLACE is the last part of the stream, a colon and the number. Lasts until the next call. */
const char *fixture_read(void);
/* The same for that many records, which it waits for. */
const char *fixture_take(unsigned count);
/* Opening, or else reading, must fail with that code, and with `expected` in the message or its hints. Returns the
 * message, which lasts until the next call. */
const char *fixture_assert_stops(ErrorCode code, const char *expected);

#define assert_reads(expected)                                       \
    do {                                                             \
        const char *records = fixture_read();                        \
        cr_assert_str_eq(records, expected, "read \"%s\"", records); \
    } while (0)
#define assert_takes(count, expected)                                \
    do {                                                             \
        const char *records = fixture_take(count);                   \
        cr_assert_str_eq(records, expected, "read \"%s\"", records); \
    } while (0)
