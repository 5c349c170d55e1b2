/* Parses the command line and the environment into an Invocation. Failures are ERROR_CONFIG. */
#pragma once

#include "cli/common/command.h"

/* The command that `words` begin with. */
const Command *command_find(char *const *words, GError **error);
/* Whether `word` starts a command of two words, as "certs" does. */
bool command_is_group(const char *word);

/* Applies --log-format. Call it first, so that errors in the other words are logged in that format. */
MUST_CHECK bool invocation_choose_log(const Command *command, char *const *words, GError **error);
/* `words` begin with the command's name. The caller clears the invocation, after a failure too. */
MUST_CHECK bool invocation_parse(const Command *command, char *const *words, Invocation *invocation, GError **error);
/* Reads the configuration file, or makes a configuration from the options. */
MUST_CHECK bool invocation_configure(const Command *command, Invocation *invocation, GError **error);
void invocation_clear(Invocation *invocation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Invocation, invocation_clear)
