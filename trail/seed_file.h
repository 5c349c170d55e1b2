/* A seed file has the snapshots that load one spoke. It is a segment (segment.h), so each block has a checksum:
 *
 *   (label snapshot-block...)... label
 *
 * A label is a block of sequence 0 that holds a Pb__SeedLabel. The file has no cut: the spoke still gets that from the
 * hub, with all the changes after it. All calls block. */
#pragma once

#include "certs/identity.h"
#include "proto/seed.pb-c.h"
#include "trail/block.h"

/* The hint for a spoke that has no usable seed file. A format, for the spoke's name twice. */
#define SEED_HINT                                                                                                      \
    "make a new file with `trailhub seed create %s FILE` while the spoke is stopped, or load over the link: trailhub " \
    "resync %s"

/* The hub no longer has the changes that follow the file. Returns false. */
bool seed_error_too_old(GError **error, const char *spoke, const char *source);

typedef struct SeedWriter SeedWriter;

/* Fails if `path` exists. The file gets that name only when it is finished. `own` has a certificate in `data_dir`. */
SeedWriter *seed_writer_open(const char *path, const char *spoke, const char *data_dir, const Identity *own,
                             GError **error);
/* Removes the file, unless it is finished. */
void seed_writer_close(SeedWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SeedWriter, seed_writer_close)

MUST_CHECK bool seed_writer_begin_part(SeedWriter *writer, const Pb__SeedPart *part, GError **error);
MUST_CHECK bool seed_writer_append(SeedWriter *writer, const Block *block, GError **error);
/* Returns once the file is durable. */
MUST_CHECK bool seed_writer_finish(SeedWriter *writer, GError **error);
uint64_t seed_writer_bytes(const SeedWriter *writer);

/* Checks the whole file, and unpacks it into the spoke's directory, in place of an earlier one. After a failure,
 * nothing has changed. */
MUST_CHECK bool seed_file_import(const char *path, const char *spoke, const char *data_dir, GError **error);

/* Where that puts one source's parts. Each is a SnapshotCopy there. */
char *seed_directory(const char *data_dir, const char *spoke, const char *source);
/* Leaves `*parts` NULL if there are none. */
MUST_CHECK bool seed_read_parts(const char *directory, Pb__SeedParts **parts, GError **error);
