#include "target/apply/discarder.h"

#include "base/log.h"
#include "base/text.h"

#include <inttypes.h>
#include <jansson.h>
#include <xxhash.h>

/* The JSON rows are only for people. The record that is stored beside them is complete. */
enum {
    SHOWN_BYTES = 1000,
    CAUSE_BYTES = 2000,
    MAX_KEYS = 10000
};

typedef struct {
    uint64_t count;
    char *cause; /* of the first */
} TableDiscards;

struct Discarder {
    Target *target;
    GHashTable *by_table; /* by label, since the last flush */
    GArray *keys;         /* of uint64_t: the rows that have been changed, and whose discards are not yet overtaken */
    Change change;
};

static void table_discards_free(void *discards)
{
    g_free(((TableDiscards *)discards)->cause);
    g_free(discards);
}

Discarder *discarder_new(Target *target)
{
    Discarder *discarder = g_new0(Discarder, 1);

    discarder->target = target;
    discarder->keys = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    discarder->by_table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, table_discards_free);
    return discarder;
}

void discarder_free(Discarder *discarder)
{
    g_hash_table_unref(discarder->by_table);
    g_array_unref(discarder->keys);
    g_free(discarder);
}

char *discard_cause(const char *message)
{
    return text_printable(message, MIN(strcspn(message, "\n"), CAUSE_BYTES));
}

static json_t *json_value(const Value *value)
{
    if (value->kind != VALUE_TEXT) {
        return json_null();
    }
    g_autofree char *valid = g_utf8_make_valid(value->text, MIN(value->length, SHOWN_BYTES));
    return json_sprintf("%s%s", valid, value->length > SHOWN_BYTES ? "..." : "");
}

/* The JSON is ASCII, so a target in any encoding can store it. */
static char *json_row(const Pb__Table *table, const Value *row)
{
    json_t *object = json_object();

    for (size_t i = 0; i < table->n_columns; i++) {
        if (row[i].kind != VALUE_ABSENT) {
            json_object_set_new(object, table->columns[i]->name, json_value(&row[i]));
        }
    }
    char *text = json_dumps(object, JSON_ENSURE_ASCII);
    json_decref(object);
    return text;
}

static uint64_t hash_key(const Pb__Table *table, const Value *row)
{
    uint64_t hash = XXH3_64bits(table->label, strlen(table->label));

    for (size_t i = 0; i < (table->n_key > 0 ? table->n_key : table->n_columns); i++) {
        const Value *value = &row[table->n_key > 0 ? table->key[i] : i];
        hash = XXH3_64bits_withSeed(value->text, value->length, hash + value->kind);
    }
    return hash;
}

static bool overtake_keys(Discarder *discarder, int64_t before, GError **error)
{
    Target *target = discarder->target;
    const bool ok =
        discarder->keys->len == 0 || target->driver->discards->overtake_rows(target, discarder->keys, before, error);

    g_array_set_size(discarder->keys, 0);
    return ok;
}

bool discarder_overtake(Discarder *discarder, const IncomingChange *incoming, int64_t retried_id, GError **error)
{
    Target *target = discarder->target;
    const Pb__Table *table = incoming->target_table->table;
    const RecordKind kind = incoming->record->kind;

    if (kind == RECORD_TRUNCATE) {
        return target->driver->discards->overtake_table(target, table->label, error);
    }
    if (!record_read_change(incoming->record, table, &discarder->change, error)) {
        return false;
    }
    if (kind != RECORD_INSERT) {
        g_array_append_vals(discarder->keys, &(uint64_t){hash_key(table, discarder->change.old_row)}, 1);
    }
    if (kind != RECORD_DELETE) {
        g_array_append_vals(discarder->keys, &(uint64_t){hash_key(table, discarder->change.new_row)}, 1);
    }
    if (retried_id != 0 || discarder->keys->len >= MAX_KEYS) {
        return overtake_keys(discarder, retried_id != 0 ? retried_id : INT64_MAX, error);
    }
    /* An open transaction keeps the change from going to a worker, which would commit it without the keys. */
    return target->driver->begin(target, error);
}

bool discarder_add(Discarder *discarder, const IncomingChange *incoming, const char *sqlstate, const char *cause,
                   GError **error)
{
    Target *target = discarder->target;
    const Pb__Table *table = incoming->target_table->table;
    const Record *record = incoming->record;
    Change *change = &discarder->change;
    const bool has_old = record->kind == RECORD_UPDATE || record->kind == RECORD_DELETE;
    const bool has_new = record->kind == RECORD_UPDATE || record->kind == RECORD_INSERT;

    if (!overtake_keys(discarder, INT64_MAX, error) ||
        ((has_old || has_new) && !record_read_change(record, table, change, error))) {
        return false;
    }
    g_autofree char *line = discard_cause(cause);
    g_autofree char *old_row = has_old ? json_row(table, change->old_row) : NULL;
    g_autofree char *new_row = has_new ? json_row(table, change->new_row) : NULL;
    const NewDiscard discard = {.table = table,
                                .operation = record_verb(record->kind),
                                .lsn = incoming->position->lsn,
                                .sqlstate = sqlstate,
                                .cause = line,
                                .old_row = old_row,
                                .new_row = new_row,
                                .old_key = has_old ? hash_key(table, change->old_row) : 0,
                                .new_key = has_new ? hash_key(table, change->new_row) : 0,
                                .record = record->whole.at,
                                .record_bytes = cursor_left(&record->whole)};
    TableDiscards *discards = g_hash_table_lookup(discarder->by_table, table->label);

    if (discards == NULL) {
        discards = g_memdup2(&(TableDiscards){0, g_strdup(line)}, sizeof *discards);
        g_hash_table_insert(discarder->by_table, g_strdup(table->label), discards);
    }
    discards->count++;
    return target->driver->discards->add(target, &discard, error);
}

bool discarder_flush(Discarder *discarder, bool *has_any, GError **error)
{
    GHashTableIter each;
    void *label = NULL;
    TableDiscards *discards = NULL;

    *has_any = g_hash_table_size(discarder->by_table) > 0;
    g_hash_table_iter_init(&each, discarder->by_table);
    while (g_hash_table_iter_next(&each, &label, (void **)&discards)) {
        log_info(discarder->target->who, "discards %" PRIu64 " of the changes to %s, the first because %s",
                 discards->count, (const char *)label, discards->cause);
        if (!discarder->target->driver->state->mark_diverged(discarder->target, label, discards->count, error)) {
            return false;
        }
        g_hash_table_iter_remove(&each);
    }
    return overtake_keys(discarder, INT64_MAX, error);
}
