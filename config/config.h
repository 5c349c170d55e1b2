/* The configuration in memory; config/read/config_file.h reads it. Rules are still text here. The variables in a DSN
 * are filled in only by the role that uses it. */
#pragma once

#include "config/table_name.h"
#include "proto/feed.pb-c.h"
#include "proto/protocol.pb-c.h"

#include <stdint.h>

/* A `host:port`, or `[address]:port`. */
typedef struct {
    char *host; /* NULL if the address is not set */
    uint16_t port;
    unsigned line;
} ConfigAddress;

enum {
    HUBS_MAX = 2
};

/* hub.address: one hub, or a hub and its standby. */
typedef struct {
    ConfigAddress addresses[HUBS_MAX];
    size_t count;
} ConfigHubs;

typedef struct {
    char *text; /* NULL if it is not set: the hub does not need the DSN of a remote agent */
    unsigned line;
} ConfigDsn;

typedef struct {
    Pb__TableSpec spec;  /* what capture is told */
    GPtrArray *on_error; /* of Pb__Policy */
    const char *path;    /* borrowed from the Config, for the places in `spec` */
    unsigned line;
    unsigned otherwise_line;
    unsigned by_line;
} ConfigTable;

static inline bool config_table_has_links(const ConfigTable *table)
{
    return table->spec.follow != NULL || table->spec.n_referenced_by > 0;
}

typedef struct {
    char *name;
    char *value; /* its variables are not filled in yet, as in a DSN */
    unsigned line;
} ConfigKafkaProperty;

typedef struct {
    char *brokers;         /* with commas between them */
    GPtrArray *topics;     /* of names; one that starts with ^ is a regular expression */
    GPtrArray *properties; /* of ConfigKafkaProperty, for librdkafka */
} ConfigKafka;

/* Exactly one of `directory`, `address` and `kafka` is set. */
typedef struct {
    Pb__FeedFormat format;
    char *directory; /* absolute */
    ConfigAddress address;
    char *database; /* the source's name in OpenLogReplicator; by default its name here */
    ConfigKafka *kafka;
    uint64_t after_scn;  /* 0 if it is not set */
    GPtrArray *tables;   /* of ConfigTable: settings for the copy alone */
    GPtrArray *on_error; /* of Pb__Policy */
    const char *path;    /* borrowed from the Config */
    unsigned line;
} ConfigFeed;

typedef struct {
    char *name;
    ConfigDsn dsn;
    ConfigFeed *feed;     /* NULL unless the database is the copy of an Oracle feed */
    GPtrArray *tables;    /* of ConfigTable; empty in the configuration of a remote capture */
    GPtrArray *sequences; /* of Pb__TableSpec, with only a name and a place */
    protobuf_c_boolean event_trigger;
    protobuf_c_boolean allows_missing_skips;
    const char *path; /* borrowed from the Config */
    unsigned line;
} ConfigSource;

typedef struct {
    char *name;
    ConfigDsn dsn;
    GPtrArray *vars; /* of Pb__Var */
    Pb__LoadPolicy load;
    protobuf_c_boolean halts_on_ddl;
    protobuf_c_boolean stores_empty_as_null;
    uint32_t workers;
    GPtrArray *on_error; /* of Pb__Policy */
    unsigned line;
} ConfigSpoke;

#define MIN_FREE_BY_DISK UINT64_MAX

typedef struct {
    uint64_t segment_bytes;  /* trail.segment_size, but at most an eighth of max_size */
    uint64_t max_bytes;      /* trail.max_size, for each trail */
    uint64_t min_free_bytes; /* trail.min_free, or MIN_FREE_BY_DISK if not set */
    uint64_t retain_ms;      /* trail.retain */
} ConfigTrail;

typedef struct {
    char *path;            /* as given, for messages; NULL without a file */
    char *directory;       /* of that file, absolute; NULL without one */
    char *data_dir;        /* absolute */
    ConfigAddress listen;  /* always set */
    ConfigHubs hubs;       /* at least one */
    ConfigAddress http;    /* optional */
    uint64_t heartbeat_ms; /* 0 for none */
    uint64_t lag_warning_ms;
    uint64_t lag_alarm_ms; /* at least lag_warning_ms */
    ConfigTrail trail;
    GPtrArray *sources; /* of ConfigSource, in the order written */
    GPtrArray *spokes;  /* of ConfigSpoke, in the order written */
} Config;

/* A relative `directory` starts at the working directory. */
void config_set_data_dir(Config *config, const char *directory);
/* From any thread. config_free() drops the new reference. */
Config *config_ref(const Config *config);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

/* Fail with ERROR_CONFIG, and suggest the nearest name. */
const ConfigSource *config_source(const Config *config, const char *name, GError **error);
const ConfigSpoke *config_spoke(const Config *config, const char *name, GError **error);

/* A plain migration: the source is the copy of a feed, and no spoke reads it. Then it has no capture. */
static inline bool config_is_migration(const Config *config, const ConfigSource *source)
{
    return source->feed != NULL && config->spokes->len == 0;
}

/* Whether `name` is that of a source with a feed, and of no spoke. */
bool config_names_feed(const Config *config, const char *name);
/* An entry of `feed.tables` that replaces the source's entry `table` for the copy, or NULL. */
const ConfigTable *config_feed_entry(const ConfigFeed *feed, const ConfigTable *table);

/* Whether both read the same records in the same way. */
bool config_feed_reads_same(const ConfigFeed *left, const ConfigFeed *right);

bool config_address_equal(const ConfigAddress *left, const ConfigAddress *right);
/* "host:port" or "[address]:port". */
char *config_format_address(const ConfigAddress *address);
/* With commas between them, as --hub takes them. */
char *config_format_hubs(const ConfigHubs *hubs);
void config_hubs_clear(ConfigHubs *hubs);

static inline bool config_has_standby(const Config *config)
{
    return config->hubs.count > 1;
}

typedef enum {
    DSN_POSTGRES,
    DSN_SQLITE,
    DSN_ODBC,
} DsnKind;

/* By the prefix `sqlite:` or `odbc:`, which may come from a variable. `text` may be NULL. */
DsnKind config_dsn_kind(const char *text);
/* Where the DSN was given, for messages. */
char *config_dsn_place(const Config *config, const ConfigDsn *dsn);
/* The DSN with each ${VARIABLE} filled in from the environment. Fails with ERROR_CONFIG if there is no DSN or a
 * variable is not set. Messages show the names of variables, and no other part of the DSN. */
char *config_expand_dsn(const Config *config, const ConfigDsn *dsn, GError **error);
char *config_expand_dsn_text(const char *text, const char *place, GError **error);
/* The same for any other text, so nothing is quoted. Messages call it `subject`. */
char *config_expand_variables(const char *text, const char *subject, GError **error);
