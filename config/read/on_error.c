#include "config/read/on_error.h"

#include "base/sqlstate.h"
#include "config/errors.h"
#include "config/read/values.h"
#include "proto/message.h"

/* NULL if `kind` is not valid. */
static char *sqlstate_of(const char *kind)
{
    static const char *const names[][2] = {
        {"missing_row", MISSING_ROW}, {"duplicate_key", UNIQUE_VIOLATION}, {"default", ""}};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_ascii_strcasecmp(kind, names[i][0]) == 0) {
            return g_strdup(names[i][1]);
        }
    }
    return g_regex_match_simple("\\A[0-9FHPX][0-9A-Z]([0-9A-Z]{3})?\\z", kind, G_REGEX_CASELESS, 0)
               ? g_ascii_strup(kind, -1)
               : NULL;
}

static void add_policy(GPtrArray *policies, const char *sqlstate, Pb__ErrorAction action)
{
    Pb__Policy *policy = MESSAGE_NEW(policy);

    policy->sqlstate = g_strdup(sqlstate);
    policy->action = action;
    g_ptr_array_add(policies, policy);
}

static bool read_policy(const YamlEntry *entry, void *policies, GError **error)
{
    g_autofree char *sqlstate = sqlstate_of(entry->key);
    Pb__ErrorAction action = PB__ERROR_ACTION__STOP;

    if (sqlstate == NULL) {
        config_error_at(error, entry->line, "%s is not a kind of error", entry->label);
        return error_hint(error, "write missing_row, duplicate_key, default, a SQLSTATE such as 23514, or its class");
    }
    if (sqlstate_classify(sqlstate) == ERROR_RETRY) {
        config_error_at(error, entry->line, "SQLSTATE %s is a temporary error, so the spoke always tries again",
                        sqlstate);
        return error_hint(error, "remove it");
    }
    if (!setting_read_error_action(entry, &action, error)) {
        return false;
    }
    if (action == PB__ERROR_ACTION__OVERWRITE && !g_str_equal(sqlstate, MISSING_ROW) &&
        !g_str_equal(sqlstate, UNIQUE_VIOLATION)) {
        config_error_at(error, entry->line, "only missing_row and duplicate_key can be overwritten");
        return error_hint(error, "write stop or discard for %s", entry->label);
    }
    add_policy(policies, sqlstate, action);
    return true;
}

bool on_error_read(const YamlEntry *entry, void *target, GError **error)
{
    static const NameKind kind = {"missing_row", read_policy, sqlstate_of, "keep one of them"};
    GPtrArray *policies = *(GPtrArray **)target;
    Pb__ErrorAction action = PB__ERROR_ACTION__STOP;

    if (entry->value->text == NULL) {
        return section_read_names(entry, &kind, policies, error);
    }
    if (!setting_read_error_action(entry, &action, error)) {
        return false;
    }
    if (action == PB__ERROR_ACTION__OVERWRITE) {
        add_policy(policies, MISSING_ROW, action);
        add_policy(policies, UNIQUE_VIOLATION, action);
    } else {
        add_policy(policies, "", action);
    }
    return true;
}
