#include "trail/dump_reader.h"

#include "base/files.h"
#include "plan/partial_cut.h"
#include "proto/message.h"
#include "trail/last_cut.h"
#include "trail/segment.h"

#include <inttypes.h>
#include <sys/stat.h>

/* How long a file may end in the middle of a block before that counts as damage. */
enum {
    WRITE_MS = 1000,
    LOOK_MS = 10
};

typedef struct {
    char *path;
    uint64_t number;
    uint64_t bytes; /* when it was listed */
} DumpFile;

struct DumpReader {
    GArray *files;
};

typedef struct {
    const DumpVisitor *visitor;
    DumpBound from;
    DumpBound to;
    ZSTD_DCtx *decompressor;
    Pb__Cut *cut;
    Position current;
    uint64_t closed_sequence; /* of the last whole transaction; 0 if that is not known */
    bool is_open;             /* the last block's transaction continues */
    bool is_over;
    Change change;
} DumpDecoder;

static void file_clear(void *file)
{
    g_free(((DumpFile *)file)->path);
}

static const DumpFile *file_at(const DumpReader *reader, guint index)
{
    return &g_array_index(reader->files, DumpFile, index);
}

/* Skips a file that has just been purged. */
static void add_file(DumpReader *reader, const char *path, uint64_t number)
{
    struct stat status;

    if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        const DumpFile file = {g_strdup(path), number, (uint64_t)status.st_size};
        g_array_append_val(reader->files, file);
    }
}

DumpReader *dump_reader_open(const char *path, GError **error)
{
    g_autoptr(DumpReader) reader = g_new(DumpReader, 1);
    struct stat status;

    reader->files = g_array_new(FALSE, FALSE, sizeof(DumpFile));
    g_array_set_clear_func(reader->files, file_clear);
    if (stat(path, &status) != 0) {
        error_from_errno(error, "cannot read %s", path);
        return NULL;
    }
    if (!S_ISDIR(status.st_mode)) {
        add_file(reader, path, 0);
        return g_steal_pointer(&reader);
    }
    g_autoptr(GPtrArray) names = directory_list(path, error);
    for (guint i = 0; names != NULL && i < names->len; i++) {
        g_autofree char *file = g_build_filename(path, names->pdata[i], NULL);
        uint64_t number = 0;
        if (segment_number(names->pdata[i], &number)) {
            add_file(reader, file, number);
        }
    }
    return names != NULL ? g_steal_pointer(&reader) : NULL;
}

void dump_reader_close(DumpReader *reader)
{
    g_array_unref(reader->files);
    g_free(reader);
}

size_t dump_reader_segments(const DumpReader *reader)
{
    return reader->files->len;
}

static DumpDecoder *dump_decoder_new(DumpBound from, DumpBound to, const DumpVisitor *visitor)
{
    DumpDecoder *decoder = g_new0(DumpDecoder, 1);

    decoder->visitor = visitor;
    decoder->from = from;
    decoder->to = to;
    decoder->decompressor = ZSTD_createDCtx();
    return decoder;
}

static void dump_decoder_free(DumpDecoder *decoder)
{
    message_free(decoder->cut);
    ZSTD_freeDCtx(decoder->decompressor);
    g_free(decoder);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DumpDecoder, dump_decoder_free)

static uint64_t measure(DumpBound bound, const Position *position)
{
    return bound.kind == BOUND_LSN ? position->lsn : position->sequence;
}

static bool bound_is_after(DumpBound bound, const Position *position)
{
    return bound.kind != BOUND_NONE && measure(bound, position) < bound.value;
}

static void offer(DumpDecoder *decoder, DumpEntry entry)
{
    decoder->is_over |= decoder->to.kind != BOUND_NONE && measure(decoder->to, &entry.position) > decoder->to.value;
    if (!decoder->is_over && !bound_is_after(decoder->from, &entry.position)) {
        decoder->is_over = !decoder->visitor->entry(decoder->visitor->context, &entry);
    }
}

/* Takes over `cut`, which is NULL if reading it has failed. */
static bool take_cut(DumpDecoder *decoder, Pb__Cut *cut, GError **error)
{
    if (!cut_advance(&decoder->cut, cut, error)) {
        g_clear_pointer(&decoder->cut, message_free);
        return false;
    }
    if (decoder->visitor->plan != NULL) {
        decoder->visitor->plan(decoder->visitor->context, decoder->cut->plan);
    }
    return true;
}

static bool names_table(RecordKind kind)
{
    return kind != RECORD_BEGIN && kind != RECORD_MARK && kind != RECORD_SEQUENCES && kind != RECORD_CUT &&
           kind != RECORD_SNAPSHOT_START && kind != RECORD_SNAPSHOT_END;
}

static bool take_record(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    DumpDecoder *decoder = context;
    Pb__Plan *plan = decoder->cut != NULL ? decoder->cut->plan : NULL;
    DumpEntry entry = {ENTRY_RECORD, .record = record};

    if (record->kind == RECORD_BEGIN && !record_read_begin(record, &decoder->current, error)) {
        return false;
    }
    if (record->kind == RECORD_TABLE_CHANGE && record_apply_table_change(record, plan, error) == NULL) {
        return false;
    }
    if (record->kind == RECORD_TABLE_CHANGE && decoder->visitor->plan != NULL) {
        decoder->visitor->plan(decoder->visitor->context, plan);
    }
    if (names_table(record->kind) && (entry.table = record_table(record, plan, error)) == NULL) {
        return false;
    }
    if (record->kind == RECORD_INSERT || record->kind == RECORD_UPDATE || record->kind == RECORD_DELETE) {
        entry.change = &decoder->change;
        if (!record_read_change(record, entry.table, &decoder->change, error)) {
            return false;
        }
    }
    entry.position = decoder->current;
    offer(decoder, entry);
    return true;
}

static bool decode_block(DumpDecoder *decoder, const Block *block, GError **error)
{
    const BlockHead *head = &block->head;

    if (!decoder->is_open && decoder->closed_sequence != 0 && head->after > decoder->closed_sequence) {
        Position missing = head->through;
        missing.sequence = head->after;
        offer(decoder, (DumpEntry){ENTRY_GAP, .position = missing});
    }
    /* The transaction's BEGIN may lie in a segment that is gone. */
    if (!decoder->is_open || decoder->current.sequence != head->through.sequence) {
        decoder->current = head->through;
    }
    decoder->is_open = head->open;
    decoder->closed_sequence = head->open ? decoder->closed_sequence : head->through.sequence;
    if (!head->is_cut) {
        return bound_is_after(decoder->from, &head->through) ||
               block_visit(block, decoder->decompressor, take_record, decoder, error);
    }
    if (!take_cut(decoder, block_cut(block, error), error)) {
        return false;
    }
    offer(decoder, (DumpEntry){ENTRY_RECORD, head->through, &(Record){.kind = RECORD_CUT}, .cut = decoder->cut});
    return true;
}

/* Whether the file was listed in the middle of a write. If not, it has lost its end. */
static bool is_being_written(const DumpFile *file)
{
    struct stat status;

    for (int waited_ms = 0; waited_ms < WRITE_MS; waited_ms += LOOK_MS) {
        if (stat(file->path, &status) != 0 || (uint64_t)status.st_size != file->bytes) {
            return true;
        }
        if (g_get_real_time() / 1000 - status.st_mtime * 1000 > 2 * (int64_t)WRITE_MS) {
            return false;
        }
        g_usleep((gulong)LOOK_MS * 1000);
    }
    return false;
}

static bool walk_file(DumpDecoder *decoder, const DumpFile *file, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(SegmentScan) scan = segment_scan_open_file(file->path, &failure);

    if (scan == NULL && !g_file_test(file->path, G_FILE_TEST_EXISTS)) {
        /* If nothing has been read yet, the trail just begins later. */
        return decoder->current.sequence == 0 ||
               error_set(error, ERROR_RETRY, "%s was purged before it could be read", file->path);
    }
    if (scan == NULL) {
        return is_being_written(file) || error_pass(error, &failure);
    }
    if (scan->last_cut != NULL && !take_cut(decoder, last_cut_read(scan->last_cut, error), error)) {
        return error_prefix(error, "%s is damaged: ", file->path);
    }
    while (!decoder->is_over && scan->offset < file->bytes) {
        const Block *block = NULL;
        if (!segment_scan_peek(scan, file->bytes, &block, error)) {
            return false;
        }
        if (block == NULL) {
            return is_being_written(file) ||
                   error_set(error, ERROR_CORRUPT, "%s is damaged at byte %" PRIu64 ": it ends within a block",
                             file->path, scan->offset);
        }
        if (!decode_block(decoder, block, error)) {
            return error_prefix(error, "%s is damaged at byte %" PRIu64 ": ", file->path, scan->offset);
        }
        segment_scan_advance(scan, block);
    }
    return true;
}

/* The last file that begins before `from`, and between two transactions. */
static guint find_start(const DumpReader *reader, DumpBound from)
{
    for (guint i = reader->files->len; from.kind != BOUND_NONE && i-- > 1;) {
        g_autoptr(SegmentScan) scan = segment_scan_open_file(file_at(reader, i)->path, NULL);
        if (scan != NULL && !scan->segment.mid_transaction && bound_is_after(from, &scan->segment.start)) {
            return i;
        }
    }
    return 0;
}

static void report_problem(DumpDecoder *decoder, GError **problem)
{
    if (*problem != NULL) {
        decoder->visitor->problem(decoder->visitor->context, *problem);
        decoder->closed_sequence = 0;
        decoder->is_open = false;
        g_clear_error(problem);
    }
}

static void walk_files(DumpDecoder *decoder, const DumpReader *reader, guint first, guint end)
{
    g_autoptr(GError) problem = NULL;

    for (guint i = first; i < end && !decoder->is_over; i++) {
        const DumpFile *file = file_at(reader, i);
        if (i > first && file->number != file_at(reader, i - 1)->number + 1) {
            error_set(&problem, ERROR_CORRUPT, "the segment before %s is missing", file->path);
            report_problem(decoder, &problem);
        }
        if (!walk_file(decoder, file, &problem)) {
            report_problem(decoder, &problem);
        }
    }
}

void dump_reader_walk(const DumpReader *reader, DumpBound from, DumpBound to, const DumpVisitor *visitor)
{
    g_autoptr(DumpDecoder) decoder = dump_decoder_new(from, to, visitor);

    walk_files(decoder, reader, find_start(reader, from), reader->files->len);
    if (decoder->is_open) {
        offer(decoder, (DumpEntry){ENTRY_UNFINISHED, .position = decoder->current});
    }
}

typedef struct {
    Position found;
    GError *problem;
} DumpProbe;

static bool take_first(void *context, const DumpEntry *entry)
{
    ((DumpProbe *)context)->found = entry->position;
    return entry->kind != ENTRY_RECORD;
}

static void keep_problem(void *context, const GError *problem)
{
    DumpProbe *probe = context;

    probe->problem = probe->problem != NULL ? probe->problem : g_error_copy(problem);
}

/* Reads only the blocks' envelopes. Returns 0 if there is no block. */
static uint64_t find_last_sequence(const DumpReader *reader, const DumpVisitor *visitor)
{
    g_autoptr(DumpDecoder) decoder = dump_decoder_new((DumpBound){UINT64_MAX, BOUND_SEQUENCE}, (DumpBound){0}, visitor);

    for (guint i = reader->files->len; decoder->current.sequence == 0 && i-- > 0;) {
        walk_files(decoder, reader, i, i + 1);
    }
    return decoder->current.sequence;
}

bool dump_reader_summarize(const DumpReader *reader, DumpSummary *summary, GError **error)
{
    DumpProbe probe = {0};
    const DumpVisitor visitor = {take_first, NULL, keep_problem, &probe};

    *summary = (DumpSummary){.segments = reader->files->len};
    for (guint i = 0; i < reader->files->len; i++) {
        summary->bytes += file_at(reader, i)->bytes;
    }
    dump_reader_walk(reader, (DumpBound){0}, (DumpBound){0}, &visitor);
    summary->first = probe.found;
    dump_reader_walk(reader, (DumpBound){find_last_sequence(reader, &visitor), BOUND_SEQUENCE}, (DumpBound){0},
                     &visitor);
    summary->last = probe.found;
    return probe.problem == NULL || error_pass(error, &probe.problem);
}
