#include "tests/fake_spokes/replica.h"

#include "proto/message.h"

#include <inttypes.h>
#include <stdio.h>

struct Replica {
    Pb__Plan *plan;
    GPtrArray *tables; /* each from a key to its row's digest */
    Change change;
};

Replica *replica_new(const Pb__Cut *cut)
{
    Replica *replica = g_new(Replica, 1);

    replica->plan = message_copy(cut->plan);
    replica->tables = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    for (size_t i = 0; i < cut->plan->n_tables; i++) {
        g_ptr_array_add(replica->tables, g_hash_table_new(NULL, NULL));
    }
    return replica;
}

void replica_free(Replica *replica)
{
    g_ptr_array_unref(replica->tables);
    message_free(replica->plan);
    g_free(replica);
}

static void *key_of(const Value *row)
{
    g_autofree char *text = g_strndup(row[0].text, row[0].length);
    return GSIZE_TO_POINTER(g_ascii_strtoull(text, NULL, 10));
}

static void *digest_of(const Value *row, size_t columns)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    uint8_t digest[16];
    gsize length = sizeof digest;

    for (size_t i = 0; i < columns; i++) {
        g_checksum_update(checksum, (const guchar *)row[i].text, row[i].length);
        g_checksum_update(checksum, (const guchar *)"|", 1);
    }
    g_checksum_get_digest(checksum, digest, &length);
    Cursor bytes = cursor_over(digest, length);
    return GUINT_TO_POINTER(cursor_u32(&bytes));
}

bool replica_apply(Replica *replica, const Record *record, GError **error)
{
    Change *change = &replica->change;

    if (record->kind != RECORD_INSERT && record->kind != RECORD_UPDATE && record->kind != RECORD_DELETE) {
        return true;
    }
    const Pb__Table *table = record_table(record, replica->plan, error);
    if (table == NULL || !record_read_change(record, table, change, error)) {
        return false;
    }
    GHashTable *rows = replica->tables->pdata[record->table];
    return ((record->kind == RECORD_INSERT || g_hash_table_remove(rows, key_of(change->old_row))) &&
            (record->kind == RECORD_DELETE ||
             g_hash_table_insert(rows, key_of(change->new_row), digest_of(change->new_row, table->n_columns)))) ||
           error_set(error, ERROR_CONFLICT, "%s of %s does not fit its rows", record_verb(record->kind), table->label);
}

static void add_digest(void *key G_GNUC_UNUSED, void *digest, void *sum)
{
    *(uint64_t *)sum += GPOINTER_TO_UINT(digest);
}

void replica_print(const Replica *replica, const char *spoke)
{
    for (guint i = 0; i < replica->tables->len; i++) {
        uint64_t sum = 0;
        g_hash_table_foreach(replica->tables->pdata[i], add_digest, &sum);
        printf("%s %s %u %" PRIu64 "\n", spoke, replica->plan->tables[i]->label,
               g_hash_table_size(replica->tables->pdata[i]), sum);
    }
}
