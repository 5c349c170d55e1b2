/* The one table of commands and options, from which the command line is parsed and all help is made. */
#pragma once

#include "config/config.h"

typedef enum {
    OPTION_CONFIG = 1 << 0,
    OPTION_DRY_RUN = 1 << 1,
    OPTION_JSON = 1 << 2,
    OPTION_TIMEOUT = 1 << 3,
    OPTION_EXACT = 1 << 4,
    OPTION_RESET = 1 << 5,
} OptionSet;

/* A parsed command line. */
typedef struct {
    const Config *config;
    char **arguments;
    size_t argument_count;
    bool dry_run;
    bool json;
    bool exact;
    bool reset;
    int64_t timeout_ms; /* negative for none */
} Invocation;

/* An ERROR_CONFIG means exit status 2, and any other failure 1. One that has already been shown sets no error. */
typedef bool (*CommandFunction)(const Invocation *invocation, GError **error);

typedef struct {
    const char *name;
    const char *arguments; /* as the synopsis shows them */
    size_t fewest_arguments;
    size_t most_arguments;
    OptionSet options;
    const char *summary;
    const char *description;
    const char *example;
    CommandFunction run;
} Command;

typedef struct {
    OptionSet bit;
    char letter;
    const char *name;
    const char *value; /* NULL for a flag */
    const char *summary;
} Option;

/* Each ends with an entry whose name is NULL. */
extern const Command COMMANDS[];
extern const Option OPTIONS[];

bool command_check(const Invocation *invocation, GError **error);
bool command_prepare(const Invocation *invocation, GError **error);
bool command_run(const Invocation *invocation, GError **error);
bool command_certs(const Invocation *invocation, GError **error);
bool command_hub(const Invocation *invocation, GError **error);
bool command_capture(const Invocation *invocation, GError **error);
bool command_spoke(const Invocation *invocation, GError **error);
bool command_wait(const Invocation *invocation, GError **error);
bool command_status(const Invocation *invocation, GError **error);
bool command_resync(const Invocation *invocation, GError **error);
