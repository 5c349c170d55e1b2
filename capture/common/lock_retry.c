#include "capture/common/lock_retry.h"

#include "base/log.h"

/* A commit for each table would take most of the time, so many share one. While it waits for one lock it holds the
 * others, so it hardly waits at all; if that fails, each of its tables gets a transaction of its own. */
enum {
    TABLES_PER_BATCH = 50,
    BATCH_LOCK_MS = 1,
    TABLE_LOCK_MS = 300,
    PAUSE_MS = 700
};

typedef struct {
    const Steps *steps;
    guint first;
    guint count;
} Transaction;

/* Autovacuum gives way only to one who has waited for deadlock_timeout, which is too long for a lock that others queue
 * behind. So a single table is first locked in a way that lets the application's statements pass. */
static GString *opening(const Transaction *transaction)
{
    const GPtrArray *tables = transaction->steps->tables;
    GString *sql = g_string_new("BEGIN;\nSET LOCAL trailhub.is_preparing = on;\n");

    if (tables != NULL && transaction->count == 1) {
        g_string_append_printf(sql,
                               "SELECT set_config('lock_timeout', (setting::int + %d)::text, true) FROM pg_settings "
                               "WHERE name = 'deadlock_timeout';\n"
                               "LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE;\n",
                               TABLE_LOCK_MS, (const char *)tables->pdata[transaction->first]);
    }
    g_string_append_printf(sql, "SET LOCAL lock_timeout = %d;\n",
                           transaction->count > 1 ? BATCH_LOCK_MS : TABLE_LOCK_MS);
    return sql;
}

static bool append_rest(const Transaction *transaction, GString *sql, GError **error)
{
    const Steps *steps = transaction->steps;
    const bool is_written = steps->write(steps->context, transaction->first, transaction->count, sql, error);

    g_string_append(sql, "COMMIT;\n");
    return is_written;
}

static bool write_verbatim(void *statements, guint first G_GNUC_UNUSED, guint count G_GNUC_UNUSED, GString *sql,
                           GError **error G_GNUC_UNUSED)
{
    g_string_append(sql, statements);
    return true;
}

/* Rolls back, and leaves `*is_done` false, if a lock was not to be had. */
static bool try_once(const Transaction *transaction, Database *database, bool *is_done, GError **error)
{
    g_autoptr(GString) begin = opening(transaction);
    g_autoptr(GString) rest = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;

    *is_done = database_execute(database, begin->str, NULL, &failure) && append_rest(transaction, rest, &failure) &&
               database_execute(database, rest->str, NULL, &failure);
    return *is_done ||
           (database_failed_with(database, LOCK_NOT_AVAILABLE) ? database_execute(database, "ROLLBACK", NULL, error)
                                                               : error_pass(error, &failure));
}

static bool insist(const Transaction *transaction, const char *subject, Database *database, const char *who,
                   GError **error)
{
    bool is_done = false;
    bool sound = try_once(transaction, database, &is_done, error);

    if (sound && !is_done) {
        log_info(who, "waits for a lock on %s, which an open transaction holds", subject);
    }
    while (sound && !is_done) {
        sound = latch_sleep(database->latch, PAUSE_MS, error) && try_once(transaction, database, &is_done, error);
    }
    return sound;
}

bool steps_take(const Steps *steps, Database *database, const char *who, GError **error)
{
    bool sound = true;

    for (guint first = 0; sound && first < steps->tables->len; first += TABLES_PER_BATCH) {
        const Transaction batch = {steps, first, MIN(steps->tables->len - first, TABLES_PER_BATCH)};
        bool is_done = false;
        sound = batch.count == 1 || try_once(&batch, database, &is_done, error);
        for (guint i = first; sound && !is_done && i < first + batch.count; i++) {
            sound = insist(&(Transaction){steps, i, 1}, steps->tables->pdata[i], database, who, error);
        }
    }
    return sound;
}

bool steps_take_other(const char *statements, const char *subject, Database *database, const char *who, GError **error)
{
    const Steps steps = {NULL, write_verbatim, (void *)statements};

    return insist(&(Transaction){&steps, 0, 1}, subject, database, who, error);
}

void steps_script_bare(const char *statements, GString *script)
{
    /* An administrator's session may well find another user's function before the system's. */
    g_string_append_printf(script, "%s\n%s", script->len == 0 ? "SET search_path = '';\n" : "", statements);
}

static bool script_step(const Steps *steps, guint step, GString *script, GError **error)
{
    const Transaction transaction = {steps, step, 1};
    g_autoptr(GString) begin = opening(&transaction);

    steps_script_bare(begin->str, script);
    return append_rest(&transaction, script, error);
}

bool steps_script(const Steps *steps, GString *script, GError **error)
{
    bool sound = true;

    for (guint i = 0; sound && i < steps->tables->len; i++) {
        sound = script_step(steps, i, script, error);
    }
    return sound;
}

void steps_script_other(const char *statements, GString *script)
{
    script_step(&(Steps){NULL, write_verbatim, (void *)statements}, 0, script, NULL);
}
