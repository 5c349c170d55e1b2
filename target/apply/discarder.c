#include "target/apply/discarder.h"

#include "base/log.h"
#include "base/text.h"
#include "postgres/client/quote.h"

#include <inttypes.h>
#include <jansson.h>
#include <xxhash.h>

/* The rows are for people; the record beside them is whole. */
enum {
    SHOWN_BYTES = 1000,
    CAUSE_BYTES = 2000,
    KEYS_BYTES = 256 << 10
};

typedef struct {
    uint64_t count;
    char *cause; /* of the first */
} Heap;

struct Discarder {
    Target *target;
    GHashTable *heaps; /* by label, since the last flush */
    GString *keys;     /* an array parameter: of the rows that changes have been applied to since */
    Change change;
};

static void heap_free(void *heap)
{
    g_free(((Heap *)heap)->cause);
    g_free(heap);
}

Discarder *discarder_new(Target *target)
{
    Discarder *discarder = g_new0(Discarder, 1);

    discarder->target = target;
    discarder->keys = array_new();
    discarder->heaps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, heap_free);
    return discarder;
}

void discarder_free(Discarder *discarder)
{
    g_hash_table_unref(discarder->heaps);
    g_string_free(discarder->keys, TRUE);
    g_free(discarder);
}

char *discard_cause(const Database *database, const char *text)
{
    g_autofree char *line = text_printable(text, MIN(strcspn(text, "\n"), CAUSE_BYTES));

    return strcmp(database_encoding(database), "UTF8") == 0 ? g_steal_pointer(&line) : g_str_to_ascii(line, "C");
}

static json_t *json_value(const Value *value)
{
    if (value->kind != VALUE_TEXT) {
        return json_null();
    }
    g_autofree char *valid = g_utf8_make_valid(value->text, MIN(value->length, SHOWN_BYTES));
    return json_sprintf("%s%s", valid, value->length > SHOWN_BYTES ? "..." : "");
}

/* In ASCII, which a target of any encoding takes. */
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

static Bigint hash_key(const Pb__Table *table, const Value *row)
{
    uint64_t hash = XXH3_64bits(table->label, strlen(table->label));

    for (size_t i = 0; i < (table->n_key > 0 ? table->n_key : table->n_columns); i++) {
        const Value *value = &row[table->n_key > 0 ? table->key[i] : i];
        hash = XXH3_64bits_withSeed(value->text, value->length, hash + value->kind);
    }
    return bigint(hash);
}

static bool send_keys(Discarder *discarder, const char *before_id, GError **error)
{
#define OVERTAKE(column) \
    "UPDATE trailhub.discards SET state = 'overtaken' WHERE state = 'open' AND " column " = ANY ($1) AND id + 0 < $2"
    Target *target = discarder->target;
    const char *const *parameters =
        PARAMETERS(discarder->keys->str, before_id != NULL ? before_id : "9223372036854775807");
    const bool sent = array_is_empty(discarder->keys) || (pg_write(target, OVERTAKE("old_key"), parameters, error) &&
                                                          pg_write(target, OVERTAKE("new_key"), parameters, error));

    g_string_assign(discarder->keys, "{}");
    return sent;
}

bool discarder_overtake(Discarder *discarder, const Incoming *incoming, const char *id, GError **error)
{
    const Pb__Table *table = incoming->relation->table;
    const RecordKind kind = incoming->record->kind;

    if (kind == RECORD_TRUNCATE) {
        return pipeline_execute(discarder->target->pipeline,
                                "UPDATE trailhub.discards SET state = 'overtaken' WHERE state = 'open' AND label = $1",
                                PARAMETERS(table->label), error);
    }
    if (!record_read_change(incoming->record, table, &discarder->change, error)) {
        return false;
    }
    if (kind != RECORD_INSERT) {
        array_add(discarder->keys, hash_key(table, discarder->change.old_row).text);
    }
    if (kind != RECORD_DELETE) {
        array_add(discarder->keys, hash_key(table, discarder->change.new_row).text);
    }
    /* The keys must commit with the change, and so on this connection. */
    return pg_begin(discarder->target, error) &&
           ((id == NULL && discarder->keys->len < KEYS_BYTES) || send_keys(discarder, id, error));
}

static bool insert(Discarder *discarder, const Incoming *incoming, const char *sqlstate, const char *cause,
                   GError **error)
{
    const Pb__Table *table = incoming->relation->table;
    const Record *record = incoming->record;
    const Change *change = &discarder->change;
    const bool has_old = record->kind == RECORD_UPDATE || record->kind == RECORD_DELETE;
    const bool has_new = record->kind == RECORD_UPDATE || record->kind == RECORD_INSERT;

    if ((has_old || has_new) && !record_read_change(record, table, &discarder->change, error)) {
        return false;
    }
    g_autofree char *old_row = has_old ? json_row(table, change->old_row) : NULL;
    g_autofree char *new_row = has_new ? json_row(table, change->new_row) : NULL;
    const Bigint old_key = has_old ? hash_key(table, change->old_row) : bigint(0);
    const Bigint new_key = has_new ? hash_key(table, change->new_row) : bigint(0);
    g_autofree char *lsn = g_strdup_printf(LSN_FORMAT, LSN_ARGUMENTS(incoming->position->lsn));
    g_autofree char *bytes = g_base64_encode(record->whole.at, cursor_left(&record->whole));
    const Bigint column_hash = bigint(table->column_hash);
    const Bigint load_hash = bigint(table->load_hash);
    const char *const values[] = {discarder->target->source,
                                  table->label,
                                  record_verb(record->kind),
                                  lsn,
                                  sqlstate,
                                  cause,
                                  old_row,
                                  new_row,
                                  bytes,
                                  column_hash.text,
                                  load_hash.text,
                                  old_key.text,
                                  new_key.text};
    const Statement statement = {
        .sql = "INSERT INTO trailhub.discards (source, label, operation, lsn, sqlstate, cause, old_row, new_row, "
               "record, shape, lineage, old_key, new_key) "
               "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, decode($9, 'base64'), $10, $11, $12, $13)",
        .parameter_count = G_N_ELEMENTS(values),
        .values = values,
        .rows = 1,
        .subject = "INSERT into trailhub.discards",
    };
    return pg_begin(discarder->target, error) && pipeline_send(discarder->target->pipeline, &statement, error);
}

bool discarder_take(Discarder *discarder, const Incoming *incoming, const char *sqlstate, const char *cause,
                    GError **error)
{
    const char *label = incoming->relation->table->label;
    g_autofree char *line = discard_cause(discarder->target->database, cause);
    Heap *heap = g_hash_table_lookup(discarder->heaps, label);

    if (heap == NULL) {
        heap = g_memdup2(&(Heap){0, g_strdup(line)}, sizeof *heap);
        g_hash_table_insert(discarder->heaps, g_strdup(label), heap);
    }
    heap->count++;
    return send_keys(discarder, NULL, error) && insert(discarder, incoming, sqlstate, line, error);
}

bool discarder_flush(Discarder *discarder, bool *has_any, GError **error)
{
    GHashTableIter each;
    void *label = NULL;
    Heap *heap = NULL;

    *has_any = g_hash_table_size(discarder->heaps) > 0;
    g_hash_table_iter_init(&each, discarder->heaps);
    while (g_hash_table_iter_next(&each, &label, (void **)&heap)) {
        log_info(discarder->target->who, "discards %" PRIu64 " of the changes to %s, the first because %s", heap->count,
                 (const char *)label, heap->cause);
        if (!stored_table_add_discards(discarder->target, label, heap->count, error)) {
            return false;
        }
        g_hash_table_iter_remove(&each);
    }
    return send_keys(discarder, NULL, error);
}
