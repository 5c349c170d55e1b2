#include "spoke/origin_check.h"

#include "proto/message.h"
#include "target/error_hints.h"
#include "trail/receiver.h"

static bool check_is_not_source(Target *target, const Pb__Cut *cut, GError **error)
{
    bool is_source = false;
    const bool ok = target->driver->origin->is_source_of(target, cut, &is_source, error);

    if (!is_source) {
        return ok;
    }
    error_set(error, ERROR_PROBLEM, "the target is the database of source %s: it has that source's slot",
              target->source);
    return error_hint(error, OWN_DATABASE_HINT);
}

bool origin_check_early(Target *target, Connection *conn, Latch *latch, GError **error)
{
    bool is_a_source = false;
    const bool ok = target->driver->origin->is_a_source(target, &is_a_source, error);

    if (!is_a_source) {
        return ok;
    }
    g_autoptr(Pb__Cut) cut = trail_receive_last_cut(conn, latch, target->source, error);
    return cut != NULL && check_is_not_source(target, cut, error);
}

static bool check_last_cut_has_no_cycle(Target *target, Runner *runner, Connection *conn, GError **error)
{
    g_autoptr(Pb__Cut) last = trail_receive_last_cut(conn, runner_latch(runner), target->source, error);
    g_autoptr(GPtrArray) cyclic = last != NULL ? target->driver->origin->find_cycles(target, last->plan, error) : NULL;

    if (cyclic == NULL) {
        return false;
    }
    runner_edit(runner)->has_loop = cyclic->len > 0;
    runner_publish(runner);
    if (cyclic->len == 0) {
        return true;
    }
    const Pb__Table *table = cyclic->pdata[0];
    const char *feeder = table->upstreams[0]->source;
    g_autoptr(GString) literal = g_string_new(feeder);

    g_string_replace(literal, "'", "''", 0);
    error_set(error, ERROR_PROBLEM, "%s would go round in a loop: source %s has its rows from this very table",
              table->label, target->source);
    error_hint(error, "take the table out of the configuration, or give it another `target:`; then: trailhub reload");
    return error_hint(error,
                      "if no spoke feeds the database of source %s from source %s any more, run in that database: "
                      "DELETE FROM trailhub.positions WHERE source = '%s'",
                      target->source, feeder, literal->str);
}

static void leave_out(Pb__Cut *cut, Pb__Table *table)
{
    message_take_text(&table->problem, g_strdup("would go round in a loop"));
    if (table->is_in_snapshot) {
        cut->snapshot = 0;
        cut->purpose = PB__PURPOSE__LOAD;
        for (size_t i = 0; i < cut->plan->n_tables; i++) {
            cut->plan->tables[i]->is_in_snapshot = false;
        }
    }
}

bool origin_check_cut(Target *target, Runner *runner, Connection *conn, uint64_t hub, Pb__Cut *cut, GError **error)
{
    const OriginDriver *stored = target->driver->origin;

    if (!check_is_not_source(target, cut, error) || !stored->set_origin(target, hub, cut, error)) {
        return false;
    }
    g_autoptr(GPtrArray) cyclic = stored->find_cycles(target, cut->plan, error);
    if (cyclic == NULL || (cyclic->len > 0 && !check_last_cut_has_no_cycle(target, runner, conn, error))) {
        return false;
    }
    for (guint i = 0; i < cyclic->len; i++) {
        leave_out(cut, cyclic->pdata[i]);
    }
    return stored->set_upstreams(target, cut->plan, error);
}
