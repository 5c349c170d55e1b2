
#include "cli/help/help.h"

/* Prints a roff request, and then `text` with escapes for roff. */
static void put(const char *request, const char *text)
{
    g_autoptr(GString) escaped = g_string_new(text);

    g_string_replace(escaped, "\\", "\\e", 0);
    g_string_replace(escaped, "-", "\\-", 0);
    g_string_replace(escaped, "'", "\\(aq", 0);
    g_string_replace(escaped, "`", "\\(ga", 0);
    g_string_replace(escaped, "\n", "\n\\&", 0);
    printf("%s\n\\&%s\n", request, escaped->str);
}

static void put_example(const char *lines)
{
    put(".IP\n.EX", lines);
    puts(".EE");
}

static void put_command(const Command *command)
{
    g_autofree char *synopsis = help_synopsis(command);
    g_autofree char *explanation = help_explanation(command);

    put(".SS", command->name);
    put(".B", synopsis);
    put(".PP", explanation);
    put_example(command->example);
}

static void put_option(const Option *option)
{
    g_autofree char *usage = help_option_usage(option);
    g_autofree char *both = g_strconcat(usage, ", --", option->name, " ", option->value, NULL);

    put(".TP\n.B", option->letter != 0 ? g_strchomp(both) : usage);
    put(".br", option->summary);
}

void man_page_print(void)
{
    puts(".TH TRAILHUB 1 \"\" \"trailhub " TRAILHUB_VERSION "\"\n.nr HY 0\n.nh\n.ad l");
    puts(".SH NAME\ntrailhub \\- " HELP_PURPOSE);
    put(".SH SYNOPSIS", HELP_USAGE);
    put(".SH DESCRIPTION", HELP_MORE);
    put_example(HELP_EXAMPLE);
    puts(".SH COMMANDS");
    for (const Command *command = COMMANDS; command->name != NULL; command++) {
        put_command(command);
    }
    puts(".SH OPTIONS");
    for (const Option *option = OPTIONS; option->name != NULL; option++) {
        put_option(option);
    }
    put(".SH \"EXIT STATUS\"", HELP_EXIT_STATUS);
    put(".SH \"SEE ALSO\"",
        "README.md and docs/ are installed in share/doc/trailhub. docs/reference/configuration.md "
        "describes\nthe configuration, and docs/how-to/deploy-with-systemd.md describes the systemd units.");
}
