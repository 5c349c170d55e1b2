#include "import/parse/error_policy.h"

/* An application's own errors, from RAISE_APPLICATION_ERROR. */
enum {
    FIRST_APPLICATION_ERROR = 20000,
    LAST_APPLICATION_ERROR = 20999
};

static const struct {
    const char *kind;
    const char *oracle_errors;
} KINDS[PRM_ERROR_KINDS] = {
    [PRM_ERROR_DEFAULT] = {"default", ""},
    [PRM_ERROR_MISSING_ROW] = {"missing_row", "1403 100"},
    [PRM_ERROR_DUPLICATE_KEY] = {"duplicate_key", "1"},
    {"'22001'", "12899 1401"},
    {"'22003'", "1438 1426"},
    {"'22012'", "1476"},
    {"22P02", "1722"},
    {"'23502'", "1400 1407"},
    {"'23503'", "2291 2292"},
    {"'23514'", "2290"},
    {"P0001", ""},
};

/* -1 if PostgreSQL has no such error in the data. */
static int kind_of(int number)
{
    g_autofree char *text = g_strdup_printf("%d", number);

    for (int kind = 0; kind < PRM_ERROR_KINDS; kind++) {
        if (word_is_among(text, KINDS[kind].oracle_errors)) {
            return kind;
        }
    }
    return number >= FIRST_APPLICATION_ERROR && number <= LAST_APPLICATION_ERROR ? PRM_ERROR_KINDS - 1 : -1;
}

static PrmAction take_action(Importer *importer, const PrmToken **at)
{
    const PrmPlace place = (*at)->place;

    if (prm_take(at, "DISCARD IGNORE EXCEPTION")) {
        return PRM_ACTION_DISCARD;
    }
    if (prm_take(at, "TRANSDISCARD TRANSEXCEPTION")) {
        importer_drop(importer, place, "REPERROR for a whole transaction",
                      "the spoke stops, and `trailhub skip` discards the transaction");
        return PRM_ACTION_STOP;
    }
    if (prm_take(at, "RETRYOP TRANSABORT")) {
        importer_drop(importer, place, "the retries of REPERROR", "the spoke stops, and retries from time to time");
        return PRM_ACTION_STOP;
    }
    return prm_take(at, "ABEND") ? PRM_ACTION_STOP : PRM_ACTION_UNSET;
}

bool prm_policy_take(Importer *importer, const PrmToken **at, PrmPolicy *policy, GError **error)
{
    const PrmPlace place = (*at)->place;
    const bool has_parentheses = prm_take(at, "(");

    if (prm_take(at, "RESET")) {
        *policy = (PrmPolicy){0};
    } else {
        const bool is_default = prm_is(*at, "DEFAULT");
        const bool is_named = prm_take(at, "DEFAULT DEFAULT2");

        (void)prm_take(at, "ORA");
        (void)prm_take(at, "-");
        const int number = is_named ? 0 : prm_take_number(at);
        (void)prm_take(at, ",");
        const PrmAction action = take_action(importer, at);
        const int kind = is_default ? PRM_ERROR_DEFAULT : kind_of(number);

        if (number < 0 || action == PRM_ACTION_UNSET) {
            return prm_expected(*at, "DEFAULT or an error number, and then an action such as DISCARD", error);
        }
        if (kind >= 0) {
            policy->actions[kind] = action;
        } else if (is_named) {
            importer_drop(importer, place, "REPERROR for DEFAULT2", "a discard is always kept, so it cannot fail");
        } else {
            importer_note(importer, place, "dropped REPERROR for error %d: trailhub knows no SQLSTATE for it", number);
        }
    }
    while (has_parentheses && !prm_take(at, ")")) {
        if ((*at)++->kind == PRM_END) {
            return prm_expected(--*at, "a closing parenthesis", error);
        }
    }
    return true;
}

PrmAction prm_policy_action(const PrmPolicy *policy, size_t kind)
{
    const PrmAction own = policy->actions[kind];

    return own != PRM_ACTION_UNSET ? own : MAX(policy->actions[PRM_ERROR_DEFAULT], PRM_ACTION_STOP);
}

const char *prm_policy_yaml(Arena *arena, const PrmPolicy *policy)
{
    static const char *const names[] = {
        [PRM_ACTION_STOP] = "stop", [PRM_ACTION_DISCARD] = "discard", [PRM_ACTION_OVERWRITE] = "overwrite"};
    g_autoptr(GPtrArray) pairs = g_ptr_array_new();

    for (size_t kind = 0; kind < PRM_ERROR_KINDS; kind++) {
        if (policy->actions[kind] != PRM_ACTION_UNSET) {
            g_ptr_array_add(pairs,
                            (void *)arena_format(arena, "%s: %s", KINDS[kind].kind, names[policy->actions[kind]]));
        }
    }
    return pairs->len > 0 ? arena_format(arena, "{%s}", arena_join(arena, pairs, ", ")) : NULL;
}
