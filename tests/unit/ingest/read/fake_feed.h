/* A feed in memory, the records to fill it with, and a copy that only notes what it is given. */
#pragma once

#include "ingest/read/feed_reader.h"

enum {
    FAKE_STREAMS = 4,
    FIRST_SCN = 1000, /* transaction n commits at this plus n */
};

typedef struct {
    ConfigFeed config;
    FeedReaderLimits limits;
    uint64_t skip_hash;
    GPtrArray *streams[FAKE_STREAMS]; /* of records */
    GRand *shuffle;    /* chooses the stream of each record; if NULL, they are read one after the other */
    int pause_percent; /* how often the transport has no record at hand */
    char *directory;
    FeedReader *reader;
    GError *error;
    /* Each change is its column V, or its statement. A transaction ends with ";", or "?;" if it may be a repeat. */
    GString *given;
    /* What has been committed. */
    size_t committed_length;
    GBytes *position;
    GByteArray *history;
    uint32_t released[FAKE_STREAMS];
} FakeFeed;

extern FakeFeed fake;

void fake_set_up(Pb__FeedFormat format);
void fake_tear_down(void);
void fake_use_kafka(void);

/* Takes over the record. */
void fake_add(unsigned stream, char *record);
/* Adds records to stream 0. Each word is a transaction's number, and then one of:
 *   [     its begin          ]N   its end, after N changes
 *   .N    its Nth change     *N   all of it, with N changes
 * GoldenGate has no records for begin and end, so .N is a MIDDLE, [ is the first change, and ]N the last. */
void fake_spell(const char *words);
void fake_spell_to(unsigned stream, const char *words);

/* Single records. Each inserts a row whose column V is `value`. A NULL token and an SCN of 0 are left out. */
char *olr_record(uint64_t c_scn, unsigned c_idx, unsigned xid, uint64_t scn, const char *op, const char *value);
char *goldengate_record(uint64_t pos, const char *txid, uint64_t csn, const char *txind, const char *value);
char *debezium_change(unsigned id, uint64_t commit_scn, unsigned order, const char *value);
char *debezium_row(uint64_t scn, const char *value);
char *debezium_ddl(uint64_t scn, const char *statement);

/* Takes one transaction, opening the reader if need be. False if there is none, or with `fake.error` set. */
bool fake_take(void);
/* Takes all, and commits. Returns `fake.given`. */
const char *fake_drain(void);
void fake_commit(void);
/* Loses what was not committed. */
void fake_crash(void);
/* Whether `wait` would succeed now. Takes all. */
bool fake_wait(void);
/* Takes all, and asserts that the reader then stops with a message that has this text. */
void fake_assert_stops(const char *text);
/* As `trailhub skip` does. */
void fake_skip(void);
