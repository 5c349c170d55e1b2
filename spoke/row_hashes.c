#include "spoke/row_hashes.h"

#include "base/thread.h"
#include "plan/value_hash.h"

#include <stdatomic.h>

enum {
    HASHES_PER_FRAME = 4096,
    MOST_SCANS = 4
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
} HashScan;

struct HashScans {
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

static bool send_hashes(HashScan *scan, GError **error)
{
    Pb__RowHashes part = PB__ROW_HASHES__INIT;

    while (scan->credit == 0) {
        if (!latch_wait(scan->latch, WAIT_FOREVER, error)) {
            return false;
        }
    }
    scan->credit--;
    part.token = scan->request->token;
    part.hashes = (uint64_t *)(void *)scan->hashes->data;
    part.n_hashes = scan->hashes->len;
    CONNECTION_SEND(scan->conn, ROW_HASHES, row_hashes, &part);
    g_array_set_size(scan->hashes, 0);
    return latch_check(scan->latch, error);
}

static bool hash_row(void *context, const Value *values, GError **error)
{
    HashScan *scan = context;
    const uint64_t hash = value_hash(scan->request->table, scan->columns, values, scan->request->seed);

    g_array_append_val(scan->hashes, hash);
    return scan->hashes->len < HASHES_PER_FRAME || send_hashes(scan, error);
}

/* A table that the target lacks has no rows. */
static bool hash_table(HashScan *scan, Target *target, GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)target_table_free);
    const GPtrArray tables = {(void **)&scan->request->table, 1};

    return target->driver->describe(target, &tables, DESCRIBE_EXISTING, found, error) &&
           (found->len == 0 ||
            target->driver->scan_columns(target, found->pdata[0], scan->columns, hash_row, scan, error)) &&
           send_hashes(scan, error);
}

static bool run(void *context, Latch *latch, GError **error)
{
    HashScan *scan = context;
    const TargetDriver *driver = scan->options->driver;
    g_autoptr(GError) failure = NULL;
    Target *target = driver->open(scan->options, latch, &failure);

    if (target != NULL) {
        hash_table(scan, target, &failure);
        driver->close(target, CLOSE_AT_ONCE);
    }
    send_last(scan->conn, scan->request->token, failure);
    return latch_check(latch, error);
}

static void scan_free(void *data)
{
    HashScan *scan = data;

    thread_free(scan->thread);
    latch_free(scan->latch);
    g_array_unref(scan->hashes);
    g_array_unref(scan->columns);
    message_free(scan->request);
    connection_unref(scan->conn);
    g_free(scan);
}

static bool check_request(const HashScans *scans, const Pb__HashRequest *request, GError **error)
{
    for (size_t i = 0; i < request->n_columns; i++) {
        if (request->columns[i] >= request->table->n_columns) {
            return error_set(error, ERROR_CORRUPT, "the hub asks for a column that the table does not have");
        }
    }
    return scans->all->len < MOST_SCANS ||
           error_set(error, ERROR_RETRY, "it is already looking for %d other rows", MOST_SCANS);
}

static void start_scan(HashScans *scans, Connection *conn, const Pb__HashRequest *request)
{
    g_autoptr(GError) failure = NULL;

    for (guint i = scans->all->len; i-- > 0;) {
        if (thread_has_ended(((HashScan *)scans->all->pdata[i])->thread)) {
            g_ptr_array_remove_index(scans->all, i);
        }
    }
    if (!check_request(scans, request, &failure)) {
        send_last(conn, request->token, failure);
        return;
    }
    HashScan *scan = g_new(HashScan, 1);
    *scan = (HashScan){.options = scans->options,
                       .conn = connection_ref(conn),
                       .request = message_copy(request),
                       .columns = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                       .hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                       .credit = request->credit,
                       .latch = latch_new()};
    g_array_append_vals(scan->columns, request->columns, (guint)request->n_columns);
    scan->thread = thread_start("explain", run, scan, scan->latch, NULL);
    g_ptr_array_add(scans->all, scan);
}

HashScans *hash_scans_new(TargetOptions *options)
{
    HashScans *scans = g_new(HashScans, 1);

    *scans = (HashScans){options, g_ptr_array_new_with_free_func(scan_free)};
    return scans;
}

void hash_scans_free(HashScans *scans)
{
    g_ptr_array_unref(scans->all);
    g_free(scans);
}

void hash_scans_take(HashScans *scans, Connection *conn, const Pb__HashRequest *request)
{
    if (request->table != NULL) {
        start_scan(scans, conn, request);
        return;
    }
    for (guint i = 0; i < scans->all->len; i++) {
        HashScan *scan = scans->all->pdata[i];
        if (scan->request->token == request->token) {
            scan->credit += request->credit;
            (request->cancels ? latch_cancel : latch_wake)(scan->latch);
        }
    }
}

void hash_scans_cancel(HashScans *scans)
{
    for (guint i = 0; i < scans->all->len; i++) {
        latch_cancel(((HashScan *)scans->all->pdata[i])->latch);
    }
}
