#include "spoke/row_hashes.h"

#include "base/thread.h"
#include "plan/value_hash.h"

#include <stdatomic.h>

enum {
    HASHES_PER_FRAME = 4096,
    MOST_HASHERS = 4
};

typedef struct {
    TargetOptions *options;
    Connection *conn;
    Pb__HashRequest *request;
    GArray *columns;
    GArray *hashes; /* that are not sent yet */
    atomic_uint credit;
    Latch *latch;
    Thread *thread;
} RowHasher;

struct RowHashers {
    TargetOptions *options;
    GPtrArray *all;
};

static void send_last(Connection *conn, uint64_t token, const GError *failure)
{
    Pb__RowHashes last = PB__ROW_HASHES__INIT;

    last.token = token;
    last.is_last = true;
    last.problem = failure != NULL ? failure->message : "";
    CONNECTION_SEND(conn, ROW_HASHES, row_hashes, &last);
}

static bool send_hashes(RowHasher *hasher, GError **error)
{
    Pb__RowHashes part = PB__ROW_HASHES__INIT;

    while (hasher->credit == 0) {
        if (!latch_wait(hasher->latch, WAIT_FOREVER, error)) {
            return false;
        }
    }
    hasher->credit--;
    part.token = hasher->request->token;
    part.hashes = (uint64_t *)(void *)hasher->hashes->data;
    part.n_hashes = hasher->hashes->len;
    CONNECTION_SEND(hasher->conn, ROW_HASHES, row_hashes, &part);
    g_array_set_size(hasher->hashes, 0);
    return latch_check(hasher->latch, error);
}

static bool hash_row(void *context, const Value *values, GError **error)
{
    RowHasher *hasher = context;
    const uint64_t hash = value_hash(hasher->request->table, hasher->columns, values, hasher->request->seed);

    g_array_append_val(hasher->hashes, hash);
    return hasher->hashes->len < HASHES_PER_FRAME || send_hashes(hasher, error);
}

/* A table that the target lacks has no rows. */
static bool hash_table(RowHasher *hasher, Target *target, GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)target_table_free);
    const GPtrArray tables = {(void **)&hasher->request->table, 1};

    return target->driver->describe(target, &tables, DESCRIBE_EXISTING, found, error) &&
           (found->len == 0 ||
            target->driver->scan_columns(target, found->pdata[0], hasher->columns, hash_row, hasher, error)) &&
           send_hashes(hasher, error);
}

static bool run(void *context, Latch *latch, GError **error)
{
    RowHasher *hasher = context;
    const TargetDriver *driver = hasher->options->driver;
    g_autoptr(GError) failure = NULL;
    Target *target = driver->open(hasher->options, latch, &failure);

    if (target != NULL) {
        hash_table(hasher, target, &failure);
        driver->close(target, CLOSE_AT_ONCE);
    }
    send_last(hasher->conn, hasher->request->token, failure);
    return latch_check(latch, error);
}

static void hasher_free(void *data)
{
    RowHasher *hasher = data;

    thread_free(hasher->thread);
    latch_free(hasher->latch);
    g_array_unref(hasher->hashes);
    g_array_unref(hasher->columns);
    message_free(hasher->request);
    connection_unref(hasher->conn);
    g_free(hasher);
}

static bool check_request(const RowHashers *hashers, const Pb__HashRequest *request, GError **error)
{
    for (size_t i = 0; i < request->n_columns; i++) {
        if (request->columns[i] >= request->table->n_columns) {
            return error_set(error, ERROR_CORRUPT, "the hub asks for a column that the table does not have");
        }
    }
    return hashers->all->len < MOST_HASHERS ||
           error_set(error, ERROR_RETRY, "it is already looking for %d other rows", MOST_HASHERS);
}

static void start_hasher(RowHashers *hashers, Connection *conn, const Pb__HashRequest *request)
{
    g_autoptr(GError) failure = NULL;

    for (guint i = hashers->all->len; i-- > 0;) {
        if (thread_has_ended(((RowHasher *)hashers->all->pdata[i])->thread)) {
            g_ptr_array_remove_index(hashers->all, i);
        }
    }
    if (!check_request(hashers, request, &failure)) {
        send_last(conn, request->token, failure);
        return;
    }
    RowHasher *hasher = g_new(RowHasher, 1);
    *hasher = (RowHasher){.options = hashers->options,
                          .conn = connection_ref(conn),
                          .request = message_copy(request),
                          .columns = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                          .hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                          .credit = request->credit,
                          .latch = latch_new()};
    g_array_append_vals(hasher->columns, request->columns, (guint)request->n_columns);
    hasher->thread = thread_start("explain", run, hasher, hasher->latch, NULL);
    g_ptr_array_add(hashers->all, hasher);
}

RowHashers *row_hashers_new(TargetOptions *options)
{
    RowHashers *hashers = g_new(RowHashers, 1);

    *hashers = (RowHashers){options, g_ptr_array_new_with_free_func(hasher_free)};
    return hashers;
}

void row_hashers_free(RowHashers *hashers)
{
    g_ptr_array_unref(hashers->all);
    g_free(hashers);
}

void row_hashers_take(RowHashers *hashers, Connection *conn, const Pb__HashRequest *request)
{
    if (request->table != NULL) {
        start_hasher(hashers, conn, request);
        return;
    }
    for (guint i = 0; i < hashers->all->len; i++) {
        RowHasher *hasher = hashers->all->pdata[i];
        if (hasher->request->token == request->token) {
            hasher->credit += request->credit;
            (request->cancels ? latch_cancel : latch_wake)(hasher->latch);
        }
    }
}

void row_hashers_cancel(RowHashers *hashers)
{
    for (guint i = 0; i < hashers->all->len; i++) {
        latch_cancel(((RowHasher *)hashers->all->pdata[i])->latch);
    }
}
