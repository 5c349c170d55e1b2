/* The text of --help. */
#pragma once

#include "cli/common/command.h"

#include <stdio.h>

#define HELP_PURPOSE "gives each site exactly the rows of a PostgreSQL source that a rule assigns to it"
#define HELP_USAGE "trailhub COMMAND [-c FILE] [ARGUMENT...]"
#define HELP_EXAMPLE \
    "trailhub init --source dbname=shop\ntrailhub check\ntrailhub prepare\ntrailhub run &\ntrailhub wait"
#define HELP_MORE                                                                                 \
    "`trailhub COMMAND --help` explains a command, and `trailhub --version` names the release.\n" \
    "`trailhub --man-page` and `trailhub --bash-completion` print those files."
#define HELP_EXIT_STATUS "0 done, 1 a problem was found, 2 bad usage or configuration."

void help_print_overview(FILE *out);
/* Lists the commands whose first word that is. */
void help_print_group(const char *word);
void help_print_command(const Command *command);
/* "trailhub wait [--timeout SECONDS] [SPOKE...]" */
char *help_synopsis(const Command *command);
/* The summary as a sentence, and the description. */
char *help_explanation(const Command *command);
/* "--timeout SECONDS" */
char *help_spelling(const Option *option);
