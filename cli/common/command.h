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
    gboolean reset;
    gboolean repair;
    gboolean retry;
    gboolean watch;
    gboolean help;
} Invocation;

/* ERROR_CONFIG gives exit status 2, and any other failure 1. A command that has printed its failure sets no error. */
typedef bool (*CommandFunction)(const Invocation *invocation, GError **error);

typedef enum {
    FILE_NEEDED,   /* unless --hub is given */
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
    CommandFunction run;
    const char *heading; /* in --help, for this command and those after it */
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

bool command_init(const Invocation *invocation, GError **error);
bool command_check(const Invocation *invocation, GError **error);
bool command_prepare(const Invocation *invocation, GError **error);
bool command_unprepare(const Invocation *invocation, GError **error);
bool command_run(const Invocation *invocation, GError **error);
bool command_certs_init(const Invocation *invocation, GError **error);
bool command_certs_issue(const Invocation *invocation, GError **error);
bool command_certs_list(const Invocation *invocation, GError **error);
bool command_certs_renew(const Invocation *invocation, GError **error);
bool command_certs_revoke(const Invocation *invocation, GError **error);
bool command_certs_token(const Invocation *invocation, GError **error);
bool command_enrol(const Invocation *invocation, GError **error);
bool command_retire(const Invocation *invocation, GError **error);
bool command_hub(const Invocation *invocation, GError **error);
bool command_capture(const Invocation *invocation, GError **error);
bool command_spoke(const Invocation *invocation, GError **error);
bool command_wait(const Invocation *invocation, GError **error);
bool command_status(const Invocation *invocation, GError **error);
bool command_health(const Invocation *invocation, GError **error);
bool command_reload(const Invocation *invocation, GError **error);
bool command_verify(const Invocation *invocation, GError **error);
bool command_resync(const Invocation *invocation, GError **error);
bool command_discards(const Invocation *invocation, GError **error);
bool command_skip(const Invocation *invocation, GError **error);
bool command_stats(const Invocation *invocation, GError **error);
bool command_pause(const Invocation *invocation, GError **error);
bool command_resume(const Invocation *invocation, GError **error);
bool command_report(const Invocation *invocation, GError **error);
bool command_explain(const Invocation *invocation, GError **error);
bool command_trail_list(const Invocation *invocation, GError **error);
bool command_trail_dump(const Invocation *invocation, GError **error);
