/* A file is finished once it has been read to its end AFTER a later one was seen, because its writer may add to it
 * until then. */
#include "ingest/transport/directory_transport.h"

#include "base/log.h"
#include "ingest/transport/directory_files.h"
#include "ingest/transport/feed_file.h"
#include "ingest/transport/file_names.h"
#include "ingest/transport/transport_start.h"

#include <unistd.h>

typedef struct {
    Transport transport;
    TransportOptions options;
    TransportStart stored;
    DirectoryFiles files;
    GStringChunk *paths;  /* for places */
    FeedFile *file;       /* NULL between files */
    uint64_t was_read_to; /* an offset in `file` */
    char *read_to_name;   /* of the last file that the stored positions have reached */
    char *end_name;       /* NULL once the end has been reached */
    uint64_t end_size;
    FeedRecord record;
} DirectoryTransport;

static FeedFile *new_file(DirectoryTransport *directory, const char *name, const FilePoint *start)
{
    g_autofree char *path = g_build_filename(directory->options.feed->directory, name, NULL);

    return feed_file_new(g_string_chunk_insert(directory->paths, path), start);
}

static void begin_file(DirectoryTransport *directory, const FilePoint *start)
{
    const DirectoryFiles *files = &directory->files;

    directory->file = new_file(directory, files->name, start);
    directory->was_read_to = 0;
    if (directory_position_has_passed(files->read_to, files->name)) {
        directory->was_read_to = UINT64_MAX;
    } else if (files->read_to != NULL && g_strcmp0(files->name, directory->read_to_name) == 0) {
        directory->was_read_to = files->read_to->file->offset;
        feed_file_break_at(directory->file, directory->was_read_to);
    }
}

static bool finish_file(DirectoryTransport *directory, GError **error)
{
    const FilePoint end = feed_file_point(directory->file);
    struct stat status = *feed_file_status(directory->file);

    status.st_size = (off_t)end.offset;
    if (!directory_files_finish(&directory->files, &status, end.tail_hash, error)) {
        return false;
    }
    g_clear_pointer(&directory->file, feed_file_free);
    return true;
}

static bool passes_damage(DirectoryTransport *directory, const FeedFile *file, GError **error)
{
    const FileDamage damage = feed_file_damage(file);

    return damage != FILE_INTACT &&
           transport_passes_gap(&directory->options,
                                damage == FILE_CHANGED ? "to read the file from its beginning, as it is now"
                                                       : "to go on without those records",
                                error);
}

static bool fail_to_read(DirectoryTransport *directory, GError **error)
{
    g_autoptr(GError) failure = NULL;

    /* The committed position may not know how long the file became, so the list is to tell the next try. */
    if (feed_file_damage(directory->file) == FILE_DELETED &&
        !finished_files_add(directory->files.finished, directory->files.name, feed_file_status(directory->file), 0,
                            &failure)) {
        log_error(directory->options.who, "cannot note a deleted file", failure);
    }
    return passes_damage(directory, directory->file, error);
}

/* Leaves the record's value empty if there is none now. */
static bool read_record(DirectoryTransport *directory, GError **error)
{
    directory->record.value = cursor_over(NULL, 0);
    while (latch_check(directory->options.latch, error)) {
        const bool has_later = directory_files_has_waiting(&directory->files);
        if (directory->file != NULL) {
            if (!feed_file_next(directory->file, has_later, &directory->record, error)) {
                return fail_to_read(directory, error);
            }
            if (cursor_left(&directory->record.value) > 0) {
                return true;
            }
            if (has_later && !finish_file(directory, error)) {
                return false;
            }
        }
        /* Also when a later file is known: a listing may have missed one that was created just before it. */
        if (!directory_files_update(&directory->files, error)) {
            return false;
        }
        if (!directory_files_has_waiting(&directory->files)) {
            return true;
        }
        if (has_later) {
            directory_files_advance(&directory->files);
            begin_file(directory, NULL);
        }
    }
    return false;
}

static bool next(Transport *transport, int64_t timeout_ms, const FeedRecord **record, GError **error)
{
    DirectoryTransport *directory = (DirectoryTransport *)transport;
    const Cursor *value = &directory->record.value;

    *record = NULL;
    if (!read_record(directory, error)) {
        return false;
    }
    if (cursor_left(value) == 0 && timeout_ms != 0 && directory->end_name == NULL &&
        !(directory_watch_wait(directory->files.watch, directory->options.latch, timeout_ms, error) &&
          read_record(directory, error))) {
        return false;
    }
    if (cursor_left(value) > 0) {
        directory->record.was_read = feed_file_offset(directory->file) <= directory->was_read_to;
        *record = &directory->record;
    } else if (directory->file == NULL || !feed_file_holds_lines(directory->file)) {
        g_clear_pointer(&directory->end_name, g_free);
    } else if (directory->end_name != NULL) {
        return directory_watch_wait(directory->files.watch, directory->options.latch, timeout_ms, error);
    }
    return true;
}

static GBytes *position(Transport *transport)
{
    DirectoryTransport *directory = (DirectoryTransport *)transport;
    Pb__TransportPosition message = PB__TRANSPORT_POSITION__INIT;
    Pb__DirectoryPosition place = PB__DIRECTORY_POSITION__INIT;
    Pb__FilePosition file = PB__FILE_POSITION__INIT;

    /* A file of which nothing was given is no part of the position, so that one which is not a feed can be removed. */
    if (directory->file != NULL && feed_file_offset(directory->file) > 0) {
        const FilePoint point = feed_file_point(directory->file);
        file.name = file_name_to_stored(directory->files.name);
        file.offset = point.offset;
        file.line = point.line;
        file.tail_hash = point.tail_hash;
        file.has_rest = point.has_rest;
        place.file = &file;
    }
    place.path = file_name_to_stored(directory->options.feed->directory);
    place.last_finished = file_name_to_stored(directory->files.last_finished);
    finished_files_summarise(directory->files.finished, &place);
    message.transport_case = PB__TRANSPORT_POSITION__TRANSPORT_DIRECTORY;
    message.directory = &place;
    return message_pack(&message);
}

static GBytes *further_position(Transport *transport)
{
    const DirectoryTransport *directory = (DirectoryTransport *)transport;
    const bool is_behind = directory->file != NULL
                               ? feed_file_offset(directory->file) < directory->was_read_to
                               : strcmp(directory->files.last_finished, directory->read_to_name) < 0;

    return is_behind && directory->stored.read_to != NULL ? message_pack(directory->stored.read_to)
                                                          : position(transport);
}

static void unread(Transport *transport)
{
    feed_file_unread(((DirectoryTransport *)transport)->file);
}

static bool release(Transport *transport, GBytes *committed G_GNUC_UNUSED, GError **error)
{
    return finished_files_sync(((DirectoryTransport *)transport)->files.finished, error);
}

static bool find_end(Transport *transport, GError **error)
{
    DirectoryTransport *directory = (DirectoryTransport *)transport;

    if (!directory_files_list(&directory->files, error)) {
        return false;
    }
    g_free(directory->end_name);
    directory->end_name = g_strdup(directory_files_last(&directory->files));
    g_autofree char *path = g_build_filename(directory->options.feed->directory, directory->end_name, NULL);
    struct stat status;
    directory->end_size = stat(path, &status) == 0 ? (uint64_t)status.st_size : UINT64_MAX;
    return true;
}

static bool has_reached_end(Transport *transport)
{
    const DirectoryTransport *directory = (DirectoryTransport *)transport;
    const int order = directory->end_name != NULL ? strcmp(directory->files.name, directory->end_name) : 1;

    return order > 0 ||
           (order == 0 && (directory->file == NULL || feed_file_offset(directory->file) >= directory->end_size));
}

static void close_directory(Transport *transport)
{
    DirectoryTransport *directory = (DirectoryTransport *)transport;

    g_clear_pointer(&directory->file, feed_file_free);
    directory_files_clear(&directory->files);
    transport_start_clear(&directory->stored);
    g_string_chunk_free(directory->paths);
    g_free(directory->read_to_name);
    g_free(directory->end_name);
    g_free(directory);
}

static FilePoint stored_point(const Pb__FilePosition *stored)
{
    return (FilePoint){stored->offset, stored->line, stored->tail_hash, stored->has_rest};
}

/* Checks a stored place in a file. If the operator skips the damage, this changes it to where reading can go on. */
static bool check_stored_file(DirectoryTransport *directory, Pb__FilePosition *stored, GError **error)
{
    g_autofree char *name = file_name_from_stored(stored->name);
    const FilePoint point = stored_point(stored);
    g_autoptr(FeedFile) file = new_file(directory, name, &point);

    if (point.offset == 0 || feed_file_check(file, error)) {
        return true;
    }
    stored->has_rest = false;
    stored->offset = feed_file_damage(file) == FILE_CHANGED ? 0 : stored->offset;
    return passes_damage(directory, file, error);
}

static bool resume(DirectoryTransport *directory, Pb__DirectoryPosition *start, Pb__DirectoryPosition *read_to,
                   GError **error)
{
    if (read_to != start && read_to->file != NULL && !check_stored_file(directory, read_to->file, error)) {
        return false;
    }
    if (start != NULL && start->file != NULL) {
        start->file->has_rest |= read_to->file != NULL &&
                                 g_strcmp0(directory->files.name, directory->read_to_name) == 0 &&
                                 read_to->file->offset > start->file->offset;
        if (!check_stored_file(directory, start->file, error)) {
            return false;
        }
        const FilePoint point = stored_point(start->file);
        begin_file(directory, point.offset > 0 ? &point : NULL);
    }
    return directory_files_open(&directory->files, start, error);
}

Transport *directory_transport_open(const TransportOptions *options, GError **error)
{
    g_auto(TransportStart) stored = {0};

    if (!directory_transport_check(options->feed, error) || !transport_start_read(options, &stored, error)) {
        return NULL;
    }
    Pb__DirectoryPosition *start = stored.start != NULL ? stored.start->directory : NULL;
    Pb__DirectoryPosition *read_to = stored.read_to != NULL ? stored.read_to->directory : start;
    DirectoryTransport *directory = g_new(DirectoryTransport, 1);
    *directory = (DirectoryTransport){
        .transport = {.next = next,
                      .position = position,
                      .read_to = further_position,
                      .unread = unread,
                      .release = release,
                      .find_end = find_end,
                      .has_reached_end = has_reached_end,
                      .close = close_directory},
        .options = *options,
        .stored = {g_steal_pointer(&stored.start), g_steal_pointer(&stored.read_to)},
        .paths = g_string_chunk_new(PATH_MAX),
        .read_to_name = directory_position_name(read_to),
        .record.key = cursor_over(NULL, 0),
    };
    directory_files_init(&directory->files, &directory->options, start, read_to);
    if (!resume(directory, start, read_to, error)) {
        close_directory(&directory->transport);
        return NULL;
    }
    return &directory->transport;
}

bool directory_transport_check(const ConfigFeed *feed, GError **error)
{
    g_autofree char *inside = g_build_filename(feed->directory, ".", NULL);

    if (access(inside, R_OK | X_OK) != 0) {
        error_from_errno(error, "cannot read the feed's directory %s", feed->directory);
        return error_hint(error, "create or mount it, and let trailhub's user read it; or correct feed.directory");
    }
    return true;
}
