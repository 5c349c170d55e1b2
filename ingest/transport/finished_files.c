#include "ingest/transport/finished_files.h"

#include "base/bytes.h"
#include "base/files.h"
#include "ingest/transport/feed_file.h"
#include "ingest/transport/file_names.h"

#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    SUMMARY_FILES = 32,
    REMEMBERED_ABSENT_FILES = 20000 /* so that files may come back from an archive */
};

/* Stored as its name, a NUL, and three numbers of 8 bytes. A later entry replaces an earlier one. */
typedef struct {
    uint64_t size;
    uint64_t tail_hash;
    uint64_t modified_ns; /* while this is the same, the hash is not checked */
    bool is_present;
} FinishedFile;

struct FinishedFiles {
    const char *feed_directory;
    char *path;
    int fd;
    bool needs_sync;
    GTree *files; /* from name to FinishedFile */
    int present_count;
    uint64_t present_sum;
    uint32_t last_hashes[SUMMARY_FILES];
};

static uint64_t summary_hash(const char *name, uint64_t size)
{
    return XXH3_64bits_withSeed(name, strlen(name), size);
}

static uint64_t modified_ns(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

static void set_present(FinishedFiles *files, const char *name, FinishedFile *file, bool is_present)
{
    if (file != NULL && file->is_present != is_present) {
        file->is_present = is_present;
        files->present_count += is_present ? 1 : -1;
        files->present_sum ^= summary_hash(name, file->size);
    }
}

static FinishedFile *insert(FinishedFiles *files, const char *name, FinishedFile entry)
{
    FinishedFile *file = g_memdup2(&entry, sizeof entry);

    set_present(files, name, g_tree_lookup(files->files, name), false);
    g_tree_insert(files->files, g_strdup(name), file);
    return file;
}

static gboolean encode(void *name, void *entry, void *bytes)
{
    const FinishedFile *file = entry;
    uint8_t *at = put_bytes(bytes_reserve(bytes, strlen(name) + 1 + sizeof *file), name, strlen(name) + 1);

    at = put_integer(at, file->size, sizeof(uint64_t));
    at = put_integer(at, file->tail_hash, sizeof(uint64_t));
    bytes_advance(bytes, put_integer(at, file->modified_ns, sizeof(uint64_t)));
    return FALSE;
}

static void decode(FinishedFiles *files, Cursor bytes)
{
    while (cursor_left(&bytes) > 0) {
        const char *name = cursor_string(&bytes);
        FinishedFile file = {.size = cursor_u64(&bytes)};
        file.tail_hash = cursor_u64(&bytes);
        file.modified_ns = cursor_u64(&bytes);
        if (!bytes.failed) {
            insert(files, name, file);
        }
    }
}

FinishedFiles *finished_files_load(const char *feed_directory, const char *data_directory, GError **error)
{
    g_autofree char *path = g_build_filename(data_directory, "finished-files", NULL);
    g_autofree char *bytes = NULL;
    size_t length = 0;
    g_autoptr(GError) failure = NULL;

    if (!g_file_get_contents(path, &bytes, &length, &failure) &&
        !g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT)) {
        error_adopt(error, ERROR_PROBLEM, &failure);
        return NULL;
    }
    FinishedFiles *files = g_new(FinishedFiles, 1);
    *files = (FinishedFiles){.feed_directory = feed_directory,
                             .path = g_steal_pointer(&path),
                             .fd = -1,
                             .files = file_name_tree_new(g_free)};
    decode(files, cursor_over(bytes, length));
    return files;
}

static void close_list(FinishedFiles *files)
{
    if (files->fd >= 0) {
        close(files->fd);
    }
    files->fd = -1;
}

void finished_files_free(FinishedFiles *files)
{
    close_list(files);
    g_tree_unref(files->files);
    g_free(files->path);
    g_free(files);
}

GPtrArray *finished_files_absent(const FinishedFiles *files)
{
    GPtrArray *names = g_ptr_array_new();

    for (GTreeNode *node = g_tree_node_first(files->files); node != NULL; node = g_tree_node_next(node)) {
        if (!((const FinishedFile *)g_tree_node_value(node))->is_present) {
            g_ptr_array_add(names, g_tree_node_key(node));
        }
    }
    return names;
}

void finished_files_rewind(FinishedFiles *files, const Pb__DirectoryPosition *position)
{
    GTreeNode *last = NULL;

    while ((last = g_tree_node_last(files->files)) != NULL &&
           !directory_position_has_passed(position, g_tree_node_key(last))) {
        set_present(files, g_tree_node_key(last), g_tree_node_value(last), false);
        g_tree_remove(files->files, g_tree_node_key(last));
    }
}

bool finished_files_save(FinishedFiles *files, GError **error)
{
    g_autoptr(GPtrArray) absent = finished_files_absent(files);
    g_autoptr(GString) bytes = g_string_new(NULL);

    for (guint i = 0; i + REMEMBERED_ABSENT_FILES < absent->len; i++) {
        g_tree_remove(files->files, absent->pdata[i]);
    }
    g_tree_foreach(files->files, encode, bytes);
    close_list(files);
    if (!file_replace(files->path, bytes->str, bytes->len, error)) {
        return false;
    }
    files->fd = open(files->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return files->fd >= 0 || error_from_errno(error, "cannot write %s", files->path);
}

bool finished_files_sync(FinishedFiles *files, GError **error)
{
    if (files->needs_sync && fdatasync(files->fd) != 0) {
        return error_from_errno(error, "cannot sync %s", files->path);
    }
    files->needs_sync = false;
    return true;
}

static FinishedFile *insert_present(FinishedFiles *files, const char *name, const struct stat *status,
                                    uint64_t tail_hash)
{
    FinishedFile *file =
        insert(files, name, (FinishedFile){(uint64_t)status->st_size, tail_hash, modified_ns(status), false});

    set_present(files, name, file, true);
    return file;
}

bool finished_files_add(FinishedFiles *files, const char *name, const struct stat *status, uint64_t tail_hash,
                        GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);

    if (g_tree_nnodes(files->files) - files->present_count > 2 * REMEMBERED_ABSENT_FILES &&
        !finished_files_save(files, error)) {
        return false;
    }
    encode((char *)name, insert_present(files, name, status, tail_hash), bytes);
    files->needs_sync = true;
    for (size_t done = 0; done < bytes->len;) {
        const ssize_t count = write(files->fd, bytes->str + done, bytes->len - done);
        if (count < 0) {
            return error_from_errno(error, "cannot write %s", files->path);
        }
        done += (size_t)count;
    }
    return true;
}

uint64_t finished_files_size(const FinishedFiles *files, const char *name)
{
    const FinishedFile *file = g_tree_lookup(files->files, name);

    return file != NULL ? file->size : 0;
}

bool finished_files_compare(FinishedFiles *files, const char *name, const struct stat *status, bool *is_known,
                            GError **error)
{
    FinishedFile *file = g_tree_lookup(files->files, name);
    bool is_same = status != NULL && file != NULL && file->size == (uint64_t)status->st_size;

    if (is_same && file->modified_ns != modified_ns(status)) {
        g_autofree char *path = g_build_filename(files->feed_directory, name, NULL);
        uint64_t tail_hash = 0;
        if (!feed_file_hash_tail(path, file->size, &tail_hash, error)) {
            return false;
        }
        is_same = tail_hash == file->tail_hash;
        file->modified_ns = is_same ? modified_ns(status) : file->modified_ns;
    }
    set_present(files, name, file, is_same);
    *is_known = is_same || status == NULL;
    return true;
}

static bool stat_file(const FinishedFiles *files, const char *name, struct stat *status, GError **error)
{
    g_autofree char *path = g_build_filename(files->feed_directory, name, NULL);

    return stat(path, status) == 0 || error_from_errno(error, "cannot read %s", path);
}

bool finished_files_adopt(FinishedFiles *files, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(files->feed_directory, name, NULL);
    struct stat status;
    uint64_t tail_hash = 0;

    if (!stat_file(files, name, &status, error) ||
        !feed_file_hash_tail(path, (uint64_t)status.st_size, &tail_hash, error)) {
        return false;
    }
    insert_present(files, name, &status, tail_hash);
    return true;
}

static bool is_among_last(const Pb__DirectoryPosition *position, uint64_t hash)
{
    for (size_t i = 0; i < position->n_last_hashes; i++) {
        if (position->last_hashes[i] == (uint32_t)hash) {
            return true;
        }
    }
    return false;
}

bool finished_files_recognise(FinishedFiles *files, const Pb__DirectoryPosition *position, GPtrArray *names,
                              GError **error)
{
    g_autofree uint64_t *hashes = g_new(uint64_t, names->len);
    uint64_t sum = files->present_sum;

    for (guint i = 0; i < names->len; i++) {
        struct stat status;
        if (!stat_file(files, names->pdata[i], &status, error)) {
            return false;
        }
        hashes[i] = summary_hash(names->pdata[i], (uint64_t)status.st_size);
        sum ^= hashes[i];
    }
    for (guint i = names->len; i-- > 0;) {
        /* The list knows a file's content, so it overrules the summary. */
        if (finished_files_size(files, names->pdata[i]) == 0 &&
            (sum == position->finished_sum || is_among_last(position, hashes[i]))) {
            if (!finished_files_adopt(files, names->pdata[i], error)) {
                return false;
            }
            g_ptr_array_remove_index(names, i);
        }
    }
    return true;
}

void finished_files_summarise(FinishedFiles *files, Pb__DirectoryPosition *position)
{
    position->finished_sum = files->present_sum;
    position->last_hashes = files->last_hashes;
    position->n_last_hashes = 0;
    for (GTreeNode *node = g_tree_node_last(files->files); node != NULL && position->n_last_hashes < SUMMARY_FILES;
         node = g_tree_node_previous(node)) {
        const FinishedFile *file = g_tree_node_value(node);
        files->last_hashes[position->n_last_hashes++] = (uint32_t)summary_hash(g_tree_node_key(node), file->size);
    }
}
