/* Reads the records of one file, which may still grow. It opens the file by its name for each read, and checks that the
 * bytes before its position are still the same. So the file may be edited after that position, or copied. */
#pragma once

#include "ingest/transport/transport.h"

#include <sys/stat.h>

/* As Pb__FilePosition. */
typedef struct {
    uint64_t offset;
    uint64_t line;
    uint64_t tail_hash;
    bool has_rest;
} FilePoint;

typedef enum {
    FILE_INTACT,
    FILE_CHANGED, /* before the position */
    FILE_DELETED, /* with records after the position */
} FileDamage;

typedef struct FeedFile FeedFile;

/* Borrows `path`. `start` is NULL for the beginning. No I/O. */
FeedFile *feed_file_new(const char *path, const FilePoint *start);
void feed_file_free(FeedFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FeedFile, feed_file_free)

/* Fails if reading cannot go on from the position. */
MUST_CHECK bool feed_file_check(FeedFile *file, GError **error);
/* Sets the value and place of `record`. The value is empty if the file has no more whole records. If the writer
 * `has_finished` the file, all that is left counts as a record. */
MUST_CHECK bool feed_file_next(FeedFile *file, bool has_finished, FeedRecord *record, GError **error);
/* Why the last call failed; FILE_INTACT for any other error. */
FileDamage feed_file_damage(const FeedFile *file);
/* Makes a record end at this offset, if one can, because one did when the file was shorter. */
void feed_file_break_at(FeedFile *file, uint64_t offset);
void feed_file_unread(FeedFile *file);

/* These do no I/O. */
uint64_t feed_file_offset(const FeedFile *file);
FilePoint feed_file_point(FeedFile *file);
/* As of the last read. */
const struct stat *feed_file_status(const FeedFile *file);
/* Whether a line that may have been cut short is held back, because its JSON value may go on. That lasts a second. */
bool feed_file_holds_lines(const FeedFile *file);

/* FilePoint.tail_hash at that offset of any file. */
MUST_CHECK bool feed_file_hash_tail(const char *path, uint64_t offset, uint64_t *hash, GError **error);
