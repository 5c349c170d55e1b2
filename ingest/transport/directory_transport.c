/* A file is finished once it has been read to its end AFTER a later one was seen, because its writer may add to it
 * until then. Every file that sorts before the position must be a finished one; any other holds records that were
 * missed. */
#include "ingest/transport/directory_transport.h"

#include "base/log.h"
#include "base/text.h"
#include "ingest/transport/directory_watch.h"
#include "ingest/transport/feed_file.h"
#include "ingest/transport/file_names.h"
#include "ingest/transport/finished_files.h"
#include "ingest/transport/transport_start.h"

#include <unistd.h>

typedef struct {
    Transport transport;
    TransportOptions options;
    TransportStart stored;
    const Pb__DirectoryPosition *read_to; /* the further of the stored positions, or NULL */
    DirectoryWatch *watch;
    FinishedFiles *finished;
    GTree *waiting;       /* the names of the files after `name` */
    GPtrArray *missed;    /* the names of files before the position that are not finished ones */
    GStringChunk *paths;  /* for places */
    char *last_finished;  /* empty at first */
    char *name;           /* of `file`, or else the same as `last_finished` */
    FeedFile *file;       /* NULL between files */
    uint64_t was_read_to; /* an offset in `file` */
    char *read_to_name;   /* the file that `read_to` lies in, or NULL */
    char *end_name;       /* NULL once the end has been reached */
    uint64_t end_size;
    FeedRecord record;
} DirectoryTransport;

static const char *first_waiting(const DirectoryTransport *directory)
{
    GTreeNode *first = g_tree_node_first(directory->waiting);

    return first != NULL ? g_tree_node_key(first) : NULL;
}

/* Whether it is a compressed copy of a file that has been read. */
static bool is_archive(const DirectoryTransport *directory, const char *name)
{
    g_autofree char *original = file_name_uncompressed(name);

    return original != NULL &&
           (finished_files_has(directory->finished, original) || g_str_equal(original, directory->name));
}

/* Either node may be NULL. */
static bool check_numbering(const DirectoryTransport *directory, GTreeNode *first, GTreeNode *second, GError **error)
{
    if (first == NULL || second == NULL || !file_names_count_down(g_tree_node_key(first), g_tree_node_key(second))) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "%s/%s would be read before %s, because names are sorted as text",
              directory->options.feed->directory, (char *)g_tree_node_key(first), (char *)g_tree_node_key(second));
    return error_hint(error, "give the unread files, and all later ones, numbers of equal length and names that sort "
                             "after the files that were read, such as z0009.json and z0010.json");
}

static bool note_later_file(DirectoryTransport *directory, const char *name, bool exists, GError **error)
{
    if (exists) {
        GTreeNode *node = g_tree_insert_node(directory->waiting, g_strdup(name), NULL);
        return check_numbering(directory, g_tree_node_previous(node), node, error) &&
               check_numbering(directory, node, g_tree_node_next(node), error);
    }
    if (g_tree_remove(directory->waiting, name)) {
        log_info(directory->options.who, "%s/%s was deleted or renamed before it was read",
                 directory->options.feed->directory, name);
    }
    return true;
}

static bool note_file(void *context, const char *name, const struct stat *status, GError **error)
{
    DirectoryTransport *directory = context;
    const int order = strcmp(name, directory->name);
    bool is_known = true;

    if (is_archive(directory, name) || (order == 0 && directory->file != NULL)) {
        return true;
    }
    if (order > 0 && !note_later_file(directory, name, status != NULL, error)) {
        return false;
    }
    if ((order <= 0 || directory_position_has_passed(directory->read_to, name)) &&
        !finished_files_compare(directory->finished, name, status, &is_known, error)) {
        return false;
    }
    if (!is_known) {
        g_ptr_array_add(directory->missed, g_strdup(name));
    }
    return true;
}

static bool check_missed(DirectoryTransport *directory, GError **error)
{
    const char *path = directory->options.feed->directory;
    GPtrArray *missed = directory->missed;

    if (missed->len == 0) {
        return true;
    }
    g_autofree char *names = text_list(missed, TEXT_LIST_BRIEF);
    const char *position = directory->read_to_name != NULL && strcmp(directory->read_to_name, directory->name) > 0
                               ? directory->read_to_name
                               : directory->name;
    if (missed->len == 1 && finished_files_has(directory->finished, missed->pdata[0])) {
        error_set(error, ERROR_PROBLEM, "%s/%s has grown or changed after it was read to its end", path, names);
    } else {
        error_set(error, ERROR_PROBLEM, "reading has reached %s/%s, but files that sort before it were not read: %s",
                  path, position, names);
    }
    error_hint(error, "to have such a file read, rename it so that it sorts last; the copy drops the transactions that "
                      "it already has");
    error_hint(error, "if it has no new records, move it out of the directory");
    error_hint(error, "the writer must finish one file before it starts the next, and use names that sort in that "
                      "order: 0009.json, 0010.json");
    if (!transport_passes_gap(&directory->options, "to go on without reading it", error)) {
        return false;
    }
    for (guint i = 0; i < missed->len; i++) {
        if (!finished_files_adopt(directory->finished, missed->pdata[i], error)) {
            return false;
        }
    }
    g_ptr_array_set_size(missed, 0);
    return true;
}

static bool update(DirectoryTransport *directory, GError **error)
{
    return directory_watch_update(directory->watch, error) && check_missed(directory, error);
}

static FeedFile *new_file(DirectoryTransport *directory, const char *name, const FilePoint *start)
{
    g_autofree char *path = g_build_filename(directory->options.feed->directory, name, NULL);

    return feed_file_new(g_string_chunk_insert(directory->paths, path), start);
}

static void begin_file(DirectoryTransport *directory, const char *name, const FilePoint *start)
{
    g_free(directory->name);
    directory->name = g_strdup(name);
    directory->file = new_file(directory, name, start);
    directory->was_read_to = directory_position_has_passed(directory->read_to, name) ? UINT64_MAX : 0;
    if (g_strcmp0(name, directory->read_to_name) == 0) {
        directory->was_read_to = directory->read_to->file->offset;
        feed_file_break_at(directory->file, directory->was_read_to);
    }
    g_tree_remove(directory->waiting, directory->name);
}

static bool finish_file(DirectoryTransport *directory, GError **error)
{
    const FilePoint end = feed_file_point(directory->file);
    struct stat status = *feed_file_status(directory->file);

    status.st_size = (off_t)end.offset;
    if (!finished_files_add(directory->finished, directory->name, &status, end.tail_hash, error)) {
        return false;
    }
    g_clear_pointer(&directory->file, feed_file_free);
    g_free(directory->last_finished);
    directory->last_finished = g_strdup(directory->name);
    return directory_watch_visit(directory->watch, directory->name, error);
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

/* Leaves the record's value empty if there is none now. */
static bool read_record(DirectoryTransport *directory, GError **error)
{
    directory->record.value = cursor_over(NULL, 0);
    while (latch_check(directory->options.latch, error)) {
        const bool has_later = first_waiting(directory) != NULL;
        if (directory->file != NULL) {
            if (!feed_file_next(directory->file, has_later, &directory->record, error)) {
                return passes_damage(directory, directory->file, error);
            }
            if (cursor_left(&directory->record.value) > 0) {
                return true;
            }
            if (has_later && !finish_file(directory, error)) {
                return false;
            }
        }
        /* Also when a later file is known: a listing may have missed one that was created just before it. */
        if (!update(directory, error)) {
            return false;
        }
        if (first_waiting(directory) == NULL) {
            return true;
        }
        if (has_later) {
            begin_file(directory, first_waiting(directory), NULL);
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
        !(directory_watch_wait(directory->watch, directory->options.latch, timeout_ms, error) &&
          read_record(directory, error))) {
        return false;
    }
    if (cursor_left(value) > 0) {
        directory->record.was_read = feed_file_offset(directory->file) <= directory->was_read_to;
        *record = &directory->record;
    } else if (directory->file == NULL || !feed_file_holds_lines(directory->file)) {
        g_clear_pointer(&directory->end_name, g_free);
    } else if (directory->end_name != NULL) {
        return directory_watch_wait(directory->watch, directory->options.latch, timeout_ms, error);
    }
    return true;
}

static ProtobufCBinaryData name_bytes(const char *name)
{
    return (ProtobufCBinaryData){strlen(name), (uint8_t *)name};
}

static char *name_text(ProtobufCBinaryData name)
{
    return name.len > 0 ? g_strndup((const char *)name.data, name.len) : g_strdup("");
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
        file.name = name_bytes(directory->name);
        file.offset = point.offset;
        file.line = point.line;
        file.tail_hash = point.tail_hash;
        file.has_rest = point.has_rest;
        place.file = &file;
    }
    place.path = name_bytes(directory->options.feed->directory);
    place.last_finished = name_bytes(directory->last_finished);
    finished_files_summarise(directory->finished, &place);
    message.transport_case = PB__TRANSPORT_POSITION__TRANSPORT_DIRECTORY;
    message.directory = &place;
    return message_pack(&message);
}

static GBytes *further_position(Transport *transport)
{
    const DirectoryTransport *directory = (DirectoryTransport *)transport;
    const Pb__DirectoryPosition *stored = directory->read_to;
    bool is_behind = false;

    if (directory->stored.read_to != NULL && directory->file != NULL) {
        is_behind = feed_file_offset(directory->file) < directory->was_read_to;
    } else if (directory->stored.read_to != NULL) {
        g_autofree char *last = name_text(stored->file != NULL ? stored->file->name : stored->last_finished);
        is_behind = strcmp(directory->last_finished, last) < 0;
    }
    return is_behind ? message_pack(directory->stored.read_to) : position(transport);
}

static void unread(Transport *transport)
{
    feed_file_unread(((DirectoryTransport *)transport)->file);
}

static bool release(Transport *transport, GBytes *committed G_GNUC_UNUSED, GError **error)
{
    return finished_files_sync(((DirectoryTransport *)transport)->finished, error);
}

static bool find_end(Transport *transport, GError **error)
{
    DirectoryTransport *directory = (DirectoryTransport *)transport;

    if (!directory_watch_list(directory->watch, error) || !check_missed(directory, error)) {
        return false;
    }
    GTreeNode *last = g_tree_node_last(directory->waiting);
    g_free(directory->end_name);
    directory->end_name = g_strdup(last != NULL ? g_tree_node_key(last) : directory->name);
    g_autofree char *path = g_build_filename(directory->options.feed->directory, directory->end_name, NULL);
    struct stat status;
    directory->end_size = stat(path, &status) == 0 ? (uint64_t)status.st_size : UINT64_MAX;
    return true;
}

static bool has_reached_end(Transport *transport)
{
    const DirectoryTransport *directory = (DirectoryTransport *)transport;
    const int order = directory->end_name != NULL ? strcmp(directory->name, directory->end_name) : 1;

    return order > 0 ||
           (order == 0 && (directory->file == NULL || feed_file_offset(directory->file) >= directory->end_size));
}

static void close_directory(Transport *transport)
{
    DirectoryTransport *directory = (DirectoryTransport *)transport;

    g_clear_pointer(&directory->file, feed_file_free);
    g_clear_pointer(&directory->finished, finished_files_free);
    directory_watch_free(directory->watch);
    transport_start_clear(&directory->stored);
    g_tree_unref(directory->waiting);
    g_ptr_array_unref(directory->missed);
    g_string_chunk_free(directory->paths);
    g_free(directory->last_finished);
    g_free(directory->name);
    g_free(directory->read_to_name);
    g_free(directory->end_name);
    g_free(directory);
}

/* Checks a stored place in a file. If the operator skips the damage, this changes it to where reading can go on. */
static bool check_stored_file(DirectoryTransport *directory, Pb__FilePosition *stored, GError **error)
{
    g_autofree char *name = name_text(stored->name);
    const FilePoint point = {stored->offset, stored->line, stored->tail_hash, stored->has_rest};
    g_autoptr(FeedFile) file = new_file(directory, name, &point);

    if (point.offset == 0 || feed_file_check(file, error)) {
        return true;
    }
    stored->has_rest = false;
    stored->offset = feed_file_damage(file) == FILE_CHANGED ? 0 : stored->offset;
    return passes_damage(directory, file, error);
}

/* The files between the two positions are read again, for the transactions that had not ended. */
static bool check_files_to_read_again(DirectoryTransport *directory, GError **error)
{
    g_autoptr(GPtrArray) absent = finished_files_names(directory->finished, false);

    for (guint i = 0; i < absent->len; i++) {
        if (strcmp(absent->pdata[i], directory->name) > 0) {
            error_set(error, ERROR_PROBLEM, "%s/%s was deleted or renamed, but its records are still needed",
                      directory->options.feed->directory, (char *)absent->pdata[i]);
            error_hint(error, "put the file back");
            return transport_passes_gap(&directory->options, "to go on without those records", error);
        }
    }
    return true;
}

static bool resume(DirectoryTransport *directory, GError **error)
{
    Pb__DirectoryPosition *start = directory->stored.start != NULL ? directory->stored.start->directory : NULL;
    Pb__DirectoryPosition *read_to = directory->stored.read_to != NULL ? directory->stored.read_to->directory : start;

    directory->read_to = read_to;
    directory->last_finished = start != NULL ? name_text(start->last_finished) : g_strdup("");
    directory->name = g_strdup(directory->last_finished);
    if (read_to != NULL && read_to->file != NULL) {
        directory->read_to_name = name_text(read_to->file->name);
        if (read_to != start && !check_stored_file(directory, read_to->file, error)) {
            return false;
        }
    }
    if (start != NULL && start->file != NULL) {
        const Pb__FilePosition *stored = start->file;
        if (!check_stored_file(directory, start->file, error)) {
            return false;
        }
        g_autofree char *name = name_text(stored->name);
        const FilePoint point = {stored->offset, stored->line, stored->tail_hash, stored->has_rest};
        begin_file(directory, name, point.offset > 0 ? &point : NULL);
    }
    directory->finished =
        finished_files_load(directory->options.feed->directory, directory->options.directory, read_to, error);
    return directory->finished != NULL && directory_watch_list(directory->watch, error) &&
           (read_to == NULL || finished_files_recognise(directory->finished, read_to, directory->missed, error)) &&
           check_missed(directory, error) && check_files_to_read_again(directory, error) &&
           finished_files_save(directory->finished, error);
}

Transport *directory_transport_open(const TransportOptions *options, GError **error)
{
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
        .watch = directory_watch_new(options->feed->directory, note_file, directory),
        .waiting = file_name_tree_new(NULL),
        .missed = g_ptr_array_new_with_free_func(g_free),
        .paths = g_string_chunk_new(PATH_MAX),
        .record.key = cursor_over(NULL, 0),
    };
    if (!directory_transport_check(options->feed, error) || !transport_start_read(options, &directory->stored, error) ||
        !resume(directory, error)) {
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
