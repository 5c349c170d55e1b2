#include "spoke/discard.h"

#include "base/log.h"
#include "base/text.h"
#include "postgres/quote.h"

#include <inttypes.h>
#include <jansson.h>

/* The rows are for people; the record beside them is whole. */
enum {
    SHOWN_BYTES = 1000,
    CAUSE_BYTES = 2000
};

typedef struct {
    uint64_t count;
    char *cause; /* of the first */
} Heap;

struct Discarder {
    Ledger *ledger;
    Applier *applier;
    GHashTable *heaps; /* by label, since the last flush */
    Change change;
};

static void heap_free(void *heap)
{
    g_free(((Heap *)heap)->cause);
    g_free(heap);
}

Discarder *discarder_new(Ledger *ledger, Applier *applier)
{
    Discarder *discarder = g_new0(Discarder, 1);

    discarder->ledger = ledger;
    discarder->applier = applier;
    discarder->heaps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, heap_free);
    return discarder;
}

void discarder_free(Discarder *discarder)
{
    g_hash_table_unref(discarder->heaps);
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

static bool insert(Discarder *discarder, const Incoming *incoming, const char *sqlstate, const char *cause,
                   GError **error)
{
    const Pb__Table *table = incoming->target->table;
    const Record *record = incoming->record;
    const bool has_rows = record->kind != RECORD_TRUNCATE;

    if (has_rows && !record_read_change(record, table, &discarder->change, error)) {
        return false;
    }
    g_autofree char *old_row =
        has_rows && record->kind != RECORD_INSERT ? json_row(table, discarder->change.old_row) : NULL;
    g_autofree char *new_row =
        has_rows && record->kind != RECORD_DELETE ? json_row(table, discarder->change.new_row) : NULL;
    g_autofree char *lsn = g_strdup_printf(LSN_FORMAT, LSN_ARGUMENTS(incoming->position->lsn));
    g_autofree char *bytes = g_base64_encode(record->whole.at, cursor_left(&record->whole));
    const Bigint shape = bigint(table->shape);
    const Bigint lineage = bigint(table->lineage);
    const char *const values[] = {discarder->ledger->source,
                                  table->label,
                                  record_verb(record->kind),
                                  lsn,
                                  sqlstate,
                                  cause,
                                  old_row,
                                  new_row,
                                  bytes,
                                  shape.text,
                                  lineage.text};
    const Statement statement = {
        .sql = "INSERT INTO trailhub.discards (source, label, operation, lsn, sqlstate, cause, old_row, new_row, "
               "record, shape, lineage) "
               "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, decode($9, 'base64'), $10, $11)",
        .parameter_count = G_N_ELEMENTS(values),
        .values = values,
        .rows = 1,
        .subject = "INSERT into trailhub.discards",
    };
    return ledger_begin(discarder->ledger, error) && pipeline_send(discarder->ledger->pipeline, &statement, error);
}

/* So that a retry can tell if a later change has come first. Without a key, the old values tell that. */
static bool note_held_row(const Discarder *discarder, const Incoming *incoming, GError **error)
{
    g_autoptr(GString) last = g_string_new(" WHERE id = (SELECT max(id) FROM trailhub.discards WHERE source = ");

    quote_literal(last, discarder->ledger->source);
    return (incoming->record->kind != RECORD_UPDATE && incoming->record->kind != RECORD_DELETE) ||
           incoming->target->key_count == 0 ||
           applier_fingerprint(discarder->applier, incoming,
                               "UPDATE trailhub.discards SET held = ", g_string_append_c(last, ')')->str, error);
}

bool discarder_take(Discarder *discarder, const Incoming *incoming, const char *sqlstate, const char *cause,
                    GError **error)
{
    const char *label = incoming->target->table->label;
    g_autofree char *line = discard_cause(discarder->ledger->database, cause);
    Heap *heap = g_hash_table_lookup(discarder->heaps, label);

    if (heap == NULL) {
        heap = g_memdup2(&(Heap){0, g_strdup(line)}, sizeof *heap);
        g_hash_table_insert(discarder->heaps, g_strdup(label), heap);
    }
    heap->count++;
    return insert(discarder, incoming, sqlstate, line, error) && note_held_row(discarder, incoming, error);
}

bool discarder_flush(Discarder *discarder, bool *has_any, GError **error)
{
    GHashTableIter each;
    void *label = NULL;
    Heap *heap = NULL;

    *has_any = g_hash_table_size(discarder->heaps) > 0;
    g_hash_table_iter_init(&each, discarder->heaps);
    while (g_hash_table_iter_next(&each, &label, (void **)&heap)) {
        log_info(discarder->ledger->who, "discards %" PRIu64 " of the changes to %s, the first because %s", heap->count,
                 (const char *)label, heap->cause);
        if (!ledger_diverge(discarder->ledger, label, heap->count, error)) {
            return false;
        }
        g_hash_table_iter_remove(&each);
    }
    return true;
}
