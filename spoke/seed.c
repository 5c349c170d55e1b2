#include "spoke/seed.h"

#include "base/files.h"
#include "base/log.h"
#include "trail/seed_file.h"

Seed seed_new(const char *data_dir, const char *spoke, const char *source)
{
    return (Seed){spoke, .directory = seed_directory(data_dir, spoke, source)};
}

void seed_clear(Seed *seed)
{
    message_free(seed->parts);
    g_free(seed->directory);
}

/* The first cut of the file that `position` has not passed. All zero if there is none. */
static Position next_cut(const Seed *seed, const Position *position)
{
    for (size_t i = 0; seed->parts != NULL && i < seed->parts->n_parts; i++) {
        const Position cut = position_from_message(seed->parts->parts[i]->cut);
        if (cut.epoch != position->epoch || cut.sequence > position->sequence) {
            return cut;
        }
    }
    return (Position){0};
}

static void report(const Seed *seed, Runner *runner, const Position *position)
{
    const Position next = next_cut(seed, position);
    const Pb__SeedParts *parts = next.epoch != 0 ? seed->parts : NULL;
    const Position last = parts != NULL ? position_from_message(parts->parts[parts->n_parts - 1]->cut) : seed->missed;
    Pb__Report *own = runner_edit(runner);

    message_free(own->next_seed_cut);
    message_free(own->last_seed_cut);
    own->next_seed_cut = next.epoch != 0 ? message_from_position(&next) : NULL;
    own->last_seed_cut = last.epoch != 0 ? message_from_position(&last) : NULL;
    runner_publish(runner);
}

static bool remove_file(Seed *seed, GError **error)
{
    g_clear_pointer(&seed->parts, message_free);
    return !g_file_test(seed->directory, G_FILE_TEST_IS_DIR) || directory_remove(seed->directory, error);
}

bool seed_find(Seed *seed, Runner *runner, const Position *position, GError **error)
{
    g_clear_pointer(&seed->parts, message_free);
    if (!seed_read_parts(seed->directory, &seed->parts, error)) {
        return error_hint(error, "import the seed file again, as the user that runs the spoke");
    }
    if (next_cut(seed, position).epoch == 0) {
        seed_pass(seed, runner, position);
    }
    report(seed, runner, position);
    return true;
}

Position seed_start(const Seed *seed, const Position *position)
{
    const Position first = next_cut(seed, position);

    return position->sequence == 0 && first.epoch != 0
               ? (Position){.epoch = first.epoch, .sequence = first.sequence - 1}
               : *position;
}

void seed_pass(Seed *seed, Runner *runner, const Position *position)
{
    const Position next = next_cut(seed, position);
    g_autoptr(GError) failure = NULL;

    if (seed->parts == NULL || (next.epoch != 0 && next.epoch == position->epoch)) {
        return;
    }
    log_info(runner_who(runner), "has passed its seed file, and removes %s", seed->directory);
    if (!remove_file(seed, &failure)) {
        log_error(runner_who(runner), "cannot remove its seed file", failure);
    }
    report(seed, runner, position);
}

bool seed_decline(Seed *seed, GError **error)
{
    seed->is_declined = true;
    seed->missed = (Position){0};
    return remove_file(seed, error);
}

bool seed_check_gap(const Seed *seed, const char *source, const Position *position, const Position *before,
                    GError **error)
{
    const Position first = next_cut(seed, position);

    return first.epoch == 0 || (first.epoch == before->epoch && first.sequence > before->sequence) ||
           seed_error_too_old(error, seed->spoke, source);
}

bool seed_has_snapshot(const Seed *seed, uint64_t snapshot)
{
    for (size_t i = 0; seed->parts != NULL && i < seed->parts->n_parts; i++) {
        if (seed->parts->parts[i]->snapshot == snapshot) {
            return true;
        }
    }
    return false;
}

bool seed_check_load(Seed *seed, Runner *runner, const Pb__Cut *cut, const Position *position, bool *is_skipped,
                     GError **error)
{
    seed->is_declined &= cut->is_for_seed;
    *is_skipped = !seed_has_snapshot(seed, cut->snapshot) && (next_cut(seed, position).epoch != 0 || seed->is_declined);
    if (*is_skipped || !cut->is_for_seed || seed_has_snapshot(seed, cut->snapshot)) {
        return true;
    }
    seed->missed = *position;
    report(seed, runner, position);
    error_set(error, ERROR_PROBLEM, "its tables are in a seed file, which it does not have");
    error_hint(error, "on its host, run: trailhub seed import %s FILE", seed->spoke);
    return error_hint(error, "if that file is lost, " SEED_HINT, seed->spoke, seed->spoke);
}
