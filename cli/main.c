#include "base/log.h"
#include "cli/common/invocation.h"
#include "cli/help/help.h"
#include "target/sql/client/sql_connection.h"

#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    EXIT_PROBLEM = 1,
    EXIT_USAGE = 2,
    ACCOUNT_BYTES = 16 << 10
};

/* Keeps root from leaving files in a service's directory that the service cannot read.
 *
 * If the process is root and `directory` belongs to another user with an account, the process permanently becomes that
 * user. Call it before there are threads. */
static bool drop_root_to_owner(const char *directory, GError **error)
{
    struct stat status;
    struct passwd entry;
    struct passwd *account = NULL;
    char texts[ACCOUNT_BYTES];

    if (geteuid() != 0 || stat(directory, &status) != 0 || status.st_uid == 0 ||
        getpwuid_r(status.st_uid, &entry, texts, sizeof texts, &account) != 0 || account == NULL) {
        return true;
    }
    if (initgroups(account->pw_name, account->pw_gid) != 0 || setgid(account->pw_gid) != 0 ||
        setuid(account->pw_uid) != 0) {
        error_from_errno(error, "%s belongs to %s, and root cannot become that user", directory, account->pw_name);
        return error_hint(error, "run trailhub as %s", account->pw_name);
    }
    if (access(directory, X_OK) != 0) {
        error_from_errno(error, "trailhub acts as %s, who owns %s but cannot enter it", account->pw_name, directory);
        return error_hint(error, "move the directory to a place that this user can reach, or make root its owner");
    }
    /* libpq looks for passwords and certificates there, and fails on a directory that it may not enter. */
    g_setenv("HOME", account->pw_dir, TRUE);
    return true;
}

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
    sql_set_driver_environment();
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
