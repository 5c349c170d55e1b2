#include "base/suggest.h"
#include "cli/help.h"

#include <math.h>
#include <signal.h>

enum {
    EXIT_PROBLEM = 1,
    EXIT_USAGE = 2,
    LONGEST_TIMEOUT_SECONDS = 1000000000
};

/* As GOption fills them in. */
typedef struct {
    char *config;
    char *timeout;
    gboolean dry_run;
    gboolean json;
    gboolean exact;
    gboolean reset;
    gboolean help;
} OptionValues;

static void option_values_clear(OptionValues *values)
{
    g_free(values->config);
    g_free(values->timeout);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OptionValues, option_values_clear)

static const Command *find_command(const char *name, GError **error)
{
    static const char *const planned[] = {"reload", "verify", NULL};
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (const Command *command = COMMANDS; command->name != NULL; command++) {
        if (strcmp(command->name, name) == 0) {
            return command;
        }
        g_ptr_array_add(names, (void *)command->name);
    }
    const char *nearest = suggest_nearest(name, (const char *const *)names->pdata, names->len);
    error_set(error, ERROR_CONFIG,
              g_strv_contains(planned, name) ? "the command %s is not supported yet" : "there is no command %s", name);
    if (name[0] == '-') {
        error_hint(error, "options follow the command's name, as in: trailhub run -c FILE");
    } else if (nearest != NULL) {
        error_hint(error, "did you mean %s?", nearest);
    } else {
        error_hint(error, "trailhub --help");
    }
    return NULL;
}

static void *place_of(OptionValues *values, OptionSet bit)
{
    switch (bit) {
    case OPTION_CONFIG:
        return &values->config;
    case OPTION_TIMEOUT:
        return &values->timeout;
    case OPTION_DRY_RUN:
        return &values->dry_run;
    case OPTION_RESET:
        return &values->reset;
    case OPTION_EXACT:
        return &values->exact;
    default:
        return &values->json;
    }
}

/* Leaves the command's name and its arguments in `words`. */
static bool parse_options(const Command *command, char ***words, OptionValues *values, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    GError *failure = NULL;

    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(
        context, (GOptionEntry[]){{"help", 'h', .arg = G_OPTION_ARG_NONE, .arg_data = &values->help}, {0}}, NULL);
    for (const Option *option = OPTIONS; option->name != NULL; option++) {
        const GOptionEntry entries[] = {{option->name, option->letter,
                                         .arg = option->value != NULL ? G_OPTION_ARG_FILENAME : G_OPTION_ARG_NONE,
                                         .arg_data = place_of(values, option->bit)},
                                        {0}};
        if ((command->options & option->bit) != 0) {
            g_option_context_add_main_entries(context, entries, NULL);
        }
    }
    return g_option_context_parse_strv(context, words, &failure) || error_adopt(error, ERROR_CONFIG, &failure);
}

static bool read_invocation(const Command *command, char **words, const OptionValues *values, Invocation *invocation,
                            GError **error)
{
    char *rest = NULL;
    const double seconds = values->timeout != NULL ? g_ascii_strtod(values->timeout, &rest) : -1;

    *invocation = (Invocation){.arguments = words + 1,
                               .argument_count = g_strv_length(words + 1),
                               .dry_run = values->dry_run,
                               .reset = values->reset,
                               .json = values->json,
                               .exact = values->exact};
    if (values->timeout != NULL && (rest == values->timeout || *rest != '\0' || isnan(seconds) || seconds < 0)) {
        return error_set(error, ERROR_CONFIG, "--timeout takes a number of seconds, and not \"%s\"", values->timeout);
    }
    invocation->timeout_ms = (int64_t)(MIN(seconds, LONGEST_TIMEOUT_SECONDS) * 1000);
    return (invocation->argument_count >= command->fewest_arguments &&
            invocation->argument_count <= command->most_arguments) ||
           error_set(error, ERROR_CONFIG, "too %s arguments",
                     invocation->argument_count < command->fewest_arguments ? "few" : "many");
}

static const char *config_path(const OptionValues *values)
{
    const char *from_environment = g_getenv("TRAILHUB_CONFIG");

    if (values->config != NULL) {
        return values->config;
    }
    return from_environment != NULL && from_environment[0] != '\0' ? from_environment : "trailhub.yaml";
}

static bool run_command(const Command *command, char **arguments, GError **error)
{
    g_auto(GStrv) words = g_strdupv(arguments);
    g_auto(OptionValues) values = {0};
    Invocation invocation = {0};

    if (!parse_options(command, &words, &values, error) ||
        (!values.help && !read_invocation(command, words, &values, &invocation, error))) {
        g_autofree char *synopsis = help_synopsis(command);
        return error_hint(error, "usage: %s", synopsis);
    }
    if (values.help) {
        help_print_command(command);
        return true;
    }
    g_autoptr(Config) config = config_load(config_path(&values), error);
    invocation.config = config;
    return config != NULL && command->run(&invocation, error);
}

static bool dispatch(char **arguments, GError **error)
{
    const bool wants_help = g_strv_contains((const char *const[]){"--help", "-h", "help", NULL}, arguments[0]);

    if (strcmp(arguments[0], "--version") == 0) {
        puts("trailhub " TRAILHUB_VERSION);
        return true;
    }
    if (wants_help && arguments[1] == NULL) {
        help_print_overview(stdout);
        return true;
    }
    const Command *command = find_command(arguments[wants_help ? 1 : 0], error);
    if (command != NULL && wants_help) {
        help_print_command(command);
        return true;
    }
    return command != NULL && run_command(command, arguments, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    (void)signal(SIGPIPE, SIG_IGN);
    if (argc < 2) {
        help_print_overview(stderr);
        return EXIT_USAGE;
    }
    if (dispatch(argv + 1, &error) && (fflush(stdout) == 0 || error_from_errno(&error, "cannot write the output"))) {
        return 0;
    }
    if (error != NULL) {
        (void)fprintf(stderr, "%s\n", error->message);
    }
    return error_is(error, ERROR_CONFIG) ? EXIT_USAGE : EXIT_PROBLEM;
}
