/* The configuration file, checked for form. Rules stay text; DSNs stay unexpanded until a role asks for its own. */
#pragma once

#include "config/table_name.h"

#include <stdint.h>

/* A `host:port`, or `[address]:port`. */
typedef struct {
    char *host; /* NULL where the file gives no such address */
    uint16_t port;
    unsigned line;
} ConfigAddress;

typedef struct {
    char *text; /* NULL where the file gives none, as for a remote agent in the hub's file */
    unsigned line;
} ConfigDsn;

typedef struct {
    TableName name;
    unsigned line;
} ListedName;

/* A target's column, and the SQL that gives its value. */
typedef struct {
    char *column; /* unquoted and folded */
    char *expression;
    unsigned line;
} ConfigMapColumn;

typedef enum {
    ON_ERROR_STOP,
    ON_ERROR_DISCARD,
    ON_ERROR_OVERWRITE,
} ErrorAction;

/* What a spoke does with a change that its target refuses in one way. */
typedef struct {
    char sqlstate[6]; /* or its class; empty for the default */
    ErrorAction remedy;
} ConfigErrorPolicy;

typedef struct {
    TableName name;
    char *where;        /* NULL: every row */
    char *otherwise;    /* the spoke for rows that match none, or NULL */
    GPtrArray *key;     /* of column names, unquoted and folded; empty unless declared */
    TableName target;   /* its schema is NULL unless one is given, and its name NULL if that stays */
    GPtrArray *exclude; /* of column names, like the key */
    GPtrArray *columns;
    GArray *map;           /* of ConfigMapColumn */
    GArray *on_error;      /* of ConfigErrorPolicy */
    TableName follow;      /* its schema is NULL unless one is given */
    GPtrArray *by;         /* of column names, like the key */
    GArray *referenced_by; /* of ListedName */
    bool spares_log;       /* old_rows: hub */
    bool ignores_large_objects;
    bool skip;
    unsigned line;
    unsigned columns_line; /* or exclude's */
    unsigned where_line;
    unsigned key_line;
    unsigned otherwise_line;
    unsigned follow_line;
    unsigned by_line;
} ConfigTable;

static inline bool config_table_has_links(const ConfigTable *table)
{
    return table->follow.name != NULL || table->referenced_by->len > 0;
}

typedef struct {
    char *name;
    ConfigDsn dsn;
    GPtrArray *tables; /* of ConfigTable; empty in a remote capture's file */
    GArray *sequences; /* of ListedName */
    bool event_trigger;
    unsigned line;
} ConfigSource;

typedef struct {
    char *name;
    bool is_list;
    GPtrArray *values; /* of text as it was spelled, NULL for a YAML null; exactly one unless `is_list` */
    unsigned line;
} ConfigVar;

/* What a spoke does with a target table that has rows which trailhub did not put there. */
typedef enum {
    LOAD_REFUSE,
    LOAD_REPLACE,
    LOAD_NONE,
} LoadPolicy;

typedef struct {
    char *name;
    ConfigDsn dsn;
    GPtrArray *vars; /* of ConfigVar */
    LoadPolicy load;
    bool halts_on_ddl;
    uint32_t workers;
    GArray *on_error; /* of ConfigErrorPolicy */
    unsigned line;
} ConfigSpoke;

#define MIN_FREE_BY_DISK UINT64_MAX

typedef struct {
    uint64_t segment_bytes;  /* trail.segment_size, but at most an eighth of the cap */
    uint64_t max_bytes;      /* trail.max_size: the cap on each trail */
    uint64_t min_free_bytes; /* trail.min_free, or MIN_FREE_BY_DISK: the floor */
    uint64_t retain_ms;      /* trail.retain */
} ConfigTrail;

typedef struct {
    char *path;            /* as given, for messages; NULL without a file */
    char *data_dir;        /* absolute */
    ConfigAddress listen;  /* always set */
    ConfigAddress address; /* always set */
    ConfigAddress http;    /* optional */
    uint64_t heartbeat_ms; /* 0 for none */
    uint64_t lag_warning_ms;
    uint64_t lag_alarm_ms; /* not less */
    ConfigTrail trail;
    GPtrArray *sources; /* of ConfigSource, in the file's order */
    GPtrArray *spokes;  /* of ConfigSpoke, in the file's order */
} Config;

/* `directory` is relative to the working one. */
void config_set_data_dir(Config *config, const char *directory);
/* On the loop's thread: another reference, which config_free() gives up. */
Config *config_ref(const Config *config);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

/* Fail with ERROR_CONFIG, and suggest the nearest name. */
const ConfigSource *config_source(const Config *config, const char *name, GError **error);
const ConfigSpoke *config_spoke(const Config *config, const char *name, GError **error);

/* As the file would spell it. */
char *config_format_address(const ConfigAddress *address);

/* Where the DSN was given, for messages. */
char *config_dsn_place(const Config *config, const ConfigDsn *dsn);
/* The DSN with each ${VARIABLE} filled in from the environment. Fails with ERROR_CONFIG if the file gives no DSN or a
 * variable is unset. No message holds any part of the DSN but a variable's name. */
char *config_expand_dsn(const Config *config, const ConfigDsn *dsn, GError **error);
char *config_expand_dsn_text(const char *text, const char *place, GError **error);
