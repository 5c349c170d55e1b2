#include "base/drop_root.h"
#include "base/log.h"
#include "cli/common/invocation.h"
#include "cli/help/help.h"

#include <signal.h>

enum {
    EXIT_PROBLEM = 1,
    EXIT_USAGE = 2
};

static bool run_command(const Command *command, char **words, bool wants_help, GError **error)
{
    g_auto(Invocation) invocation = {0};

    if (!wants_help &&
        !(invocation_choose_log(command, words, error) && invocation_parse(command, words, &invocation, error))) {
        g_autofree char *synopsis = help_synopsis(command);
        return error_hint(error, "usage: %s", synopsis);
    }
    if (wants_help || invocation.help) {
        help_print_command(command);
        return true;
    }
    return invocation_configure(command, &invocation, error) &&
           ((command->options & OPTION_DATA_DIR) == 0 || drop_root_to_owner(invocation.config->data_dir, error)) &&
           command->run(&invocation, error);
}

static bool asks_for_help(const char *word)
{
    return word != NULL && g_strv_contains((const char *const[]){"--help", "-h", "help", NULL}, word);
}

static bool dispatch(char **arguments, GError **error)
{
    const bool wants_help = asks_for_help(arguments[0]);
    char **words = arguments + wants_help;

    if (strcmp(arguments[0], "--version") == 0) {
        puts("trailhub " TRAILHUB_VERSION);
        return true;
    }
    if (strcmp(arguments[0], "--man-page") == 0) {
        man_page_print();
        return true;
    }
    if (strcmp(arguments[0], "--bash-completion") == 0) {
        completion_print();
        return true;
    }
    if (words[0] == NULL) {
        help_print_overview(stdout);
        return true;
    }
    if (command_is_group(words[0]) && (wants_help ? words[1] == NULL : asks_for_help(words[1]))) {
        help_print_group(words[0]);
        return true;
    }
    const Command *command = command_find(words, error);
    return command != NULL && run_command(command, words, wants_help, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    (void)signal(SIGPIPE, SIG_IGN);
    if (argc < 2) {
        help_print_overview(stderr);
        return EXIT_USAGE;
    }
    const bool ok = dispatch(argv + 1, &error);
    /* Also after a failure, so that the output comes before the error. */
    if (fflush(stdout) != 0 && error == NULL) {
        error_from_errno(&error, "cannot write the output");
    }
    if (error != NULL) {
        log_fatal(error);
    }
    return ok && error == NULL ? 0 : error_is(error, ERROR_CONFIG) ? EXIT_USAGE : EXIT_PROBLEM;
}
