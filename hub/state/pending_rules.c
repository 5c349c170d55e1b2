#include "hub/state/pending_rules.h"

#include "base/files.h"
#include "base/log.h"

#include <inttypes.h>

#define PENDING_WORD " pending"

struct PendingRules {
    char *path;
    uint64_t spec; /* 0 if unknown */
    bool is_pending;
    bool has_started;
    GArray *replaced; /* earlier specs that were pending; their cuts may still arrive */
};

PendingRules *pending_rules_open(const char *path)
{
    PendingRules *pending = g_new(PendingRules, 1);
    g_autofree char *text = NULL;
    char *rest = NULL;

    *pending = (PendingRules){g_strdup(path), .replaced = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
    if (g_file_get_contents(path, &text, NULL, NULL)) {
        pending->spec = g_ascii_strtoull(text, &rest, 16);
        pending->is_pending = pending->spec != 0 && g_str_has_prefix(rest, PENDING_WORD);
    }
    return pending;
}

void pending_rules_free(PendingRules *pending)
{
    g_array_unref(pending->replaced);
    g_free(pending->path);
    g_free(pending);
}

static void store(PendingRules *pending, uint64_t spec, bool is_pending)
{
    if (spec == pending->spec && is_pending == pending->is_pending) {
        return;
    }
    g_autofree char *directory = g_path_get_dirname(pending->path);
    g_autofree char *text = g_strdup_printf("%016" PRIx64 "%s\n", spec, is_pending ? PENDING_WORD : "");
    g_autoptr(GError) failure = NULL;

    pending->spec = spec;
    pending->is_pending = is_pending;
    if (!directory_make(directory, &failure) || !file_replace(pending->path, text, strlen(text), &failure)) {
        log_error("hub", "cannot record whether its rules are in force", failure);
    }
}

void pending_rules_set_spec(PendingRules *pending, uint64_t spec)
{
    const bool was_edited = pending->spec != 0 && pending->spec != spec;

    if (was_edited && pending->is_pending) {
        g_array_append_val(pending->replaced, pending->spec);
    }
    store(pending, spec, pending->has_started || was_edited || pending->is_pending);
    pending->has_started = true;
}

void pending_rules_withdraw(PendingRules *pending)
{
    store(pending, pending->spec, false);
}

static bool take_replaced(PendingRules *pending, uint64_t spec)
{
    for (guint i = 0; i < pending->replaced->len; i++) {
        if (g_array_index(pending->replaced, uint64_t, i) == spec) {
            g_array_remove_range(pending->replaced, 0, i + 1);
            return true;
        }
    }
    return false;
}

void pending_rules_take_cut(PendingRules *pending, uint64_t last, uint64_t next)
{
    const bool is_change = last != 0 && last != next;

    if (is_change && next == pending->spec) {
        g_array_set_size(pending->replaced, 0);
    }
    if (is_change || next == pending->spec) {
        store(pending, pending->spec, is_change && take_replaced(pending, next));
    }
}

bool pending_rules_must_keep(const PendingRules *pending, uint64_t in_force)
{
    return in_force != pending->spec && !pending->is_pending;
}

bool pending_rules_match(const PendingRules *pending, uint64_t in_force)
{
    return in_force == pending->spec;
}
