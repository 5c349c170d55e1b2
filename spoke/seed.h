/* One source's part of the seed file that the site has imported (trail/seed_file.h). At each of the file's cuts, the
 * spoke loads from it, and not from the hub. For the apply thread. */
#pragma once

#include "net/agent_runner.h"
#include "proto/position.h"
#include "proto/seed.pb-c.h"

typedef struct {
    const char *spoke;
    char *directory;
    Pb__SeedParts *parts; /* NULL without a file */
    Position missed;      /* a cut at which the spoke has stopped for lack of the file */
    bool is_declined;     /* the operator wants a load over the link instead */
} Seed;

/* Borrows `spoke`. No I/O. */
Seed seed_new(const char *data_dir, const char *spoke, const char *source);
void seed_clear(Seed *seed);

/* Call at the start of each try. Looks for a file, and tells the hub which cuts the spoke needs to reach first. */
MUST_CHECK bool seed_find(Seed *seed, Runner *runner, const Position *position, GError **error);
/* Where to ask for the trail. A target that has nothing yet has no use for the changes before the file. */
Position seed_start(const Seed *seed, const Position *position);
/* For a position in the trail that the hub is sending. Removes the file if the target has passed all its cuts, or if
 * they belong to another epoch, and so will never come. */
void seed_pass(Seed *seed, Runner *runner, const Position *position);
/* Removes the file, and lets the spoke pass its cuts without it. */
MUST_CHECK bool seed_decline(Seed *seed, GError **error);

/* Fails if the trail skips from `position` to `before`, and so lacks a cut of the file. */
MUST_CHECK bool seed_check_gap(const Seed *seed, const char *source, const Position *position, const Position *before,
                               GError **error);

bool seed_has_snapshot(const Seed *seed, uint64_t snapshot);
/* For the cut of a load. Sets `*is_skipped` if the tables will come from elsewhere. Fails if they are in a seed file
 * that the site has not imported. */
MUST_CHECK bool seed_check_load(Seed *seed, Runner *runner, const Pb__Cut *cut, const Position *position,
                                bool *is_skipped, GError **error);
