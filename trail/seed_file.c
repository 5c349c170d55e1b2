#include "trail/seed_file.h"

#include "base/files.h"
#include "certs/certificate.h"
#include "certs/file_names.h"
#include "certs/pem.h"
#include "proto/message.h"
#include "trail/segment.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEED_DIRECTORY "seed"
#define PARTS_FILE "parts"

struct SeedWriter {
    char *path;
    char *draft;
    char *spoke;
    Pin authority;
    int fd;
    uint64_t size;
};

typedef struct {
    const char *path;
    const char *spoke;
    Pin authority;
    char *draft;         /* the directory that is being filled */
    GHashTable *sources; /* from the directory of each to its Pb__SeedParts */
    char *directory;     /* of the part that is being written */
    int fd;
    uint64_t size;
} Import;

bool seed_error_too_old(GError **error, const char *spoke, const char *source)
{
    error_set(error, ERROR_PROBLEM, "the seed file is too old: the hub no longer has the changes of %s that follow it",
              source);
    return error_hint(error, SEED_HINT, spoke, spoke);
}

static bool read_authority(const char *data_dir, const Identity *identity, Pin *pin, GError **error)
{
    g_autofree char *directory = identity_directory(data_dir, identity);
    g_autoptr(X509) authority = pem_read_certificate(directory, AUTHORITY_CERTIFICATE_FILE, error);

    if (authority != NULL) {
        *pin = certificate_pin(authority);
    }
    return authority != NULL;
}

static bool append_bytes(int fd, uint64_t *size, Cursor bytes, const char *place, GError **error)
{
    const uint64_t offset = *size;

    *size += cursor_left(&bytes);
    return segment_write(fd, bytes, offset, place, error);
}

static bool sync_file(int fd, const char *place, GError **error)
{
    return fsync(fd) == 0 || error_from_errno(error, "cannot sync %s", place);
}

SeedWriter *seed_writer_open(const char *path, const char *spoke, const char *data_dir, const Identity *own,
                             GError **error)
{
    g_autoptr(SeedWriter) writer = g_new(SeedWriter, 1);

    *writer =
        (SeedWriter){g_strdup(path), g_strdup_printf("%s.%08x.part", path, g_random_int()), g_strdup(spoke), .fd = -1};
    if (g_file_test(path, G_FILE_TEST_EXISTS)) {
        error_set(error, ERROR_PROBLEM, "%s exists already", path);
        error_hint(error, "remove it, or choose another name");
        return NULL;
    }
    if (read_authority(data_dir, own, &writer->authority, error)) {
        writer->fd = segment_create_file(writer->draft, &(Segment){0}, NULL, &writer->size, error);
    }
    return writer->fd >= 0 ? g_steal_pointer(&writer) : NULL;
}

void seed_writer_close(SeedWriter *writer)
{
    if (writer->fd >= 0) {
        close(writer->fd);
    }
    unlink(writer->draft);
    g_free(writer->spoke);
    g_free(writer->draft);
    g_free(writer->path);
    g_free(writer);
}

bool seed_writer_append(SeedWriter *writer, const Block *block, GError **error)
{
    return append_bytes(writer->fd, &writer->size, block->whole, writer->path, error);
}

bool seed_writer_begin_part(SeedWriter *writer, const Pb__SeedPart *part, GError **error)
{
    Pb__SeedLabel label = PB__SEED_LABEL__INIT;
    g_autoptr(GString) encoded = g_string_new(NULL);

    label.spoke = writer->spoke;
    label.authority = (ProtobufCBinaryData){sizeof writer->authority.bytes, writer->authority.bytes};
    label.offset = writer->size;
    label.part = (Pb__SeedPart *)part;
    g_autoptr(GBytes) packed = message_pack(&label);
    const Block block =
        block_encode(&(BlockHead){0}, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), NULL, encoded);
    return seed_writer_append(writer, &block, error);
}

bool seed_writer_finish(SeedWriter *writer, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(writer->path);

    return seed_writer_begin_part(writer, NULL, error) && sync_file(writer->fd, writer->path, error) &&
           (rename(writer->draft, writer->path) == 0 || error_from_errno(error, "cannot create %s", writer->path)) &&
           directory_sync_found(directory, error);
}

uint64_t seed_writer_bytes(const SeedWriter *writer)
{
    return writer->size;
}

/* The name comes from the hub or from a file, and must not lead out of the directory. */
static char *source_directory(const char *seed, const char *source)
{
    g_autofree char *name = g_uri_escape_string(source, NULL, FALSE);

    return g_strconcat(seed, "/source-", name, NULL);
}

static char *directory_of_spoke(const char *data_dir, const char *spoke)
{
    return g_build_filename(data_dir, role_name(ROLE_SPOKE), spoke, SEED_DIRECTORY, NULL);
}

char *seed_directory(const char *data_dir, const char *spoke, const char *source)
{
    g_autofree char *seed = directory_of_spoke(data_dir, spoke);

    return source_directory(seed, source);
}

bool seed_read_parts(const char *directory, Pb__SeedParts **parts, GError **error)
{
    g_autofree char *path = g_build_filename(directory, PARTS_FILE, NULL);
    g_autofree char *bytes = NULL;
    g_autoptr(GError) failure = NULL;
    size_t length = 0;

    *parts = NULL;
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        return true;
    }
    if (!g_file_get_contents(path, &bytes, &length, &failure)) {
        return error_adopt(error, ERROR_PROBLEM, &failure);
    }
    *parts = message_unpack(&pb__seed_parts__descriptor, bytes, length, error);
    return *parts != NULL || error_prefix(error, "%s is damaged: ", path);
}

static bool end_part(Import *import, GError **error)
{
    const bool is_synced = import->fd < 0 || sync_file(import->fd, import->directory, error);

    if (import->fd >= 0) {
        close(import->fd);
    }
    import->fd = -1;
    return is_synced;
}

static bool begin_part(Import *import, const Pb__SeedPart *part, GError **error)
{
    g_free(import->directory);
    import->directory = source_directory(import->draft, part->source);
    if (!g_hash_table_contains(import->sources, import->directory)) {
        g_hash_table_insert(import->sources, g_strdup(import->directory), MESSAGE_NEW(seed_parts));
    }
    Pb__SeedParts *parts = g_hash_table_lookup(import->sources, import->directory);
    MESSAGE_APPEND(parts, parts, (Pb__SeedPart *)message_copy(part));
    if (directory_make(import->directory, error)) {
        import->fd =
            segment_create(import->directory, &(Segment){.number = part->snapshot}, NULL, &import->size, error);
    }
    return import->fd >= 0;
}

static bool check_label(const Import *import, const Pb__SeedLabel *label, uint64_t offset, GError **error)
{
    if (label->offset != offset) {
        return error_set(error, ERROR_CORRUPT, "a part of %s is missing", import->path);
    }
    if (label->authority.len != sizeof import->authority.bytes ||
        memcmp(label->authority.data, import->authority.bytes, label->authority.len) != 0) {
        error_set(error, ERROR_PROBLEM, "%s is from another installation: its CA is not that of spoke %s", import->path,
                  import->spoke);
    } else if (strcmp(label->spoke, import->spoke) != 0) {
        error_set(error, ERROR_PROBLEM, "%s is for spoke %.64s, not for spoke %s", import->path, label->spoke,
                  import->spoke);
    } else {
        return true;
    }
    return error_hint(error, "make the file at this spoke's hub: trailhub seed create %s FILE", import->spoke);
}

/* `offset` is the block's in the file. */
static bool take_block(Import *import, const Block *block, uint64_t offset, bool *has_ended, GError **error)
{
    if (block->head.through.sequence != 0 && import->fd >= 0) {
        return append_bytes(import->fd, &import->size, block->whole, import->directory, error);
    }
    g_autoptr(Pb__SeedLabel) label =
        block->head.through.sequence == 0
            ? message_unpack(&pb__seed_label__descriptor, block->payload.at, cursor_left(&block->payload), NULL)
            : NULL;
    if (label == NULL) {
        return error_set(error, ERROR_CORRUPT, "%s is not a seed file", import->path);
    }
    *has_ended = label->part == NULL;
    return check_label(import, label, offset, error) && end_part(import, error) &&
           (*has_ended || begin_part(import, label->part, error));
}

static bool unpack(Import *import, SegmentScan *scan, GError **error)
{
    for (bool has_ended = false; !has_ended;) {
        const Block *block = NULL;
        if (!segment_scan_peek(scan, UINT64_MAX, &block, error)) {
            return false;
        }
        if (block == NULL) {
            return error_set(error, ERROR_CORRUPT, "%s is cut short", import->path);
        }
        if (!take_block(import, block, scan->offset, &has_ended, error)) {
            return false;
        }
        segment_scan_advance(scan, block);
    }
    return true;
}

static bool install(const Import *import, const char *seed, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(seed);
    const char *directory = NULL;
    const Pb__SeedParts *parts = NULL;
    GHashTableIter each;

    g_hash_table_iter_init(&each, import->sources);
    while (g_hash_table_iter_next(&each, (void **)&directory, (void **)&parts)) {
        g_autofree char *path = g_build_filename(directory, PARTS_FILE, NULL);
        g_autoptr(GBytes) packed = message_pack(parts);
        if (!file_replace(path, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), error)) {
            return false;
        }
    }
    return directory_make(import->draft, error) && directory_remove(seed, error) &&
           (rename(import->draft, seed) == 0 || error_from_errno(error, "cannot create %s", seed)) &&
           directory_sync(parent, error);
}

bool seed_file_import(const char *path, const char *spoke, const char *data_dir, GError **error)
{
    const Identity identity = identity_of(ROLE_SPOKE, spoke);
    g_autofree char *seed = directory_of_spoke(data_dir, spoke);
    g_autofree char *draft = g_strconcat(seed, ".part", NULL);
    g_autoptr(GHashTable) sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, message_free);
    Import import = {path, spoke, .draft = draft, .sources = sources, .fd = -1};

    if (!read_authority(data_dir, &identity, &import.authority, error)) {
        return error_hint(error, "spoke %s needs its certificate first: see `trailhub enrol --help`", spoke);
    }
    g_autoptr(SegmentScan) scan = segment_scan_open_file(path, error);
    const bool ok =
        scan != NULL && directory_remove(draft, error) && unpack(&import, scan, error) && install(&import, seed, error);
    if (!ok && error_is(*error, ERROR_CORRUPT)) {
        error_hint(error, "copy the file that `trailhub seed create %s FILE` wrote to this host again", spoke);
    }
    if (import.fd >= 0) {
        close(import.fd);
    }
    g_free(import.directory);
    return directory_remove(draft, ok ? error : NULL) && ok;
}
