#include "capture/ddl/ddl_event.h"

#include <jansson.h>

enum {
    FIELDS = 32, /* more than any of the queries has */
    SIGNATURE_BYTES = 32
};

/* One event is held against every table of the plan, so each member is read only once. */
struct DdlEvent {
    json_t *root;
    GHashTable *results; /* from a member's name to its PGresult */
    GHashTable *lists;   /* and to the set of its numbers */
};

static DdlEvent *parse(const guchar *bytes, size_t length)
{
    json_t *root = json_loadb((const char *)bytes, length, 0, NULL);

    if (root == NULL) {
        return NULL;
    }
    const DdlEvent description = {
        root, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)PQclear),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref)};
    return g_memdup2(&description, sizeof description);
}

static guchar *decode(const Value *value, size_t *length)
{
    g_autofree char *text = g_strndup(value->kind == VALUE_TEXT ? value->text : "", value->length);

    return g_base64_decode(text != NULL ? text : "", length);
}

static void digest(const char *key, const guchar *bytes, size_t length, guchar *result)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    size_t result_bytes = SIGNATURE_BYTES;

    g_checksum_update(checksum, (const guchar *)key, -1);
    g_checksum_update(checksum, bytes, (gssize)length);
    g_checksum_get_digest(checksum, result, &result_bytes);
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
    g_autoptr(DdlEvent) description = memcmp(bytes, signature, SIGNATURE_BYTES) == 0
                                          ? parse(bytes + SIGNATURE_BYTES, length - SIGNATURE_BYTES)
                                          : NULL;
    /* Whoever has seen a message must not be able to repeat it. */
    return description != NULL && (uint32_t)ddl_event_number(description, "author") == xid
               ? g_steal_pointer(&description)
               : NULL;
}

DdlEvent *ddl_event_from_row(const Value *value)
{
    size_t length = 0;
    g_autofree guchar *bytes = decode(value, &length);

    return parse(bytes, length);
}

void ddl_event_free(DdlEvent *description)
{
    g_hash_table_unref(description->lists);
    g_hash_table_unref(description->results);
    json_decref(description->root);
    g_free(description);
}

int64_t ddl_event_number(const DdlEvent *description, const char *key)
{
    return json_integer_value(json_object_get(description->root, key));
}

const char *ddl_event_text(const DdlEvent *description, const char *key)
{
    return json_string_value(json_object_get(description->root, key));
}

bool ddl_event_lists(DdlEvent *description, const char *key, int64_t number)
{
    GHashTable *numbers = g_hash_table_lookup(description->lists, key);

    if (numbers == NULL) {
        const json_t *list = json_object_get(description->root, key);

        numbers = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
        for (size_t i = 0; i < json_array_size(list); i++) {
            g_hash_table_add(numbers,
                             g_memdup2(&(int64_t){json_integer_value(json_array_get(list, i))}, sizeof number));
        }
        g_hash_table_insert(description->lists, g_strdup(key), numbers);
    }
    return g_hash_table_contains(numbers, &number);
}

bool ddl_event_has_seen(DdlEvent *description, uint64_t transaction)
{
    const int64_t id = (int64_t)transaction;

    return id == ddl_event_number(description, "author") || ddl_event_text(description, "schema") == NULL ||
           (id < ddl_event_number(description, "horizon") && !ddl_event_lists(description, "open", id));
}

/* From PostgreSQL's text for a record, in which a NULL is empty, and quotes and backslashes within quotes are doubled.
 */
static void set_record(PGresult *result, int row, const char *text)
{
    g_autoptr(GString) value = g_string_new(NULL);

    for (int field = 0; field < FIELDS && (*text == '(' || *text == ','); field++) {
        const bool is_quoted = *++text == '"';

        g_string_truncate(value, 0);
        for (text += is_quoted; *text != '\0' && (is_quoted || (*text != ',' && *text != ')')); text++) {
            if (is_quoted && (*text == '"' || *text == '\\') && text[1] != *text) {
                text++;
                break;
            }
            text += is_quoted && (*text == '"' || *text == '\\');
            g_string_append_c(value, *text);
        }
        PQsetvalue(result, row, field, is_quoted || value->len > 0 ? value->str : NULL, (int)value->len);
    }
}

const PGresult *ddl_event_rows(DdlEvent *description, const char *key)
{
    const json_t *rows = json_object_get(description->root, key);
    PGresult *result = g_hash_table_lookup(description->results, key);
    PGresAttDesc fields[FIELDS] = {0};

    if (result != NULL) {
        return result;
    }
    result = PQmakeEmptyPGresult(NULL, PGRES_TUPLES_OK);
    PQsetResultAttrs(result, FIELDS, fields);
    for (size_t row = 0; row < json_array_size(rows); row++) {
        const json_t *answer = json_array_get(rows, row);

        /* Before an upgrade, a row was an array. */
        for (int field = 0; field < FIELDS; field++) {
            const json_t *value = json_array_get(answer, (size_t)field);
            PQsetvalue(result, (int)row, field, (char *)json_string_value(value), (int)json_string_length(value));
        }
        set_record(result, (int)row, json_is_string(answer) ? json_string_value(answer) : "");
    }
    g_hash_table_insert(description->results, g_strdup(key), result);
    return result;
}
