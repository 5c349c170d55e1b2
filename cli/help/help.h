/* --help, the man page and bash completion, all made from the tables in command.c. */
#pragma once

#include "cli/common/command.h"

#include <stdio.h>

#define HELP_PURPOSE "replicates a PostgreSQL database to many sites, and sends each site only its own rows"
#define HELP_USAGE "trailhub COMMAND [-c FILE] [ARGUMENT...]"
#define HELP_EXAMPLE \
    "trailhub init --source dbname=shop\ntrailhub check\ntrailhub prepare\ntrailhub run &\ntrailhub wait"
#define HELP_MORE                                                                                  \
    "`trailhub COMMAND --help` explains a command, and `trailhub --version` prints the version.\n" \
    "`trailhub --man-page` prints the man page, and `trailhub --bash-completion` the completion script."
#define HELP_EXIT_STATUS "0 for success, 1 if a problem was found, 2 for an error in the usage or the configuration."

void help_print_overview(FILE *out);
/* Lists the commands that start with `word`, such as "certs". */
void help_print_group(const char *word);
void help_print_command(const Command *command);
void man_page_print(void);
void completion_print(void);

/* "trailhub wait [--timeout SECONDS] [SPOKE...]" */
char *help_synopsis(const Command *command);
/* The summary as a sentence, and then the description. */
char *help_explanation(const Command *command);
/* "--timeout SECONDS" */
char *help_option_usage(const Option *option);
