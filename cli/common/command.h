/* The tables of commands and options. The command line parser, --help, the man page and bash completion use them. */
#pragma once

#include "config/config.h"

typedef enum {
    OPTION_CONFIG = 1 << 0,
    OPTION_DRY_RUN = 1 << 1,
    OPTION_JSON = 1 << 2,
    OPTION_TIMEOUT = 1 << 3,
    OPTION_EXACT = 1 << 4,
    OPTION_RESET = 1 << 5,
    OPTION_HUB = 1 << 6,
    OPTION_DSN = 1 << 7,
    OPTION_DATA_DIR = 1 << 8,
    OPTION_VALID = 1 << 9,
    OPTION_SOURCE = 1 << 10,
    OPTION_SOURCE_NAME = 1 << 11,
    OPTION_REPAIR = 1 << 12,
    OPTION_RETRY = 1 << 13,
    OPTION_WATCH = 1 << 14,
    OPTION_LOG_FORMAT = 1 << 15,
    OPTION_TABLE = 1 << 16,
    OPTION_RANGE = 1 << 17,
    OPTION_NULL = 1 << 18,
    OPTION_ROUND_TRIP = 1 << 19,
} OptionSet;

/* A parsed command line. */
typedef struct {
    Config *config; /* NULL for a command with FILE_UNREAD */
    char **arguments;
    size_t argument_count;
    int64_t timeout_ms; /* negative for none */

    /* The options, as GOption fills them in. A value is NULL unless the option or its variable is given. */
    char *config_path; /* never NULL: it has a default */
    char *hub;
    char *dsn;
    char *source;
    char *data_dir;
    char *source_name;
    char *timeout;
    char *valid;
    char *log_format;
    char *table;
    char *from;
    char *to;
    char *null;
    gboolean dry_run;
    gboolean json;
    gboolean exact;
    gboolean round_trip;
    gboolean reset;
    gboolean repair;
    gboolean retry;
    gboolean watch;
    gboolean help;
} Invocation;

/* ERROR_CONFIG gives exit status 2, and any other failure 1. A command that has printed its failure sets no error. */
typedef bool CommandFunction(const Invocation *invocation, GError **error);

typedef enum {
    FILE_NEEDED,   /* unless --hub is given */
    FILE_ALWAYS,   /* --hub only replaces its hub.address */
    FILE_OPTIONAL, /* read if -c names it or it exists */
    FILE_UNREAD,
} FileUse;

typedef struct {
    const char *name;      /* one word, or two */
    const char *arguments; /* as the synopsis shows them */
    size_t fewest_arguments;
    size_t most_arguments;
    OptionSet options;
    FileUse file;
    const char *summary;
    const char *description;
    const char *example;
    CommandFunction *run;
    int default_timeout_seconds; /* 0 for no limit */
    const char *heading;         /* in --help, for this command and those after it */
} Command;

typedef struct {
    OptionSet bit;
    char letter;
    const char *name;
    const char *value; /* NULL for a flag */
    size_t offset;     /* of its field in an Invocation */
    const char *summary;
} Option;

/* Each ends with an entry whose name is NULL. */
extern const Command COMMANDS[];
extern const Option OPTIONS[];

/* In cli/setup/ */
CommandFunction command_init, command_import, command_check, command_prepare, command_unprepare;
/* In cli/daemon/ */
CommandFunction command_run, command_hub, command_capture, command_spoke, command_ingest, command_health;
/* In cli/monitor/ */
CommandFunction command_status, command_stats, command_report;
/* In cli/operate/ */
CommandFunction command_wait, command_reload, command_pause, command_resume, command_verify, command_resync,
    command_seed_create, command_seed_import, command_skip, command_discards;
/* In cli/inspect/ */
CommandFunction command_explain, command_trail_list, command_trail_dump;
/* In cli/certs/ */
CommandFunction command_certs_init, command_certs_issue, command_certs_token, command_certs_list, command_certs_renew,
    command_certs_revoke, command_enrol, command_retire;
