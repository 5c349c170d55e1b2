/* The text of --help. */
#pragma once

#include "cli/command.h"

#include <stdio.h>

void help_print_overview(FILE *out);
/* Lists the commands whose first word that is. */
void help_print_group(const char *word);
void help_print_command(const Command *command);
/* "trailhub wait [--timeout SECONDS] [SPOKE...]" */
char *help_synopsis(const Command *command);
