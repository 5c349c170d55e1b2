#include "import/parse/switches.h"

#define EQUAL_TABLES "a spoke's table always equals the source's"

enum {
    HANDLE_COLLISIONS,
    INSERT_MISSING_UPDATES,
    OVERRIDE_DUPLICATES,
    ALLOW_DUPLICATE_MAPS,
};

static const struct {
    const char *on;
    const char *off;
    const char *obstacle;
} SWITCHES[PRM_SWITCHES] = {
    [HANDLE_COLLISIONS] = {"HANDLECOLLISIONS", "NOHANDLECOLLISIONS", NULL},
    [INSERT_MISSING_UPDATES] = {"INSERTMISSINGUPDATES", "NOINSERTMISSINGUPDATES", NULL},
    [OVERRIDE_DUPLICATES] = {"OVERRIDEDUPS", "NOOVERRIDEDUPS", NULL},
    [ALLOW_DUPLICATE_MAPS] = {"ALLOWDUPTARGETMAP", "NOALLOWDUPTARGETMAP", NULL},
    {"IGNOREINSERTS", "GETINSERTS", "IGNOREINSERTS keeps inserts back, but " EQUAL_TABLES},
    {"IGNOREUPDATES", "GETUPDATES", "IGNOREUPDATES keeps updates back, but " EQUAL_TABLES},
    {"IGNOREUPDATEAFTERS", "GETUPDATEAFTERS", "IGNOREUPDATEAFTERS keeps updates back, but " EQUAL_TABLES},
    {"IGNOREDELETES", "GETDELETES", "IGNOREDELETES keeps deletes back, but " EQUAL_TABLES},
    {"IGNORETRUNCATES", "GETTRUNCATES", "IGNORETRUNCATES keeps the rows of a truncated table, but " EQUAL_TABLES},
    {"IGNOREAPPLOPS", "GETAPPLOPS", "IGNOREAPPLOPS keeps the application's changes back, but " EQUAL_TABLES},
    {"INSERTALLRECORDS", "NOINSERTALLRECORDS", "INSERTALLRECORDS makes a row of each change, but " EQUAL_TABLES},
    {"INSERTUPDATES", "NOINSERTUPDATES", "INSERTUPDATES makes a row of each update, but " EQUAL_TABLES},
    {"INSERTDELETES", "NOINSERTDELETES", "INSERTDELETES makes a row of each delete, but " EQUAL_TABLES},
    {"UPDATEDELETES", "NOUPDATEDELETES", "UPDATEDELETES keeps deleted rows, but " EQUAL_TABLES},
    {"UPDATEINSERTS", "NOUPDATEINSERTS", "UPDATEINSERTS turns inserts into updates, but " EQUAL_TABLES},
    {"SPACESTONULL", "NOSPACESTONULL", "SPACESTONULL changes values, but " EQUAL_TABLES},
};

/* -1 for any other token. */
static int find_switch(const PrmToken *token)
{
    for (int i = 0; i < PRM_SWITCHES; i++) {
        if (prm_is(token, SWITCHES[i].on) || prm_is(token, SWITCHES[i].off)) {
            return i;
        }
    }
    return -1;
}

bool prm_is_switch(const PrmToken *token)
{
    return find_switch(token) >= 0;
}

static bool is_on(const PrmSwitches *switches, int index)
{
    return switches->places[index].file != NULL;
}

bool prm_switch_take(Importer *importer, const PrmToken **at, PrmSwitches *switches)
{
    const PrmToken *token = *at;
    const int index = find_switch(token);

    if (index < 0) {
        return false;
    }
    if (prm_is(token, SWITCHES[index].off) && !is_on(switches, index)) {
        importer_drop(importer, token->place, SWITCHES[index].off, "trailhub does this by default");
    }
    switches->places[index] = prm_is(token, SWITCHES[index].on) ? token->place : (PrmPlace){0};
    ++*at;
    return true;
}

PrmObstacle prm_switches_obstacle(const PrmSwitches *switches)
{
    for (int i = 0; i < PRM_SWITCHES; i++) {
        if (is_on(switches, i) && SWITCHES[i].obstacle != NULL) {
            return (PrmObstacle){SWITCHES[i].obstacle, "if an equal table will do, remove the parameter",
                                 switches->places[i]};
        }
    }
    return (PrmObstacle){0};
}

PrmPolicy prm_switches_policy(const PrmSwitches *switches)
{
    PrmPolicy policy = switches->reperror;

    if (is_on(switches, HANDLE_COLLISIONS) || is_on(switches, INSERT_MISSING_UPDATES)) {
        policy.actions[PRM_ERROR_MISSING_ROW] = PRM_ACTION_OVERWRITE;
    }
    if (is_on(switches, HANDLE_COLLISIONS) || is_on(switches, OVERRIDE_DUPLICATES)) {
        policy.actions[PRM_ERROR_DUPLICATE_KEY] = PRM_ACTION_OVERWRITE;
    }
    return policy;
}

bool prm_switches_allow_duplicates(const PrmSwitches *switches)
{
    return is_on(switches, ALLOW_DUPLICATE_MAPS);
}
