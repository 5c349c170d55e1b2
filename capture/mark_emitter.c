#include "capture/mark_emitter.h"

#include "base/bytes.h"
#include "postgres/definition/sequences.h"
#include "proto/message.h"

enum {
    LOCKED_MS = 100
};

void mark_emitter_clear(MarkEmitter *emitter)
{
    g_clear_pointer(&emitter->sent, g_hash_table_unref);
}

/* Hardly waits for a lock, since it holds those of other sequences meanwhile. */
static Pb__Sequences *read_sequences(Database *database, const Pb__Plan *plan, bool is_patient, GError **error)
{
    for (;;) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(Pb__Sequences) found = sequences_find(database, plan->tables, plan->n_tables, plan->spec, error);

        if (found == NULL || sequences_read_values(database, found->sequences, found->n_sequences,
                                                   "SET LOCAL lock_timeout = 1; ", &failure)) {
            return g_steal_pointer(&found);
        }
        if (!database_failed_with(database, LOCK_NOT_AVAILABLE) && !database_failed_with(database, UNDEFINED_TABLE)) {
            error_pass(error, &failure);
            return NULL;
        }
        if (!is_patient) {
            return MESSAGE_NEW(sequences);
        }
        if (!latch_sleep(database->latch, LOCKED_MS, error)) {
            return NULL;
        }
    }
}

static GBytes *pack_news(MarkEmitter *emitter, const Pb__Sequences *found, bool wants_all)
{
    g_autoptr(GHashTable) earlier = emitter->sent;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    Pb__Sequences news = PB__SEQUENCES__INIT;

    emitter->sent = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (size_t i = 0; i < found->n_sequences; i++) {
        GBytes *packed = message_pack(found->sequences[i]);
        if (found->sequences[i]->is_readable &&
            (wants_all || earlier == NULL || !g_hash_table_contains(earlier, packed))) {
            g_ptr_array_add(chosen, found->sequences[i]);
        }
        g_hash_table_add(emitter->sent, packed);
    }
    news.sequences = (Pb__Sequence **)chosen->pdata;
    news.n_sequences = chosen->len;
    return message_pack(&news);
}

bool mark_emitter_emit(MarkEmitter *emitter, const Pb__Plan *plan, uint64_t token, GError **error)
{
    g_autoptr(Pb__Sequences) found = read_sequences(emitter->database, plan, token != 0, error);

    if (found == NULL) {
        return false;
    }
    g_autoptr(GBytes) news = pack_news(emitter, found, token != 0);
    const Cursor rest = cursor_over_bytes(news);
    g_autofree uint8_t *bytes = g_malloc(sizeof token + cursor_left(&rest));
    uint8_t *at = put_integer(bytes, token, sizeof token);
    at = cursor_left(&rest) > 0 ? put_bytes(at, rest.at, cursor_left(&rest)) : at;

    g_autofree char *text = g_base64_encode(bytes, (size_t)(at - bytes));
    return database_execute(emitter->database, "SELECT pg_logical_emit_message(true, $1, decode($2, 'base64'))",
                            PARAMETERS(emitter->prefix, text), error);
}
