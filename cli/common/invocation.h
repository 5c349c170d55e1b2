/* From the words of a command line, and the environment, to an Invocation. Failures are ERROR_CONFIG. */
#pragma once

#include "cli/common/command.h"

/* The command that `words` begin with. */
const Command *command_find(char *const *words, GError **error);
/* Whether `word` is the first of some commands' two. */
bool command_is_group(const char *word);

/* For a daemon, first of all, so that an error in the other words is logged in that format too. */
MUST_CHECK bool invocation_choose_log(const Command *command, char *const *words, GError **error);
/* `words` begin with the command's name. The caller clears the invocation, after a failure too. */
MUST_CHECK bool invocation_parse(const Command *command, char *const *words, Invocation *invocation, GError **error);
/* Reads the file, or makes the configuration from the options. */
MUST_CHECK bool invocation_configure(const Command *command, Invocation *invocation, GError **error);
void invocation_clear(Invocation *invocation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Invocation, invocation_clear)
