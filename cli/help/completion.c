
#include "cli/help/help.h"

static const char START[] = "# bash completion for trailhub, from `trailhub --bash-completion`\n"
                            "_trailhub() {\n"
                            "    local word=$2 before=$3 at=$COMP_CWORD choices=()\n"
                            "    # bash splits --option=value into three words.\n"
                            "    [[ $word != = ]] || word=\n"
                            "    [[ $before != = ]] || before=${COMP_WORDS[at - 2]}\n"
                            "    case $before in\n";

static const char MIDDLE[] = "    esac\n"
                             "    case \"${COMP_WORDS[*]:1:at-1} \" in\n";

static const char END[] = "    esac\n"
                          "    mapfile -t COMPREPLY < <(compgen -W \"${choices[*]}\" -- \"$word\" | sort -u)\n"
                          "}\n"
                          "complete -F _trailhub trailhub\n";

static void print_value_case(const Option *option)
{
    const char *kind = g_str_equal(option->value, "FILE") ? "-f" : g_str_equal(option->value, "DIR") ? "-d" : NULL;

    printf("    --%s", option->name);
    if (option->letter != 0) {
        printf(" | -%c", option->letter);
    }
    puts(")");
    if (kind != NULL) {
        printf("        compopt -o filenames 2>/dev/null\n"
               "        mapfile -t COMPREPLY < <(compgen %s -- \"$word\")\n",
               kind);
    }
    puts("        return ;;");
}

static void print_command_case(const Command *command)
{
    printf("    '%s '*) choices=(--help", command->name);
    for (const Option *option = OPTIONS; option->name != NULL; option++) {
        if ((command->options & option->bit) != 0) {
            printf(" --%s", option->name);
        }
    }
    puts(") ;;");
}

/* Offers the first word of each command, or the second word after the first. */
static void print_name_cases(void)
{
    puts("    *)");
    puts("        local typed=${COMP_WORDS[*]:1:at-1} name");
    printf("        for name in --help --version");
    for (const Command *command = COMMANDS; command->name != NULL; command++) {
        printf(" '%s'", command->name);
    }
    puts("; do\n"
         "            [[ -n $typed ]] || choices+=(\"${name%% *}\")\n"
         "            [[ $name != \"$typed \"* ]] || choices+=(\"${name#* }\")\n"
         "        done ;;");
}

void completion_print(void)
{
    (void)fputs(START, stdout);
    for (const Option *option = OPTIONS; option->name != NULL; option++) {
        if (option->value != NULL) {
            print_value_case(option);
        }
    }
    (void)fputs(MIDDLE, stdout);
    for (const Command *command = COMMANDS; command->name != NULL; command++) {
        print_command_case(command);
    }
    print_name_cases();
    (void)fputs(END, stdout);
}
