#include "hub/snapshot/row_server.h"

#include "base/log.h"
#include "base/thread.h"
#include "plan/row_buckets.h"
#include "proto/message.h"
#include "trail/writer.h"

#include <inttypes.h>
#include <stdatomic.h>

/* Each holds files and a thread until the pool frees it. */
enum {
    MOST_UNFREED_ANSWERS = 16
};

typedef struct {
    uint64_t name;
    atomic_uint *count; /* the server's */
    Pb__RowQuery *query;
    uint32_t *numbers;
    Buckets buckets;
    KeptRows *kept;
    TrailWriter *writer;
    Latch *latch;
    Thread *thread;

    /* While the thread runs. */
    RowHasher *hasher;
    BlockBuilder *builder;
    Position position;
    Pb__BucketSums *sums;
} RowAnswer;

struct RowServer {
    KeptRows *kept;
    const char *directory;
    const ConfigTrail *config;
    TaskPool *pool;
    RowAnswer *answer;
    atomic_uint *answer_count; /* of those that are not freed yet; they share it */
};

static void begin_block(RowAnswer *answer)
{
    answer->position.sequence++;
    block_builder_begin(answer->builder, &answer->position);
}

static bool end_block(RowAnswer *answer, GError **error)
{
    return block_builder_commit(answer->builder, &answer->position, error) &&
           block_builder_flush(answer->builder, error);
}

static bool send_row(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error)
{
    RowAnswer *answer = context;
    GString *records = answer->builder->records;

    if (answer->buckets.depth > 0 &&
        buckets_find(&answer->buckets, row_hasher_hash_record(answer->hasher, record->body).place) < 0) {
        return true;
    }
    g_string_append_len(records, (const char *)record->whole.at, (gssize)cursor_left(&record->whole));
    if (records->len < answer->builder->encoder->full_bytes) {
        return true;
    }
    const bool ok = end_block(answer, error) && trail_writer_await_room(answer->writer, answer->latch, error);
    begin_block(answer);
    return ok && (!trail_is_discarded(trail_writer_trail(answer->writer)) ||
                  error_set(error, ERROR_RETRY, "the spoke no longer wants it"));
}

static bool add_to_sums(void *context, const Record *record, GBytes *bytes G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    RowAnswer *answer = context;
    const RowHash hash = row_hasher_hash_record(answer->hasher, record->body);

    if (buckets_add(&answer->buckets, answer->query->split_bits, bucket_entry(hash), answer->sums->sums)) {
        digest_add(answer->sums->digest, hash.whole);
    }
    return true;
}

static bool send_sums(RowAnswer *answer, GError **error)
{
    g_autoptr(Pb__BucketSums) sums = answer->sums = MESSAGE_NEW(bucket_sums);

    sums->digest = MESSAGE_NEW(digest);
    sums->n_sums = answer->buckets.count << answer->query->split_bits;
    sums->sums = g_new0(uint32_t, sums->n_sums);
    if (!kept_rows_visit(answer->kept, answer->query->table, answer->latch, add_to_sums, answer, error)) {
        return false;
    }
    record_write_message(answer->builder->records, RECORD_BUCKET_SUMS, answer->query->table, sums);
    return true;
}

static bool write_answer(RowAnswer *answer, GError **error)
{
    const Pb__RowQuery *query = answer->query;
    Pb__SnapshotEnd end = PB__SNAPSHOT_END__INIT;

    begin_block(answer);
    if (query->split_bits > 0 ? !send_sums(answer, error)
                              : !kept_rows_visit(answer->kept, query->table, answer->latch, send_row, answer, error)) {
        return false;
    }
    end.outcome = PB__SNAPSHOT_END__OUTCOME__COMPLETE;
    record_write_message(answer->builder->records, RECORD_SNAPSHOT_END, 0, &end);
    return end_block(answer, error);
}

static bool run(void *context, Latch *latch, GError **error)
{
    RowAnswer *answer = context;
    Trail *trail = trail_writer_trail(answer->writer);
    g_auto(BlockEncoder) encoder = block_encoder_new(COMPRESS_SMALL);
    g_auto(BlockBuilder) builder = block_builder_new(&encoder, &(Position){0}, trail_writer_sink, answer->writer);
    g_autoptr(RowHasher) hasher = row_hasher_new(answer->query->view, answer->query->snapshot);

    answer->builder = &builder;
    answer->hasher = hasher;
    answer->position.epoch = answer->name;
    const bool ok = write_answer(answer, error);
    answer->builder = NULL;
    if (!ok && !latch_is_cancelled(latch) && !trail_is_discarded(trail)) {
        log_error("hub", "gave up comparing a table", *error);
        trail_discard(trail);
    }
    return ok;
}

static void answer_free(void *data)
{
    RowAnswer *answer = data;

    thread_free(answer->thread);
    trail_writer_close(answer->writer);
    latch_free(answer->latch);
    kept_rows_unref(answer->kept);
    message_free(answer->query);
    g_free(answer->numbers);
    (*answer->count)--;
    g_atomic_rc_box_release(answer->count);
    g_free(answer);
}

static void drop_answer(RowServer *server)
{
    RowAnswer *answer = g_steal_pointer(&server->answer);

    if (answer == NULL) {
        return;
    }
    trail_discard(trail_writer_trail(answer->writer));
    latch_cancel(answer->latch);
    /* A spoke may ask faster than the pool frees the answers. */
    if (*server->answer_count > MOST_UNFREED_ANSWERS) {
        answer_free(answer);
    } else {
        task_pool_destroy(server->pool, answer_free, answer);
    }
}

RowServer *row_server_new(KeptRows *kept, const char *directory, const ConfigTrail *config, TaskPool *pool)
{
    return g_memdup2(
        &(RowServer){kept_rows_ref(kept), directory, config, pool, NULL, g_atomic_rc_box_new0(atomic_uint)},
        sizeof(RowServer));
}

void row_server_free(RowServer *server)
{
    drop_answer(server);
    task_pool_destroy(server->pool, (GDestroyNotify)kept_rows_unref, server->kept);
    g_atomic_rc_box_release(server->answer_count);
    g_free(server);
}

/* Takes over `numbers`. If it fails, the spoke finds no answer, and asks for another snapshot. */
static void start_answer(RowServer *server, const Pb__RowQuery *query, uint64_t name, uint32_t *numbers)
{
    /* Not named after the query, because the files of an earlier answer to it may still be there. */
    g_autofree char *directory = g_strdup_printf("%s/%016" PRIx64 "-answer", server->directory, token_new());
    g_autoptr(GError) failure = NULL;
    TrailWriter *writer = trail_writer_open_temporary(directory, server->config, &failure);

    if (writer == NULL) {
        log_error("hub", "cannot compare a table", failure);
        g_free(numbers);
        return;
    }
    RowAnswer *answer = server->answer = g_new(RowAnswer, 1);
    *answer = (RowAnswer){.name = name,
                          .count = g_atomic_rc_box_acquire(server->answer_count),
                          .query = message_copy(query),
                          .numbers = numbers,
                          .buckets = {query->depth, numbers, query->n_gaps},
                          .kept = kept_rows_ref(server->kept),
                          .writer = writer,
                          .latch = latch_new()};
    (*answer->count)++;
    answer->thread = thread_start("answer", run, answer, answer->latch, NULL);
}

bool row_server_take_query(RowServer *server, const Pb__RowQuery *query, GError **error)
{
    const uint64_t name = row_query_name(query);

    if (row_server_answer(server, name) != NULL) {
        return true;
    }
    uint32_t *numbers = row_query_read_buckets(query, error);
    if (numbers == NULL) {
        return false;
    }
    drop_answer(server);
    start_answer(server, query, name, numbers);
    return true;
}

Trail *row_server_answer(const RowServer *server, uint64_t name)
{
    Trail *trail =
        server->answer != NULL && server->answer->name == name ? trail_writer_trail(server->answer->writer) : NULL;

    return trail != NULL && !trail_is_discarded(trail) ? trail : NULL;
}

uint64_t row_server_bytes(const RowServer *server)
{
    return kept_rows_bytes(server->kept) +
           (server->answer != NULL ? trail_usage(trail_writer_trail(server->answer->writer)).bytes : 0);
}
