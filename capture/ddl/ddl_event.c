#include "capture/ddl/ddl_event.h"

#include <jansson.h>

enum {
    SIGNATURE_BYTES = 32
};

static json_int_t read_number(const json_t *root, const char *key)
{
    return json_integer_value(json_object_get(root, key));
}

static const char *read_text(const json_t *root, const char *key)
{
    return json_string_value(json_object_get(root, key));
}

/* Keeps the lower 32 bits of each number, which is enough to tell open transactions apart. */
static GHashTable *read_set(const json_t *root, const char *key)
{
    const json_t *list = json_object_get(root, key);
    GHashTable *set = g_hash_table_new(NULL, NULL);

    for (size_t i = 0; i < json_array_size(list); i++) {
        g_hash_table_add(set, GUINT_TO_POINTER((uint32_t)json_integer_value(json_array_get(list, i))));
    }
    return set;
}

static Rows *read_rows(const json_t *root, const char *key)
{
    const json_t *list = json_object_get(root, key);
    Rows *rows = rows_new();

    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *row = json_array_get(list, i);

        rows_begin_row(rows);
        rows_add_record(rows, json_is_string(row) ? json_string_value(row) : "");
        /* The trigger of an earlier release wrote each row as an array. */
        for (size_t k = 0; k < json_array_size(row); k++) {
            rows_add_value(rows, json_string_value(json_array_get(row, k)));
        }
    }
    return rows;
}

static DdlEventKind read_kind(const json_t *root)
{
    static const char *const names[] = {
        [DDL_LABELS] = "labels", [DDL_LEAVES] = "leaves", [DDL_REWRITTEN] = "rewritten", [DDL_DROPPED] = "dropped"};
    const char *name = read_text(root, "event");
    DdlEventKind kind = DDL_LABELS;

    if (name == NULL) {
        return read_text(root, "schema") != NULL ? DDL_TABLE : DDL_UNDESCRIBED;
    }
    while (kind < DDL_DETACHED && strcmp(name, names[kind]) != 0) {
        kind++;
    }
    return kind;
}

static DdlEvent *parse(const guchar *bytes, size_t length)
{
    json_t *root = json_loadb((const char *)bytes, length, 0, NULL);

    if (root == NULL) {
        return NULL;
    }
    const DdlEventKind kind = read_kind(root);
    const DdlEvent event = {
        .kind = kind,
        .xid = (uint64_t)read_number(root, "author"),
        .oid = (uint32_t)read_number(root, kind == DDL_LABELS ? "type" : "oid"),
        .schema = g_strdup(read_text(root, "schema")),
        .name = g_strdup(read_text(root, "name")),
        .quoted_schema = g_strdup(read_text(root, "qualifier")),
        .quoted_name = g_strdup(read_text(root, "quoted_name")),
        .description.columns = read_rows(root, "columns"),
        .description.structures = read_rows(root, "structures"),
        .description.column_enums = read_rows(root, "enums"),
        .description.leaves = read_rows(root, "leaves"),
        .description.unique_indexes = read_rows(root, "unique_indexes"),
        .description.full_obstacles = read_rows(root, "full_obstacles"),
        .description.sends_generated = version_sends_generated(read_number(root, "version")),
        .description.column_definitions = read_rows(root, "column_definitions"),
        .description.index_definitions = read_rows(root, "index_definitions"),
        .description.sequences = read_rows(root, "sequences"),
        .description.row_security = read_rows(root, "row_security"),
        .former_labels = read_rows(root, "former_enums"),
        .is_read_committed = g_strcmp0(read_text(root, "isolation"), "read committed") == 0,
        .fresh_leaves = read_set(root, "fresh"),
        .relations = read_set(root, "relations"),
        .indexes = read_set(root, "indexes"),
        .tables = read_set(root, "tables"),
        .next_xid = (uint64_t)read_number(root, "horizon"),
        .open_xids = read_set(root, "open"),
    };
    json_decref(root);
    return g_memdup2(&event, sizeof event);
}

DdlEvent *ddl_event_new(uint32_t oid)
{
    DdlEvent *event = parse((const guchar *)"{}", strlen("{}"));

    description_clear(&event->description);
    event->description = (Description){0};
    event->kind = DDL_TABLE;
    event->oid = oid;
    event->next_xid = UINT64_MAX;
    return event;
}

static guchar *decode(const Value *value, size_t *length)
{
    g_autofree char *text = g_strndup(value->kind == VALUE_TEXT ? value->text : "", value->length);

    return g_base64_decode(text != NULL ? text : "", length);
}

static void digest(const char *key, const guchar *bytes, size_t length, guchar *result)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);

    g_checksum_update(checksum, (const guchar *)key, -1);
    g_checksum_update(checksum, bytes, (gssize)length);
    g_checksum_get_digest(checksum, result, &(size_t){SIGNATURE_BYTES});
}

DdlEvent *ddl_event_from_message(const Value *content, const char *key, uint32_t xid)
{
    size_t length = 0;
    g_autofree guchar *bytes = decode(content, &length);
    guchar signature[SIGNATURE_BYTES];

    if (key[0] == '\0' || length < SIGNATURE_BYTES) {
        return NULL;
    }
    digest("", bytes + SIGNATURE_BYTES, length - SIGNATURE_BYTES, signature);
    digest(key, signature, SIGNATURE_BYTES, signature);
    g_autoptr(DdlEvent) event = memcmp(bytes, signature, SIGNATURE_BYTES) == 0
                                    ? parse(bytes + SIGNATURE_BYTES, length - SIGNATURE_BYTES)
                                    : NULL;
    /* Someone who has seen a message must not be able to repeat it in another transaction. */
    return event != NULL && (uint32_t)event->xid == xid ? g_steal_pointer(&event) : NULL;
}

DdlEvent *ddl_event_from_row(const Value *value)
{
    size_t length = 0;
    g_autofree guchar *bytes = decode(value, &length);

    return parse(bytes, length);
}

void ddl_event_free(DdlEvent *event)
{
    GHashTable *const sets[] = {event->fresh_leaves, event->relations, event->indexes, event->tables, event->open_xids};

    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++) {
        g_hash_table_unref(sets[i]);
    }
    description_clear(&event->description);
    rows_free(event->former_labels);
    g_free(event->schema);
    g_free(event->name);
    g_free(event->quoted_schema);
    g_free(event->quoted_name);
    g_free(event);
}

bool ddl_event_has_seen(const DdlEvent *event, uint64_t xid)
{
    return xid == event->xid || event->kind != DDL_TABLE ||
           (xid < event->next_xid && !oids_contain(event->open_xids, (uint32_t)xid));
}
