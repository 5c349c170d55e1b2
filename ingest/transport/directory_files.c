#include "ingest/transport/directory_files.h"

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "ingest/transport/file_names.h"
#include "ingest/transport/transport_start.h"

/* Whether it is a compressed copy of a file that has been read. */
static bool is_archive(const DirectoryFiles *files, const char *name)
{
    g_autofree char *original = file_name_uncompressed(name);

    return original != NULL &&
           (finished_files_size(files->finished, original) > 0 || g_str_equal(original, files->name));
}

/* Either node may be NULL. */
static bool check_numbering(const DirectoryFiles *files, GTreeNode *first, GTreeNode *second, GError **error)
{
    if (first == NULL || second == NULL || !file_names_count_down(g_tree_node_key(first), g_tree_node_key(second))) {
        return true;
    }
    error_set(error, ERROR_PROBLEM, "%s/%s would be read before %s, because names are sorted as text",
              files->options->feed->directory, (char *)g_tree_node_key(first), (char *)g_tree_node_key(second));
    return error_hint(error, "give the unread files, and all later ones, numbers of equal length and names that sort "
                             "after the files that were read, such as z0009.json and z0010.json");
}

static bool note_later_file(DirectoryFiles *files, const char *name, bool exists, GError **error)
{
    if (exists) {
        GTreeNode *node = g_tree_insert_node(files->waiting, g_strdup(name), NULL);
        return check_numbering(files, g_tree_node_previous(node), node, error) &&
               check_numbering(files, node, g_tree_node_next(node), error);
    }
    if (g_tree_remove(files->waiting, name)) {
        log_info(files->options->who, "%s/%s was deleted or renamed before it was read",
                 files->options->feed->directory, name);
    }
    return true;
}

static bool note_file(void *context, const char *name, const struct stat *status, GError **error)
{
    DirectoryFiles *files = context;
    const int order = strcmp(name, files->name);
    bool is_known = true;

    if (is_archive(files, name) || (order == 0 && !g_str_equal(name, files->last_finished))) {
        return true;
    }
    if (order > 0 && !note_later_file(files, name, status != NULL, error)) {
        return false;
    }
    if ((order <= 0 || directory_position_has_passed(files->read_to, name)) &&
        !finished_files_compare(files->finished, name, status, &is_known, error)) {
        return false;
    }
    if (!is_known) {
        g_ptr_array_add(files->missed, g_strdup(name));
    }
    return true;
}

static bool check_missed(DirectoryFiles *files, GError **error)
{
    const char *path = files->options->feed->directory;
    GPtrArray *missed = files->missed;

    if (missed->len == 0) {
        return true;
    }
    g_autofree char *names = text_list(missed, TEXT_LIST_BRIEF);
    g_autofree char *stored = directory_position_name(files->read_to);
    const char *position = strcmp(stored, files->name) > 0 ? stored : files->name;
    if (missed->len == 1 && finished_files_size(files->finished, missed->pdata[0]) > 0) {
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
    if (!transport_passes_gap(files->options, "to go on without reading it", error)) {
        return false;
    }
    for (guint i = 0; i < missed->len; i++) {
        if (!finished_files_adopt(files->finished, missed->pdata[i], error)) {
            return false;
        }
    }
    g_ptr_array_set_size(missed, 0);
    return true;
}

/* Files after the start that were read before are needed again: their transactions were not committed. */
static bool check_files_to_read_again(DirectoryFiles *files, const Pb__DirectoryPosition *start, GError **error)
{
    const char *path = files->options->feed->directory;
    g_autoptr(GPtrArray) names = finished_files_absent(files->finished);

    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        const uint64_t offset = start->file != NULL && g_str_equal(name, files->name) ? start->file->offset : 0;
        if (directory_position_has_passed(start, name) || finished_files_size(files->finished, name) <= offset ||
            file_exists(path, name)) {
            continue;
        }
        error_set(error, ERROR_PROBLEM, "%s/%s was deleted or renamed, but its records are still needed", path, name);
        error_hint(error, "put the file back");
        if (!transport_passes_gap(files->options, "to go on without those records", error)) {
            return false;
        }
    }
    return true;
}

void directory_files_init(DirectoryFiles *files, const TransportOptions *options, const Pb__DirectoryPosition *start,
                          const Pb__DirectoryPosition *read_to)
{
    *files =
        (DirectoryFiles){.options = options,
                         .read_to = read_to,
                         .watch = directory_watch_new(options->feed->directory, note_file, files),
                         .last_finished = start != NULL ? file_name_from_stored(start->last_finished) : g_strdup(""),
                         .name = directory_position_name(start),
                         .waiting = file_name_tree_new(NULL),
                         .missed = g_ptr_array_new_with_free_func(g_free)};
}

void directory_files_clear(DirectoryFiles *files)
{
    g_clear_pointer(&files->finished, finished_files_free);
    directory_watch_free(files->watch);
    g_free(files->last_finished);
    g_free(files->name);
    g_tree_unref(files->waiting);
    g_ptr_array_unref(files->missed);
}

bool directory_files_open(DirectoryFiles *files, const Pb__DirectoryPosition *start, GError **error)
{
    files->finished = finished_files_load(files->options->feed->directory, files->options->directory, error);
    if (files->finished == NULL || (start != NULL && !check_files_to_read_again(files, start, error))) {
        return false;
    }
    finished_files_rewind(files->finished, files->read_to);
    return directory_watch_list(files->watch, error) &&
           (files->read_to == NULL ||
            finished_files_recognise(files->finished, files->read_to, files->missed, error)) &&
           check_missed(files, error) && finished_files_save(files->finished, error);
}

bool directory_files_update(DirectoryFiles *files, GError **error)
{
    return directory_watch_update(files->watch, error) && check_missed(files, error);
}

bool directory_files_list(DirectoryFiles *files, GError **error)
{
    return directory_watch_list(files->watch, error) && check_missed(files, error);
}

bool directory_files_has_waiting(const DirectoryFiles *files)
{
    return g_tree_nnodes(files->waiting) > 0;
}

const char *directory_files_last(const DirectoryFiles *files)
{
    return directory_files_has_waiting(files) ? g_tree_node_key(g_tree_node_last(files->waiting)) : files->name;
}

void directory_files_advance(DirectoryFiles *files)
{
    g_free(files->name);
    files->name = g_strdup(g_tree_node_key(g_tree_node_first(files->waiting)));
    g_tree_remove(files->waiting, files->name);
}

bool directory_files_finish(DirectoryFiles *files, const struct stat *status, uint64_t tail_hash, GError **error)
{
    if (!finished_files_add(files->finished, files->name, status, tail_hash, error)) {
        return false;
    }
    g_free(files->last_finished);
    files->last_finished = g_strdup(files->name);
    /* Changes to it were ignored while it was read. */
    return directory_watch_visit(files->watch, files->name, error);
}
