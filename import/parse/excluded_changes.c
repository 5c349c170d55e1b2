#include "import/parse/excluded_changes.h"

#include <string.h>

#define REPLICAT_TAG "00"
#define USUAL_GOLDENGATE_NAMES "^(c##)?(o?gg|golden_?gate)|_o?gg$"

/* The name may have its container before it. */
static bool is_goldengate(const char *name, const char *login)
{
    const char *dot = strrchr(name, '.');

    name = dot != NULL ? dot + 1 : name;
    return (login != NULL && g_ascii_strcasecmp(name, login) == 0) ||
           g_regex_match_simple(USUAL_GOLDENGATE_NAMES, name, G_REGEX_CASELESS, 0);
}

PrmObstacle excluded_changes_obstacle(Arena *arena, const PrmToken *statement, const char *login)
{
    for (const PrmToken *at = statement; at->kind != PRM_END; at++) {
        if (!prm_is(at, "EXCLUDEUSER EXCLUDEUSERID EXCLUDETRANS EXCLUDETAG INCLUDETAG")) {
            continue;
        }
        const PrmToken *argument = at + 1;
        const char *excluded = prm_take_text(arena, &argument);
        const bool is_own = prm_is(at, "EXCLUDETAG") ? g_str_equal(excluded, REPLICAT_TAG)
                                                     : !prm_is(at, "INCLUDETAG") && is_goldengate(excluded, login);

        if (!is_own) {
            return (PrmObstacle){"this line keeps the changes of a user or a tag back, and trailhub takes every change",
                                 "if only Replicats make those changes, or the sites should get them, remove it",
                                 at->place};
        }
    }
    return (PrmObstacle){0};
}
