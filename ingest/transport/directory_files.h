/* Knows which file of a feed's directory is read now, and which come next. Every file that sorts before it must be a
 * finished one. Any other holds records that were missed, and is a gap. */
#pragma once

#include "ingest/transport/directory_watch.h"
#include "ingest/transport/finished_files.h"
#include "ingest/transport/transport.h"

typedef struct {
    const TransportOptions *options;
    const Pb__DirectoryPosition *read_to; /* the further of the stored positions, or NULL */
    DirectoryWatch *watch;
    FinishedFiles *finished;
    char *last_finished; /* empty at first */
    char *name;          /* of the file that is being read, or else the same as `last_finished` */
    GTree *waiting;      /* the names of the files after that */
    GPtrArray *missed;
} DirectoryFiles;

/* Borrows the options and `read_to`. Either position may be NULL. No I/O. */
void directory_files_init(DirectoryFiles *files, const TransportOptions *options, const Pb__DirectoryPosition *start,
                          const Pb__DirectoryPosition *read_to);
void directory_files_clear(DirectoryFiles *files);
/* Compares the directory with the list of finished files. It does not look into the file of `start`. */
MUST_CHECK bool directory_files_open(DirectoryFiles *files, const Pb__DirectoryPosition *start, GError **error);

/* As directory_watch_update() and directory_watch_list(). */
MUST_CHECK bool directory_files_update(DirectoryFiles *files, GError **error);
MUST_CHECK bool directory_files_list(DirectoryFiles *files, GError **error);

bool directory_files_has_waiting(const DirectoryFiles *files);
/* The name of the last waiting file, or else `name`. */
const char *directory_files_last(const DirectoryFiles *files);
/* Makes the first waiting file the one that is being read. */
void directory_files_advance(DirectoryFiles *files);
MUST_CHECK bool directory_files_finish(DirectoryFiles *files, const struct stat *status, uint64_t tail_hash,
                                       GError **error);
