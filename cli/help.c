#include "cli/help.h"

static void list_commands(GString *text, const char *prefix)
{
    for (const Command *command = COMMANDS; command->name != NULL; command++) {
        g_autofree char *words = g_strjoin(" ", command->name, command->arguments, NULL);
        if (g_str_has_prefix(command->name, prefix)) {
            g_string_append_printf(text, "  %-25s%s\n", words, command->summary);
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
    g_autoptr(GString) text =
        g_string_new("trailhub gives each site exactly the rows of a PostgreSQL source that a rule assigns to it.\n\n"
                     "usage: trailhub COMMAND [-c FILE] [ARGUMENT...]\n\n");

    list_commands(text, "");
    g_string_append(text, "\nexample:\n  trailhub check\n  trailhub prepare\n  trailhub run &\n  trailhub wait\n\n"
                          "`trailhub COMMAND --help` says more, and `trailhub --version` names the release.\n"
                          "Exit status: 0 done, 1 a problem was found, 2 bad usage or configuration.\n");
    (void)fputs(text->str, out);
}

static char *spell(const Option *option)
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
        g_autofree char *spelling = spell(option);
        if ((command->options & option->bit) != 0) {
            g_string_append_printf(text, " [%s]", spelling);
        }
    }
    g_string_append_printf(text, " %s", command->arguments);
    return g_strchomp(g_string_free(text, FALSE));
}

void help_print_command(const Command *command)
{
    g_autofree char *synopsis = help_synopsis(command);

    printf("usage: %s\n\n%c%s.\n%s\n\n", synopsis, g_ascii_toupper(command->summary[0]), command->summary + 1,
           command->description);
    for (const Option *option = OPTIONS; option->name != NULL; option++) {
        g_autofree char *spelling = spell(option);
        if ((command->options & option->bit) != 0) {
            printf("  %-19s%s\n", spelling, option->summary);
        }
    }
    printf("\nexample:\n  %s\n", command->example);
}
