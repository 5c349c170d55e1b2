#include "capture/mark_emitter.h"

#include "capture/common/context.h"
#include "postgres/definition/sequences.h"
#include "proto/message.h"

void mark_emitter_clear(MarkEmitter *emitter)
{
    g_clear_pointer(&emitter->sent, g_hash_table_unref);
    g_clear_pointer(&emitter->waiting, g_array_unref);
    g_clear_pointer(&emitter->poll_snapshot, g_free);
}

bool mark_emitter_note_poll(MarkEmitter *emitter, GError **error)
{
    g_autoptr(PGresult) snapshot = database_query(emitter->database, "SELECT pg_current_snapshot()", NULL, error);

    g_free(emitter->poll_snapshot);
    emitter->poll_snapshot = snapshot != NULL ? result_copy(snapshot, 0, 0) : NULL;
    return snapshot != NULL;
}

/* Leaves `*sequences` NULL if one is locked. Uses a very short lock_timeout, because it holds the locks of other
 * sequences while it waits. */
static bool read_sequences(Database *database, const Pb__Plan *plan, Pb__Sequences **sequences, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Pb__Sequences) found = sequences_find(database, plan->tables, plan->n_tables, plan->spec, error);

    if (found == NULL) {
        return false;
    }
    if (sequences_read_values(database, found->sequences, found->n_sequences, "SET LOCAL lock_timeout = 1; ",
                              &failure)) {
        *sequences = g_steal_pointer(&found);
    }
    return failure == NULL || database_failed_with(database, LOCK_NOT_AVAILABLE) ||
           database_failed_with(database, UNDEFINED_TABLE) || error_pass(error, &failure);
}

static GBytes *pack_sequences(MarkEmitter *emitter, const Pb__Sequences *found, bool wants_all)
{
    g_autoptr(GHashTable) earlier = emitter->sent;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    Pb__Sequences to_send = PB__SEQUENCES__INIT;

    emitter->sent = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (size_t i = 0; i < found->n_sequences; i++) {
        GBytes *packed = message_pack(found->sequences[i]);
        if (found->sequences[i]->is_readable &&
            (wants_all || earlier == NULL || !g_hash_table_contains(earlier, packed))) {
            g_ptr_array_add(chosen, found->sequences[i]);
        }
        g_hash_table_add(emitter->sent, packed);
    }
    to_send.sequences = (Pb__Sequence **)chosen->pdata;
    to_send.n_sequences = chosen->len;
    return message_pack(&to_send);
}

static bool commit_mark(MarkEmitter *emitter, const Pb__Sequences *found, uint64_t token, GError **error)
{
    g_autoptr(GByteArray) bytes = g_bytes_unref_to_array(pack_sequences(emitter, found, token != 0));
    const uint64_t big_endian = GUINT64_TO_BE(token);

    g_byte_array_prepend(bytes, (const uint8_t *)&big_endian, sizeof big_endian);
    g_autofree char *text = g_base64_encode(bytes->data, bytes->len);
    return database_execute(emitter->database,
                            "SELECT pg_logical_emit_message(true, $1, decode($2, 'base64')), "
                            "pg_logical_emit_message(true, $1 || $3, $4::text)",
                            PARAMETERS(emitter->prefix, text, POLL_PREFIX_END,
                                       emitter->poll_snapshot != NULL ? emitter->poll_snapshot : ""),
                            error);
}

void mark_emitter_add(MarkEmitter *emitter, uint64_t token)
{
    emitter->waiting = emitter->waiting != NULL ? emitter->waiting : g_array_new(FALSE, FALSE, sizeof token);
    g_array_append_val(emitter->waiting, token);
}

bool mark_emitter_emit(MarkEmitter *emitter, const Pb__Plan *plan, GError **error)
{
    g_autoptr(Pb__Sequences) found = NULL;
    bool ok = emitter->waiting == NULL || read_sequences(emitter->database, plan, &found, error);
    g_autoptr(GArray) tokens = found != NULL ? g_steal_pointer(&emitter->waiting) : NULL;

    for (guint i = 0; ok && tokens != NULL && i < tokens->len; i++) {
        ok = commit_mark(emitter, found, g_array_index(tokens, uint64_t, i), error);
    }
    return ok;
}

bool mark_emitter_is_waiting(const MarkEmitter *emitter)
{
    return emitter->waiting != NULL;
}

bool mark_emitter_emit_heartbeat(MarkEmitter *emitter, const Pb__Plan *plan, GError **error)
{
    g_autoptr(Pb__Sequences) found = NULL;

    return read_sequences(emitter->database, plan, &found, error) &&
           commit_mark(emitter, found != NULL ? found : &(Pb__Sequences)PB__SEQUENCES__INIT, 0, error);
}
