#include "cli/help/help.h"

/* All commands under their headings if `prefix` is NULL. */
static void list_commands(FILE *out, const char *prefix)
{
    for (const Command *command = COMMANDS; command->name != NULL; command++) {
        g_autofree char *words = g_strjoin(" ", command->name, command->arguments, NULL);
        if (prefix == NULL && command->heading != NULL) {
            (void)fprintf(out, "\n%s:\n", command->heading);
        }
        if (prefix == NULL || g_str_has_prefix(command->name, prefix)) {
            (void)fprintf(out, "  %-32s %s\n", words, command->summary);
        }
    }
}

void help_print_group(const char *word)
{
    list_commands(stdout, word);
    printf("\n`trailhub %s COMMAND --help` explains a command.\n", word);
}

void help_print_overview(FILE *out)
{
    g_autoptr(GString) example = g_string_new(HELP_EXAMPLE);

    g_string_replace(example, "\n", "\n  ", 0);
    (void)fputs("trailhub " HELP_PURPOSE ".\n\nusage: " HELP_USAGE "\n", out);
    list_commands(out, NULL);
    (void)fprintf(out, "\nexample:\n  %s\n\n" HELP_MORE "\nExit status: " HELP_EXIT_STATUS "\n", example->str);
}

char *help_option_usage(const Option *option)
{
    g_autofree char *name =
        option->letter != 0 ? g_strdup_printf("-%c", option->letter) : g_strconcat("--", option->name, NULL);
    return g_strjoin(" ", name, option->value, NULL);
}

char *help_synopsis(const Command *command)
{
    GString *text = g_string_new("trailhub ");

    g_string_append(text, command->name);
    for (const Option *option = OPTIONS; option->name != NULL; option++) {
        g_autofree char *usage = help_option_usage(option);
        if ((command->options & option->bit) != 0) {
            g_string_append_printf(text, option->bit == OPTION_SOURCE ? " %s" : " [%s]", usage);
        }
    }
    g_string_append_printf(text, " %s", command->arguments);
    return g_strchomp(g_string_free(text, FALSE));
}

char *help_explanation(const Command *command)
{
    return g_strdup_printf("%c%s.\n%s", g_ascii_toupper(command->summary[0]), command->summary + 1,
                           command->description);
}

void help_print_command(const Command *command)
{
    g_autofree char *synopsis = help_synopsis(command);
    g_autofree char *explanation = help_explanation(command);

    printf("usage: %s\n\n%s\n\n", synopsis, explanation);
    for (const Option *option = OPTIONS; option->name != NULL; option++) {
        g_autofree char *usage = help_option_usage(option);
        if ((command->options & option->bit) != 0) {
            printf("  %-21s%s\n", usage, option->summary);
        }
    }
    printf("\nexample:\n  %s\n", command->example);
}
