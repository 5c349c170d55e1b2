#include "cli/common/invocation.h"

#include "base/log.h"
#include "base/suggest.h"
#include "config/errors.h"
#include "config/read/config_file.h"

#include <math.h>

#define DEFAULT_FILE "trailhub.yaml"

enum {
    LONGEST_TIMEOUT_SECONDS = 1000000000
};

bool command_is_group(const char *word)
{
    const size_t length = strlen(word);

    for (const Command *command = COMMANDS; command->name != NULL; command++) {
        if (strncmp(command->name, word, length) == 0 && command->name[length] == ' ') {
            return true;
        }
    }
    return false;
}

const Command *command_find(char *const *words, GError **error)
{
    const bool is_group = command_is_group(words[0]);
    g_autofree char *name = g_strjoin(" ", words[0], is_group ? words[1] : NULL, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (const Command *command = COMMANDS; command->name != NULL; command++) {
        if (strcmp(command->name, name) == 0) {
            return command;
        }
        g_ptr_array_add(names, (void *)command->name);
    }
    const char *nearest = suggest_nearest(name, (const char *const *)names->pdata, names->len);
    g_autofree char *shown = config_safe_name(name);
    error_set(error, ERROR_CONFIG, "there is no command %s", shown);
    if (name[0] == '-') {
        error_hint(error, "put options after the command's name, as in: trailhub run -c FILE");
    } else if (nearest != NULL) {
        error_hint(error, "did you mean %s?", nearest);
    } else {
        error_hint(error, "trailhub %s%s--help", is_group ? words[0] : "", is_group ? " " : "");
    }
    return NULL;
}

/* Each --hub adds to those before it. */
static gboolean add_hub(const char *option G_GNUC_UNUSED, const char *value, void *data, GError **error G_GNUC_UNUSED)
{
    Invocation *invocation = data;
    g_autofree char *earlier = invocation->hub;

    invocation->hub = earlier != NULL ? g_strconcat(earlier, ",", value, NULL) : g_strdup(value);
    return TRUE;
}

static GOptionEntry entry_of(const Option *option, Invocation *invocation)
{
    if (option->bit == OPTION_HUB) {
        return (GOptionEntry){option->name, option->letter, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK,
                              .arg_data = G_GNUC_EXTENSION(void *) add_hub};
    }
    return (GOptionEntry){option->name, option->letter,
                          .arg = option->value != NULL ? G_OPTION_ARG_FILENAME : G_OPTION_ARG_NONE,
                          .arg_data = G_STRUCT_MEMBER_P(invocation, option->offset)};
}

static GOptionContext *context_new(OptionSet options, Invocation *invocation)
{
    GOptionContext *context = g_option_context_new(NULL);

    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_main_group(context, g_option_group_new(NULL, NULL, NULL, invocation, NULL));
    g_option_context_add_main_entries(
        context, (GOptionEntry[]){{"help", 'h', .arg = G_OPTION_ARG_NONE, .arg_data = &invocation->help}, {0}}, NULL);
    for (const Option *option = OPTIONS; option->name != NULL; option++) {
        const GOptionEntry entries[] = {entry_of(option, invocation), {0}};
        if ((options & option->bit) != 0) {
            g_option_context_add_main_entries(context, entries, NULL);
        }
    }
    return context;
}

/* Removes the options from `words`. The first word is always kept. */
static bool parse_options(const Command *command, char ***words, Invocation *invocation, GError **error)
{
    g_autoptr(GOptionContext) context = context_new(command->options, invocation);
    GError *failure = NULL;

    if (g_option_context_parse_strv(context, words, &failure)) {
        return true;
    }
    /* The value of a misspelt --dsn=... may hold a password. */
    failure->message[strcspn(failure->message, "=")] = '\0';
    return error_adopt(error, ERROR_CONFIG, &failure);
}

static bool read_timeout(Invocation *invocation, int default_seconds, GError **error)
{
    const char *text = invocation->timeout;
    char *rest = NULL;
    const double seconds = text != NULL ? g_ascii_strtod(text, &rest) : default_seconds > 0 ? default_seconds : -1;

    if (text != NULL && (rest == text || *rest != '\0' || isnan(seconds) || seconds < 0)) {
        return error_set(error, ERROR_CONFIG, "--timeout takes a number of seconds, not \"%s\"", text);
    }
    invocation->timeout_ms = (int64_t)(MIN(seconds, LONGEST_TIMEOUT_SECONDS) * 1000);
    return true;
}

bool invocation_parse(const Command *command, char *const *words, Invocation *invocation, GError **error)
{
    g_auto(GStrv) rest = g_strdupv((char **)words + (strchr(command->name, ' ') != NULL));

    if (!parse_options(command, &rest, invocation, error)) {
        return false;
    }
    invocation->arguments = g_strdupv(rest + 1);
    invocation->argument_count = g_strv_length(invocation->arguments);
    if (invocation->help) {
        return true;
    }
    if (invocation->argument_count < command->fewest_arguments) {
        return error_set(error, ERROR_CONFIG, "too few arguments: %s needs %s", command->name, command->arguments);
    }
    if (invocation->argument_count > command->most_arguments) {
        /* It is not shown if it may be a token, or part of a DSN that lacks its quotes. */
        const bool is_secret = invocation->dsn != NULL || invocation->source != NULL || command->run == command_enrol;
        g_autofree char *extra = config_safe_name(invocation->arguments[command->most_arguments]);
        return error_set(error, ERROR_CONFIG, "too many arguments: %s does not expect %s", command->name,
                         is_secret ? "that many" : extra);
    }
    return read_timeout(invocation, command->default_timeout_seconds, error);
}

static void default_to_variable(char **value, const char *name)
{
    const char *text = g_getenv(name);

    if (*value == NULL && text != NULL && text[0] != '\0') {
        *value = g_strdup(text);
    }
}

bool invocation_choose_log(const Command *command, char *const *words, GError **error)
{
    g_auto(Invocation) invocation = {0};
    g_autoptr(GOptionContext) context = context_new(OPTION_LOG_FORMAT, &invocation);
    g_auto(GStrv) rest = g_strdupv((char **)words);

    if ((command->options & OPTION_LOG_FORMAT) == 0) {
        return true;
    }
    /* invocation_parse() reports any other error later. */
    g_option_context_set_ignore_unknown_options(context, TRUE);
    g_option_context_parse_strv(context, &rest, NULL);
    default_to_variable(&invocation.log_format, "TRAILHUB_LOG_FORMAT");
    if (g_strcmp0(invocation.log_format, "json") == 0) {
        log_use_json();
    } else if (invocation.log_format != NULL && strcmp(invocation.log_format, "text") != 0) {
        g_autofree char *shown = config_safe_name(invocation.log_format);
        return error_set(error, ERROR_CONFIG, "--log-format and $TRAILHUB_LOG_FORMAT take text or json, not %s", shown);
    }
    return true;
}

/* An option overrides a variable. $TRAILHUB_HUB overrides $TRAILHUB_CONFIG, which a container image may set. */
static bool choose_file_or_hub(const Command *command, Invocation *invocation, GError **error)
{
    if (command->file == FILE_ALWAYS) {
        default_to_variable(&invocation->hub, "TRAILHUB_HUB");
        return true;
    }
    if (invocation->config_path == NULL && (command->options & OPTION_HUB) != 0) {
        default_to_variable(&invocation->hub, "TRAILHUB_HUB");
    }
    if (invocation->hub != NULL && invocation->config_path != NULL) {
        error_set(error, ERROR_CONFIG, "--hub cannot be used with a configuration file");
        return error_hint(error, "remove -c or --hub");
    }
    if (invocation->hub == NULL && invocation->dsn != NULL) {
        error_set(error, ERROR_CONFIG, "--dsn cannot be used with a configuration file");
        return error_hint(error, "add --hub HOST:PORT, or set dsn in the configuration");
    }
    default_to_variable(&invocation->dsn, "TRAILHUB_DSN");
    return true;
}

bool invocation_configure(const Command *command, Invocation *invocation, GError **error)
{
    if (!choose_file_or_hub(command, invocation, error)) {
        return false;
    }
    const bool is_named = invocation->config_path != NULL;
    default_to_variable(&invocation->config_path, "TRAILHUB_CONFIG");
    invocation->config_path = invocation->config_path != NULL ? invocation->config_path : g_strdup(DEFAULT_FILE);
    if (command->file == FILE_UNREAD) {
        return true;
    }
    const bool has_file = command->file == FILE_ALWAYS ||
                          (invocation->hub == NULL && (command->file == FILE_NEEDED || is_named ||
                                                       g_file_test(invocation->config_path, G_FILE_TEST_EXISTS)));
    invocation->config = has_file ? config_load(invocation->config_path, error) : config_without_file(NULL, error);
    if (invocation->config != NULL && invocation->data_dir != NULL) {
        config_set_data_dir(invocation->config, invocation->data_dir);
    }
    if (invocation->config == NULL && (command->options & OPTION_HUB) != 0 && command->file != FILE_ALWAYS &&
        !g_file_test(invocation->config_path, G_FILE_TEST_EXISTS)) {
        error_hint(error, "or run without a configuration file: --hub HOST:PORT%s",
                   (command->options & OPTION_DSN) != 0 ? " --dsn DSN" : "");
    }
    return invocation->config != NULL &&
           (invocation->hub == NULL || config_set_hub(invocation->config, invocation->hub, error));
}

void invocation_clear(Invocation *invocation)
{
    config_free(invocation->config);
    g_strfreev(invocation->arguments);
    for (const Option *option = OPTIONS; option->name != NULL; option++) {
        if (option->value != NULL) {
            g_free(G_STRUCT_MEMBER(char *, invocation, option->offset));
        }
    }
}
