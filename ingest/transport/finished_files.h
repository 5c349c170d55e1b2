/* The files of a feed's directory that have been read to their end, to tell them from files that came too late or have
 * changed since. The list is a file in data_dir. A position holds only a summary, which serves if that file is lost. */
#pragma once

#include "base/error.h"
#include "ingest/transport/transport_position.pb-c.h"

#include <sys/stat.h>

typedef struct FinishedFiles FinishedFiles;

/* Borrows both paths. The list may also have files after the stored position, which were read but not committed. */
FinishedFiles *finished_files_load(const char *feed_directory, const char *data_directory, GError **error);
/* Forgets the files that `position`, which may be NULL, has not passed. */
void finished_files_rewind(FinishedFiles *files, const Pb__DirectoryPosition *position);
/* Writes the list anew, without most of the files that are gone. Call it before finished_files_add(). */
MUST_CHECK bool finished_files_save(FinishedFiles *files, GError **error);
/* Makes the additions durable. */
MUST_CHECK bool finished_files_sync(FinishedFiles *files, GError **error);
void finished_files_free(FinishedFiles *files);

MUST_CHECK bool finished_files_add(FinishedFiles *files, const char *name, const struct stat *status,
                                   uint64_t tail_hash, GError **error);
/* 0 if the list does not have the file. */
uint64_t finished_files_size(const FinishedFiles *files, const char *name);

/* Notes that a file is in the directory, or with a `status` of NULL that it is not. Sets `*is_known` unless the file is
 * there and is not one that has been read. */
MUST_CHECK bool finished_files_compare(FinishedFiles *files, const char *name, const struct stat *status,
                                       bool *is_known, GError **error);
/* Counts a file as read, as it is now. */
MUST_CHECK bool finished_files_adopt(FinishedFiles *files, const char *name, GError **error);
/* Adopts those of `names` that the position's summary recognises, and removes them from the array. The array must hold
 * every file that finished_files_compare() did not know. */
MUST_CHECK bool finished_files_recognise(FinishedFiles *files, const Pb__DirectoryPosition *position, GPtrArray *names,
                                         GError **error);
/* The names of the files that are not known to be in the directory. They are borrowed, and sorted. */
GPtrArray *finished_files_absent(const FinishedFiles *files);

/* Sets the summary, which borrows from `files`. */
void finished_files_summarise(FinishedFiles *files, Pb__DirectoryPosition *position);
