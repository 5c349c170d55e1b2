#include "cli/help/help.h"

static void list_commands(GString *text, const char *prefix)
{
    for (const Command *command = COMMANDS; command->name != NULL; command++) {
        g_autofree char *words = g_strjoin(" ", command->name, command->arguments, NULL);
        if (g_str_has_prefix(command->name, prefix)) {
            g_string_append_printf(text, "  %-32s %s\n", words, command->summary);
        }
    }
}

void help_print_group(const char *word)
{
    g_autoptr(GString) text = g_string_new(NULL);

    list_commands(text, word);
    printf("%s\n`trailhub %s COMMAND --help` says more.\n", text->str, word);
}

void help_print_overview(FILE *out)
{
    g_autoptr(GString) commands = g_string_new(NULL);
    g_autoptr(GString) example = g_string_new(HELP_EXAMPLE);

    list_commands(commands, "");
    g_string_replace(example, "\n", "\n  ", 0);
    (void)fprintf(out, "trailhub %s.\n\nusage: %s\n\n%s\nexample:\n  %s\n\n%s\nExit status: %s\n", HELP_PURPOSE,
                  HELP_USAGE, commands->str, example->str, HELP_MORE, HELP_EXIT_STATUS);
}

char *help_spelling(const Option *option)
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
        g_autofree char *spelling = help_spelling(option);
        if ((command->options & option->bit) != 0) {
            g_string_append_printf(text, option->bit == OPTION_SOURCE ? " %s" : " [%s]", spelling);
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
        g_autofree char *spelling = help_spelling(option);
        if ((command->options & option->bit) != 0) {
            printf("  %-21s%s\n", spelling, option->summary);
        }
    }
    printf("\nexample:\n  %s\n", command->example);
}
